"""How a model's inputs and outputs are worked out, or declared."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense
from netgolf.engine.layers import Scale
from netgolf.submissions import Card, Declaration, Model, grade, write_model
from netgolf.tasks import load_task

X = np.arange(100.0, 140).reshape(-1, 1)[np.random.default_rng(0).permutation(40)]
TRAIN = X[:30, 0]
HIGH = X[:, 0] > 120.5
CUTS = {
    "none": 120.5,
    "standard": (120.5 - TRAIN.mean()) / TRAIN.std(),
    "minmax": (120.5 - TRAIN.min()) / np.ptp(TRAIN),
}
"""Where the classes part, under each scaling."""


def linear(kernel, bias, activation="sigmoid", **facts):
    dense = Dense(np.array(kernel, "f4").reshape(-1, np.size(bias)), np.array(bias, "f4").reshape(-1))
    return Model.stack([dense, Activate(activation)], **facts)


def above(cut, **facts):
    return linear([1], -cut, **facts)


def graded(task, model, toml):
    write_model(model, "model.h5", replace=True)
    Path("model.toml").write_text(toml)
    return grade(task, "model.h5")


@pytest.fixture
def task(make_task):
    """Class 1 where x0 is above 120.5."""
    return make_task(X, HIGH, test=10, threshold=1)


@pytest.fixture
def colours(make_task):
    """Class 1 where x1 is green."""
    colour = np.arange(40) % 3
    task = make_task(np.c_[X, colour], colour == 1, test=10, threshold=1)
    source = Path(task.source)
    source.write_text(source.read_text().replace("x1 = {}", 'x1.categories = ["red", "green", "blue"]'))
    return load_task(source)


@pytest.mark.parametrize("scaling", CUTS)
def test_a_scaler_that_is_not_in_the_file_is_found_and_named(task, scaling):
    result = grade(task, above(CUTS[scaling])).to_json()
    assert (result["verdict"], result["inputs"]["scaling"], result["guessed"]) == ("pass", scaling, True)
    assert result["parameters"] == 2


def test_the_test_rows_have_no_say_in_a_guess(make_task):
    # Unscaled, the model always says 1: right on all 100 test rows, and so on most rows.
    rows, targets = np.r_[X[:30], np.full((100, 1), 100)], np.r_[HIGH[:30], np.ones(100)]
    result = grade(make_task(rows, targets, test=100, threshold=0.5), above(CUTS["standard"]))
    assert (result.inputs.scaling, result.train, result.test, result.verdict) == ("standard", 1, 0, "fail")


def test_a_failure_blames_a_guess_only_if_no_form_shows_any_training(task):
    assert grade(task, above(110)).reason.startswith("train accuracy is")
    reason = grade(task, above(900)).reason
    assert reason.startswith("its input form had to be guessed (encoding ordinal, scaling none")
    assert reason.index("guessed") < reason.index("MODEL.toml") < reason.index("train accuracy is")
    assert grade(task, above(900), Declaration(scaling="none")).reason.startswith("train accuracy is")


def test_a_failure_that_no_form_could_mend_does_not_blame_the_guess(task):
    assert grade(task, above(120.5), Declaration(epochs=9000)).reason.startswith("epochs is 9,000")


def test_options_come_before_the_toml_and_that_before_the_card(task, netgolf):
    card = Card.of(task, task.form(), "a test", 10, {})
    write_model(above(CUTS["minmax"], card=card), "model.h5")
    line = f"grade {task.source} model.h5 --json"
    assert netgolf(line, status=1).json["inputs"]["scaling"] == "none"
    Path("model.toml").write_text('format = 1\nscaling = "standard"\nepochs = 70')
    assert netgolf(line, status=1).json["inputs"]["scaling"] == "standard"
    result = netgolf(f"{line} --scaling minmax").json
    assert (result["inputs"]["scaling"], result["guessed"]) == ("minmax", False)
    assert [check["value"] for check in result["checks"] if check["rule"] == "epochs"] == [70]


def test_columns_are_fed_in_the_declared_order(colours, netgolf):
    write_model(linear([-1, 1, -1, 0], 0), "model.h5")
    line = f"grade {colours.source} model.h5 --json"
    inputs = netgolf(f"{line} --columns X1,x0").json["inputs"]
    assert (inputs["columns"], inputs["encoding"]) == (["x1", "x0"], "onehot")
    assert netgolf(f"{line} --columns x1,x0 --encoding ordinal", status=1).json["verdict"] == "invalid"


def test_with_no_fitting_width_those_that_fit_are_listed(colours):
    reason = grade(colours, linear([1, 1, 1], 0)).reason
    assert "takes 3 inputs" in reason
    assert "2 (ordinal) or 4 (onehot)" in reason
    assert "MODEL.toml" in reason
    assert "--" not in reason  # there are no options at hand-in


@pytest.mark.parametrize(
    ("model", "order"),
    [(above(1.5), '"red", "blue", "green"'), (linear([1, -1, -1], 0), '"Green", "red", "blue"')],
)
def test_categories_may_have_the_authors_own_order(colours, model, order):
    toml = 'columns = ["x1"]\nscaling = "none"\n'
    assert graded(colours, model, toml).verdict == "fail"
    assert graded(colours, model, f"{toml}categories.x1 = [{order}]").verdict == "pass"


@pytest.mark.parametrize("toml", ["offset = [100]\nscale = [41]", "offset.x0 = 100\nscale.X0 = 41.0"])
def test_an_author_may_give_their_own_scaler(task, toml):
    result = graded(task, above(0.5), toml).to_json()
    assert (result["verdict"], result["inputs"]["scaling"], result["parameters"]) == ("pass", "own", 2)


def test_an_own_offset_costs_the_bias_that_it_replaces(task):
    bare = Model.stack([Dense(np.ones((1, 1), "f4"), None), Activate("sigmoid")])
    result = graded(task, bare, "offset = [120.5]")
    assert (result.verdict, result.parameters, result.stored_parameters) == ("pass", 2, 1)
    assert "stores 1 weights and counts as 2" in result.notes[0]
    assert grade(task, bare, Declaration(scaling="standard")).parameters == 1


def test_an_own_offset_is_no_staircase(make_task):
    task = make_task(X / 100, X[:, 0] / 100, test=10, threshold=1e-6, classes=0)
    assert graded(task, linear([1], -(2**24), "linear"), f"offset = [{-(2**24)}]").verdict == "pass"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("format = 2", "model.toml: format.*upgrade netgolf"),
        ("scalling = 'none'", "model.toml: scalling: there is no such key"),
        ("scaling = 'robust'", "'none', 'standard' or 'minmax'"),
        ("scaling = standard", "not valid TOML.*line 1"),
        ("columns = ['x2']", "no input column 'x2'"),
        ("columns = ['y']", "no input column 'y'"),
        ("columns = 'x0, x1'", r"columns: .*list.*\["),
        ("scaling = 'minmax'\noffset = [1, 2]", "keep one"),
        ("offset = [1]", "offset lists 1 numbers for 2 inputs"),
        ("offset = 3", "model.toml: offset: .*one number for each input"),
        ("offset = [true, 2]", "model.toml: offset: .*one number for each input"),
        ("offset = [nan, 2]", "model.toml: offset: .*one number for each input"),
        ("offset.x0 = 1\noffset.X0 = 2", "offset names x0 twice"),
        ("scale.x0 = 0", "a scale is 0"),
        ("categories.x1 = ['red', 'green']", "lacks blue"),
        ("categories.x1 = ['red', 'red', 'blue']", "each of red, green, blue once"),
        ("categories.x0 = ['a']", "holds numbers"),
        ("categories.y = ['cat', 'dog']", "its classes are cat, dog"),
        ("categories.y = [0, 1]\ncategories.Y = [1, 0]", "names a column twice"),
        ("epochs = 0", "epochs"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(colours, toml, cause):
    result = graded(colours, linear([1, 1], 0), toml)
    assert result.verdict == "invalid"
    assert re.search(cause, result.reason), result.reason


def test_a_task_file_of_the_models_name_is_no_declaration(task):
    write_model(above(120.5), file := Path(task.source).with_suffix(".h5"))
    assert grade(task, file).verdict == "pass"


def test_a_declaration_is_found_past_a_task_file_of_the_models_name(task):
    write_model(above(120.5), file := Path(task.source).with_suffix(".h5"))
    Path(f"{file}.toml").write_text("epochs = 9000")
    assert grade(task, file).reason.startswith("epochs is 9,000")


@pytest.mark.parametrize(
    ("model", "output"),
    [
        (above(120.5), "probability"),
        (linear([[0, 1]], [0, -120.5], "softmax"), "score for each class"),
        (linear([[0, 1]], [0, -120.5], "linear"), "score for each class"),
        (linear([[1, 0]], [-120.5, 0], "softmax", labels=("1", "0")), "score for each class"),
        (linear([0.01], -1.205, "linear"), "logit"),
        (linear([0.01], -0.705, "linear"), "probability"),
        (above(120.5, from_logits=True), "probability"),
    ],
)
def test_each_kind_of_output_is_read(task, model, output):
    result = grade(task, model).to_json()
    assert (result["verdict"], result["output"]) == ("pass", output)


def test_what_is_known_of_an_output_is_not_guessed_again(task):
    model = linear([0.01], -0.705, "linear")
    assert grade(task, replace(model, from_logits=True), Declaration(scaling="none")).verdict == "fail"
    assert graded(task, model, 'scaling = "none"\noutput = "logit"').verdict == "fail"


def test_classes_may_have_the_authors_own_order(task):
    assert graded(task, linear([-1], 120.5), "").verdict == "fail"
    assert graded(task, linear([-1], 120.5), "categories.y = [1, 0]").verdict == "pass"


@pytest.fixture
def published(make_task):
    return make_task(X, HIGH, test=10, threshold=1, extra='credit = "A. Author"', name="published")


@pytest.fixture
def worded(make_task):
    source = Path(make_task(X, HIGH, test=10, threshold=1, name="worded").source)
    source.write_text(source.read_text().replace("[0, 1]", '["low", "high"]'))
    return load_task(source)


@pytest.mark.parametrize("which", ["published", "worded"])
@pytest.mark.parametrize(
    "model",
    [linear([-1], CUTS["standard"]), linear([[1, 0]], [-CUTS["standard"], 0], "softmax", labels=("0", "1"))],
)
def test_classes_that_were_learnt_the_other_way_round_are_read_so(request, which, model):
    task = request.getfixturevalue(which)
    result = grade(task, model)
    assert (result.train, result.test, result.inputs.scaling) == (1, 1, "standard")
    order = json.loads(re.search(r"other way round.*(\[.*\])", result.notes[0])[1])
    declared = grade(task, model, Declaration(categories={"y": order}))
    assert (declared.verdict, declared.parameters, declared.notes) == ("pass", result.parameters, ())


def test_classes_that_are_named_are_never_swapped(worded):
    card, unscaled = Card.of(worded, worded.form(), "a test", 10, {}), Declaration(scaling="none")
    labelled = linear([[1, 0]], [-120.5, 0], "softmax", labels=("low", "high"))
    assert grade(worded, linear([-1], 120.5), unscaled).train == 1
    assert grade(worded, linear([-1], 120.5, card=card)).train == 0
    assert grade(worded, labelled, unscaled).train == 0
    assert graded(worded, linear([-1], 120.5), "scaling = 'none'\ncategories.y = ['low', 'high']").train == 0


def test_a_swap_takes_strong_evidence_from_the_training_rows(published, make_task):
    result = grade(published, linear([-1], 110), Declaration(scaling="none"))
    assert 0.2 < result.train < 0.4
    assert (result.notes, result.pipeline.guessed) == ((), False)
    rows, targets = np.r_[X[:30], X, X, X], np.r_[HIGH[:30], ~HIGH, ~HIGH, ~HIGH]
    task = make_task(rows, targets, test=120, threshold=1, extra='credit = "A. Author"')
    assert grade(task, above(120.5)).test == 0


def behind(scale, shift, model):
    return model.after(Scale(np.array([scale]), np.array([shift])))


@pytest.mark.parametrize(
    ("offset", "scale"),
    [(TRAIN.mean(), TRAIN.std()), (TRAIN.min(), np.ptp(TRAIN)), (0, TRAIN.max()), (0, 100)],
)
def test_a_model_that_scales_its_inputs_is_not_scaled_twice_even_where_that_scores_more(task, offset, scale):
    model = behind(1 / scale, -offset / scale, above((CUTS["standard"] - offset) / scale))
    assert grade(task, model, Declaration(scaling="standard")).verdict == "pass"
    result = grade(task, model)
    assert (result.verdict, result.inputs.scaling) == ("fail", "none")
    assert "not scaled" in result.notes[0]


@pytest.mark.parametrize(("scaling", "scale", "shift"), [("standard", 1.2, 0.1), ("minmax", 3.3, -1.6)])
def test_a_scaler_that_was_fitted_on_scaled_columns_still_gets_them(task, scaling, scale, shift):
    result = grade(task, behind(scale, shift, above(CUTS[scaling] * scale + shift)))
    assert (result.verdict, result.inputs.scaling) == ("pass", scaling)


@pytest.mark.parametrize(("fraction", "toml", "depth"), [(0, {}, 0), (0.25, {}, 1), (0, {"scale": [2]}, 1)])
def test_an_input_of_integers_is_a_step_only_where_it_changes_something(make_task, fraction, toml, depth):
    task = make_task(X + fraction, HIGH, test=10, threshold=1)
    model = Model.stack([Activate("trunc"), *(node.layer for node in above(CUTS["standard"]).nodes)])
    result = grade(task, model, Declaration(**toml))
    assert [check.value for check in result.checks if check.rule == "hidden_layers"] == [depth]
    assert result.inputs.scaling == "none"


def test_labels_that_are_not_the_tasks_must_be_declared(task):
    model = linear([[0, 1]], [0, -120.5], "softmax", labels=("low", "high"))
    assert "categories.y" in grade(task, model).reason
    assert grade(task, model, Declaration(categories={"y": ("0", "1")})).verdict == "pass"


@pytest.mark.parametrize(
    ("offset", "scale", "output"),
    [
        (0, 1, "value"),
        (TRAIN.mean(), TRAIN.std(), "standard-scaled value"),
        (TRAIN.min(), np.ptp(TRAIN), "minmax-scaled value"),
    ],
)
def test_a_scaled_regression_target_is_scaled_back(make_task, offset, scale, output):
    task = make_task(X - 100, X[:, 0], test=10, threshold=1e-3, classes=0)
    model = linear([1 / scale], (100 - offset) / scale, "linear")
    result = grade(task, model, Declaration(scaling="none")).to_json()
    assert (result["verdict"], result["output"]) == ("pass", output)
    unscaled = grade(task, model, Declaration(scaling="none", target_scaling="none"))
    assert unscaled.verdict == ("pass" if output == "value" else "fail")


@pytest.mark.parametrize(
    ("steps", "declared", "value", "status"),
    [
        (30 * 5000, None, None, "unverified"),
        (30 * 5000 + 1, None, 5001, "fail"),
        (30 * 5000 + 1, 10, 5001, "fail"),
        (60, 10, 10, "unverified"),
    ],
)
def test_a_step_count_fails_only_if_no_batch_size_explains_it(task, steps, declared, value, status):
    result = grade(task, above(120.5, steps=steps), Declaration(epochs=declared))
    assert [(one.value, one.status) for one in result.checks if one.rule == "epochs"] == [(value, status)]


def test_outputs_that_are_not_finite_make_a_model_invalid(task):
    result = grade(task, linear([1], 200, "exponential"))
    assert result.verdict == "invalid"
    assert "not finite" in result.reason


def test_one_test_row_that_overflows_is_enough(make_task):
    task = make_task(np.r_[X, [[1e30]]], np.r_[HIGH, 1], test=10, threshold=0.5)
    assert grade(task, linear([1e10], -120.5e10, "linear"), Declaration(scaling="none")).verdict == "invalid"


def test_a_form_that_overflows_is_only_passed_over(task):
    model = Model.stack(
        [*(n.layer for n in linear([1], -CUTS["standard"], "exponential").nodes), Scale(1, -1)]
    )
    result = grade(task, model)
    assert (result.verdict, result.inputs.scaling) == ("pass", "standard")
