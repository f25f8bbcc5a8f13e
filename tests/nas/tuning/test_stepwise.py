"""The search's stepwise trials: what they write counts as in Keras, grades and replays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Settings, Stepwise
from netgolf.engine.trainer import Stop
from netgolf.nas import Recipe, replay, search, train
from netgolf.nas.training.stepwise import StepwiseRun
from netgolf.nas.trials.objective import run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning.result import finished_model
from netgolf.submissions import UnreadableModel, grade, read_model, write_model
from netgolf.tasks import load_task

INPUTS = np.random.default_rng(0).normal(10, 2, size=(700, 12))
BENT = 3 * np.tanh(INPUTS[:, 4] - INPUTS[:, 7]) + np.maximum(INPUTS[:, 2] - 10, 0)


@pytest.fixture(params=[0, 2, 3], ids="{} classes".format)
def task(request, make_task):
    classes = request.param
    targets = np.digitize(BENT, [0, 3][: classes - 1]) if classes else 1e4 * BENT + 1e6
    return make_task(INPUTS, targets, test=200, threshold=0.9 if classes else 1000, classes=classes)


def stepwise(task, **changes):
    plan = Stepwise(14, 4000, ("tanh", "relu"), 5, 3, 4096)
    form = task.form(scaling="standard")
    return Recipe(form, (), Settings(4000, weight_decay=1e-6), stepwise=replace(plan, **changes))


@pytest.mark.parametrize("suffix", ["h5", "keras", "onnx"])
def test_a_file_counts_and_predicts_as_in_its_framework_and_replays(task, suffix):
    import keras
    import onnxruntime

    found = run_trial(TrialResources(task), Stop(), stepwise(task)).candidate
    write_model(model := finished_model(task, found), file := f"m.{suffix}")
    result, inputs = grade(task, file), task.values("test", [one.name for one in model.card.columns])
    assert (result.verdict, result.parameters) == ("pass", found.recipe.stepwise.kept)
    assert set(result.inputs.columns) <= {"x2", "x4", "x7"}
    assert result.hidden_layers == model.hidden_layers or suffix != "onnx"
    if suffix == "onnx":
        (outputs,) = onnxruntime.InferenceSession(file).run(None, {"input": inputs.astype("f4")})
    else:
        outputs = (loaded := keras.models.load_model(file))(inputs)
        assert loaded.count_params() == result.parameters
    assert np.asarray(outputs) == pytest.approx(model.predict(inputs), rel=1e-3, abs=1e-4)
    assert replay(task, read_model(file)).matches


def test_other_test_rows_give_the_same_weights(make_task):
    tasks = [
        make_task(INPUTS, np.r_[BENT[:500], sign * BENT[500:]], test=200, threshold=1, classes=0, name=name)
        for sign, name in [(1, "same"), (-1, "other")]
    ]
    first, second = (train(task, stepwise(task, kept=7)) for task in tasks)
    assert first.parameters == 7
    assert np.array_equal(first.predict(rows := INPUTS[:, : first.input_width]), second.predict(rows))


@pytest.mark.parametrize(
    "forged", [{"passes": 10**9}, {"size": 10**4}, {"units": 99}, {"rows": 10**9}, {"activations": ["sin"]}]
)
def test_a_recipe_that_asks_for_too_much_is_refused(make_task, forged):
    task = make_task(INPUTS, BENT, test=200, threshold=1, classes=0)
    model = train(task, stepwise(task, passes=100))
    recipe = model.card.recipe | {"stepwise": model.card.recipe["stepwise"] | forged}
    with pytest.raises(UnreadableModel, match="can't be replayed"):
        replay(task, replace(model, card=model.card.model_copy(update={"recipe": recipe})))


def test_a_recipe_cannot_claim_fewer_epochs_than_it_trains(make_task):
    task = make_task(INPUTS, BENT, test=200, threshold=1, classes=0)
    model = train(task, stepwise(task, passes=100))
    card = model.card.model_copy(update={"epochs": 1, "recipe": model.card.recipe | {"epoch": 1}})
    with pytest.raises(UnreadableModel, match="validation or epoch"):
        replay(task, replace(model, card=card))


def test_the_search_finds_the_planted_network_keeps_it_in_a_study_and_draws_it(make_task):
    task = make_task(INPUTS, BENT, test=200, threshold=0.05, classes=0)
    result = search(task, trials=25, study="study")
    # Two links into the tanh, a link and a bias into the relu, and two into the output.
    assert (result.grade.verdict, result.size, result.network.hidden_layers) == ("pass", 6, [1, 1])
    assert result.unseen_estimate.score < 0.05
    again = search(task, trials=25, study="study")
    assert (again.recipe, again.front_points) == (result.recipe, result.front_points)
    result.write_report("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert (page.count("<line x1"), "grew and pruned" in page) == (5, True)


def test_a_stored_network_still_replays():
    stored = read_model(Path(__file__).parents[1] / "stored/stepwise.onnx")
    assert stored.hidden_layers
    assert replay(load_task("iris"), stored).matches


def test_for_auc_the_output_bias_is_fitted_and_then_left_out_but_a_refit_may_put_it_back(make_task):
    make_task(INPUTS, INPUTS[:, 1] + INPUTS[:, 2] > 21, test=200, threshold=0.99, classes=2)
    Path("auc.toml").write_text('extends = "made.toml"\nmetric = "auc"')
    resources = TrialResources(task := load_task("auc.toml"))
    found = run_trial(
        resources, Stop(), replace(stepwise(task, starts_linear=True), output_bias=False)
    ).candidate
    model = finished_model(task, found)
    assert (grade(task, model).verdict, model.parameters, model.card.only_ranks) == ("pass", 2, True)
    assert replay(task, model).matches
    whole = replace(found.recipe, output_bias=True, stepwise=replace(found.recipe.stepwise, kept=3))
    again = StepwiseRun(resources.profile, whole, Stop()).finished(found.network)
    assert again.parameters == 3
    assert np.mean((again.predict(INPUTS)[:, 0] > 0.5) == (INPUTS[:, 1] + INPUTS[:, 2] > 21)) > 0.98


def test_a_regression_may_have_a_single_weight(make_task):
    result = search(
        make_task(INPUTS, -3 * INPUTS[:, 6], test=200, threshold=0.1, classes=0), trials=3, size=1
    )
    assert (result.grade.verdict, result.size, result.grade.inputs.columns) == ("pass", 1, ("x6",))


def test_a_size_of_one_is_kept_although_a_bias_would_score_better(make_task):
    task = make_task(INPUTS, 100 - 3 * INPUTS[:, 6], test=200, threshold=0.1, classes=0)
    result = search(task, trials=40, size=1)
    assert (result.size, [one.size for one in result.front]) == (1, [1])


GROWTH = 50 * np.exp(INPUTS[:, 1] / 4 - INPUTS[:, 5] / 8)


def test_a_far_cell_moves_the_answer_no_more_than_in_proportion_where_effects_multiply(make_task):
    result = search(make_task(INPUTS, GROWTH, test=200, threshold=10, classes=0), trials=20)
    rows = np.tile(INPUTS[0], (3, 1))
    rows[:, 1] = 10, 110, 1010  # the mean, and 50 and 500 standard deviations above it
    form = result.grade.pipeline.form
    taken = [int(name[1:]) for name in form.columns]
    usual, far, farther = result.grade.pipeline.outputs(result.network, rows[:, taken])[:, 0]
    assert abs(farther - usual) <= 20 * abs(far - usual) < 1e8


def test_a_wild_cell_that_overflows_a_network_is_named_as_the_cause(make_task, netgolf):
    inputs = INPUTS.copy()
    inputs[3, 1] = 3e38
    extra = 'split.private = ["0-99"]'
    result = search(
        make_task(inputs, 1e3 * INPUTS[:, 1], test=200, threshold=1, classes=0, extra=extra), trials=5
    )
    assert "overflows on a private row" in result.summary()[-1]
    write_model(result.network, "m.onnx")
    Path("new.csv").write_text("x1\n10\n3e38\n")
    assert "overflows on row 2 of the 2" in netgolf("predict m.onnx new.csv", status=1).stderr
