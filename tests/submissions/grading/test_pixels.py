import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense
from netgolf.engine.layers import Scale
from netgolf.submissions import Declaration, Grade, grade, write_model
from netgolf.submissions.grading.inputs import pixels
from netgolf.submissions.grading.text import grade_text
from netgolf.submissions.model import Model
from netgolf.tasks import Choices, load_task, new_image_task
from PIL import Image
from sklearn.linear_model import LogisticRegression

CIFAR = np.array([0.4914, 0.4822, 0.4465]), np.array([0.2023, 0.1994, 0.2010])


@pytest.fixture
def task(make_images):
    return make_images(3)


@pytest.fixture
def make_images():
    """Classes that differ a little in brightness and in where they are red, so that scaling matters."""

    def make(classes):
        random = np.random.default_rng(0)
        labels = np.arange(2000) % classes
        images = random.normal(60 + 12 * labels[:, None, None, None], 40, (2000, 4, 5, 3))
        images[np.arange(2000), labels, :, 0] += 20
        np.savez("shades.npz", x=images.clip(0, 255).astype(np.uint8), y=labels)
        return new_image_task("shades.npz", "shades.toml", Choices(threshold="50%", private=0)).task

    return make


def trained(task, scale, *, channels_first=False, sharpness=1.0, last=None):
    """A linear network, and its author's own test score and confusion matrix."""

    def fed(part):
        images = scale(task.images(part).astype(np.float32))
        return (images.transpose(0, 3, 1, 2) if channels_first else images).reshape(len(images), -1)

    spread = fed("train").std()
    fitted = LogisticRegression(max_iter=500).fit(fed("train") / spread, task.targets("train"))
    kernel, bias = (np.float32(sharpness * one) for one in (fitted.coef_.T / spread, fitted.intercept_))
    confusion = np.zeros((len(fitted.classes_),) * 2, int)
    np.add.at(
        confusion, (task.targets("test").astype(int), fitted.predict(fed("test") / spread).astype(int)), 1
    )
    return Model.stack([Dense(kernel, bias), *([Activate(last)] if last else [])]), confusion


@pytest.mark.parametrize(
    ("scale", "options", "words"),
    [
        (lambda x: x, {}, "from 0 to 255, channels last"),
        (lambda x: x / 255, {"channels_first": True, "last": "softmax"}, "from 0 to 1, channels first"),
        (lambda x: x / 127.5 - 1, {"last": "log_softmax"}, "from -1 to 1"),
        (lambda x: x / 127.5 - 1, {"sharpness": 0.3}, "from -1 to 1"),
        (lambda x: (x / 255 - CIFAR[0]) / CIFAR[1], {"channels_first": True}, "mean 0.4914 0.4822 0.4465"),
    ],
)
def test_a_network_gets_the_score_that_its_author_measured(task, scale, options, words):
    network, confusion = trained(task, scale, **options)
    result = grade(task, network)
    assert words in result.fed
    assert result.images.confusion == tuple(map(tuple, confusion))
    assert (result.verdict, float(result.test)) == ("pass", confusion.trace() / confusion.sum())
    assert Grade.from_record(json.loads(json.dumps(result.to_record()))).images == result.images


@pytest.mark.parametrize(("kernel_for", "words"), [("nothing", "from 0 to 255"), ("twice", "from 0 to 1")])
def test_a_rescaling_layer_settles_the_scaling_unless_the_loss_clearly_objects(task, kernel_for, words):
    dense = trained(task, lambda x: x / 255**2)[0].nodes[0].layer
    if kernel_for == "nothing":
        dense = Dense(np.random.default_rng(0).normal(0, 0.1, (60, 3)).astype(np.float32), None)
    result = grade(task, Model.stack([Scale(1 / 255), dense]))
    assert words in result.fed
    assert not result.pipeline.rival


@pytest.mark.parametrize(
    ("unit_loss", "words", "in_doubt"),
    [(1.02, "from 0 to 1", True), (1.15, "standardised", True), (1.5, "standardised", False)],
)
def test_a_standardisation_must_win_clearly(task, monkeypatch, unit_loss, words, in_doubt):
    """Even a small gap that is the same for each image is significant."""
    losses = {pixels.UNIT: unit_loss, pixels._standard(task): 1}
    monkeypatch.setattr(
        pixels.PixelPipeline,
        "outputs",
        lambda way, network, rows: np.full((len(rows), 3), losses.get(way.scaling, 3.0)),
    )
    monkeypatch.setattr(pixels, "_losses", lambda outputs, *_: outputs[:, 0])
    result = grade(task, Model.stack([Dense(np.ones((60, 3), np.float32), None)], input_shape=(4, 5, 3)))
    assert (words in result.fed, "in doubt" in grade_text(result)) == (True, in_doubt)


def test_standard_scaling_is_by_each_channel_of_the_training_images(task):
    images = task.images("train") / 255
    mean, std = images.mean(axis=(0, 1, 2)), images.std(axis=(0, 1, 2))
    result = grade(task, trained(task, lambda x: (x / 255 - mean) / std)[0])
    np.testing.assert_allclose([result.images.mean, result.images.std], [mean, std], atol=5e-5)


@pytest.mark.parametrize("last", ["sigmoid", None])
def test_two_classes_may_have_one_output(make_images, last):
    task = make_images(2)
    network, confusion = trained(task, lambda x: x / 255, last=last)
    assert grade(task, network).images.confusion == tuple(map(tuple, confusion))


def test_few_training_images_are_run_and_the_grade_says_how_many(task, monkeypatch):
    counts, predicted = [], pixels._predicted
    monkeypatch.setattr(
        pixels, "_predicted", lambda *given: counts.append(len(given[1])) or predicted(*given)
    )
    network, _ = trained(task, lambda x: x)
    result = grade(task, network, Declaration(scaling="none", layout="channels_last"))
    assert (sum(counts), result.guessed) == (500 + len(task.rows["test"]), False)
    assert "On 500 of the training images" in grade_text(result)
    assert [check.rule for check in result.checks if check.kind == "score"] == ["test_accuracy"]
    Path("both.toml").write_text('extends = "shades.toml"\njudged_on = ["train", "test"]')
    result = grade(load_task("both.toml"), network)
    answers = network.predict(task.images("train").reshape(-1, 60)).argmax(axis=1)
    assert (result.images.training_images, float(result.train)) == (
        len(answers),
        np.mean(answers == task.targets("train")),
    )


def test_a_scaling_of_its_own_can_be_declared_and_counts_as_it_would_in_the_file(task, netgolf):
    network, confusion = trained(task, lambda x: (x / 255 - 0.9) / [0.1, 0.2, 0.3])
    write_model(network, "m.onnx")
    declared = netgolf("grade shades.toml m.onnx --mean 0.9 --std 0.1,0.2,0.3 --json").json
    assert (declared["images"]["confusion"], declared["parameters"]) == (confusion.tolist(), 183)
    Path("m.toml").write_text("mean = 0.9\nstd = [0.1, 0.2, 0.3]")
    assert netgolf("grade shades.toml m.onnx --json").json == declared
    assert "mean: give a number" in netgolf("grade shades.toml m.onnx --mean half", status=2).stderr
    unbiased = Model.stack([replace(network.nodes[0].layer, bias=None)])
    assert [grade(task, unbiased, Declaration(mean=mean, std=0.5)).parameters for mean in (0.5, 0.9)] == [
        180,
        181,
    ]


@pytest.mark.parametrize(
    ("shape", "declared", "cause"),
    [
        ((5, 4, 3), {}, "takes inputs of shape (5, 4, 3), and shades's images are (4, 5, 3) or (3, 4, 5)"),
        ((64,), {}, "or 60 values in a row"),
        ((3, 4, 5), {"layout": "channels_last"}, "leave that out"),
        ((60,), {"mean": [0.5, 0.5]}, "one number for each channel"),
        ((60,), {"mean": 127.5, "std": 127.5}, "for pixels from 0 to 1"),
        ((60,), {"std": 0}, "std is above 0"),
    ],
)
def test_a_network_that_cannot_be_fed_is_told_why(task, shape, declared, cause):
    network = Model.stack([Dense(np.ones((np.prod(shape), 3), np.float32), None)], input_shape=shape)
    result = grade(task, network, Declaration(**declared))
    assert (result.verdict, cause in result.reason) == ("invalid", True)


def test_a_miss_blames_the_guess_only_if_the_network_hardly_beats_the_baseline(task):
    Path("hard.toml").write_text('extends = "shades.toml"\nthreshold = 0.99')
    scalings = (lambda x: x / 127.5 - 1), (lambda x: 1 - x / 255)
    honest, inverted = (grade(load_task("hard.toml"), trained(task, scale)[0]) for scale in scalings)
    assert honest.reason.startswith("test accuracy is")
    assert "had to be guessed" in inverted.reason


def test_a_table_too_may_be_judged_on_its_test_rows_alone(make_task):
    inputs = np.linspace(-1, 1, 40)[np.random.default_rng(0).permutation(40), None]
    targets = (inputs[:, 0] > 0) ^ (np.arange(40) < 10)
    network = Model.stack([Dense(np.ones((1, 1), np.float32), None), Activate("sigmoid")])
    verdicts = [
        grade(task, network, Declaration(scaling="none")).verdict
        for extra in ("", 'judged_on = ["test"]')
        for task in [make_task(inputs, targets, test=10, threshold=0.9, extra=extra)]
    ]
    assert verdicts == ["fail", "pass"]


def test_a_table_takes_no_mean_and_std():
    network = Model.stack([Dense(np.ones((4, 3), np.float32), None)])
    assert "for whole images" in grade(load_task("iris"), network, Declaration(mean=0.5)).reason


def test_predict_takes_pictures_or_an_array_and_feeds_them_as_the_grader_does(task, netgolf):
    network, _ = trained(task, lambda x: x / 255, channels_first=True)
    write_model(network, "m.onnx")
    images = task.images("test", slice(6))
    wanted = network.predict(images.transpose(0, 3, 1, 2).reshape(6, -1) / 255)
    np.savez("new.npz", images=images)
    Path("new").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"new/{number}.png")
    Path("new/notes.txt").write_text("words")
    assert "notes.txt" in netgolf("predict m.onnx new --task shades.toml").stderr
    assert "give a picture" in netgolf("predict m.onnx new/notes.txt --task shades.toml", status=2).stderr
    for source in "new.npz", "new":
        outputs = netgolf(f"predict m.onnx {source} --task shades.toml --json").json["outputs"]
        np.testing.assert_allclose(outputs, wanted, atol=1e-4)
    _, row = io.StringIO(netgolf("predict m.onnx new/4.png --task shades.toml").stdout)
    assert row.startswith(f"{Path('new/4.png')},{wanted[4].argmax()},")
    assert "--task" in netgolf("predict m.onnx new.npz", status=2).stderr


def test_train_says_that_its_network_is_dense_and_par_says_why_not(task, netgolf):
    result = netgolf("train shades.toml --hidden 4 --epochs 5 --out m.h5 --json").json
    assert (result["verdict"], result["parameters"]) == ("pass", 61 * 4 + 5 * 3)
    assert "dense networks over the pixels" in result["notes"][-1]
    assert "[[references]]" in netgolf("task par shades.toml", status=2).stderr
