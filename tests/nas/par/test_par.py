from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine.trainer import Stop
from netgolf.nas import find_par, replay
from netgolf.nas.par.recipes import MAX_WORK, careful_recipes, ordinary_recipes
from netgolf.nas.par.runs import Run, run_recipe
from netgolf.nas.par.thresholds import round_thresholds
from netgolf.nas.training.dataset import architecture_for
from netgolf.nas.trials.resources import TrialResources
from netgolf.submissions import grade, read_model
from netgolf.tasks import load_task


def noisy(rows=160, columns=3):
    """A fifth of the labels are flipped, so nothing scores much above 80% on new rows."""
    random = np.random.default_rng(0)
    inputs = random.normal(size=(rows, columns))
    return inputs, (inputs[:, 0] > 0) ^ (np.arange(rows) % 5 == 0)


def test_the_written_task_is_passed_by_its_references_and_most_ordinary_runs(make_task, netgolf):
    make_task(*noisy(), test=60, threshold=0.86)
    found = netgolf("task par made.toml --trials 4 --out class/week1 --json").json
    task, rows = load_task("class/week1/task.toml"), {one["threshold"]: one for one in found["thresholds"]}
    chosen = rows[found["recommended"]]
    assert float(task.threshold) == found["recommended"] > found["baseline"]
    assert task.definition.split.hide_test
    assert chosen["pass_rate"] >= 2 / 3
    assert not chosen["only_by_luck"]
    assert (rows[0.86]["only_by_luck"], rows[0.86]["par"], rows[0.86]["pass_rate"]) == (True, None, 0)
    grades = [grade(task, one.file) for one in task.definition.references]
    assert [one.verdict for one in grades] == ["pass"] * 3
    sizes = [one.parameters for one in grades]
    assert sizes == [chosen[key]["size"] for key in ("ordinary", "par", "record")] == sorted(sizes)[::-1]
    assert sizes[1] == 2  # the one column that matters, and a bias
    assert [one.mark for one in task.definition.references] == [70, 100, 100]
    assert all(replay(task, read_model(one.file)).matches for one in task.definition.references)

    assert "exists" in netgolf("task par made.toml --out class/week1", status=2).output
    again = netgolf("task par class/week1/task.toml --out class/week1 --force", status=2)
    assert "which it extends" in again.output


def test_private_rows_play_no_part_in_a_regressions_par(make_task):
    inputs, _ = noisy(120, 2)
    targets = 1000 * inputs[:, 0] + np.random.default_rng(1).normal(0, 100, 120)
    extra = 'split.private = ["0-29"]\nlimits.epochs = 60'
    one, other = (
        find_par(make_task(inputs, y, test=30, threshold=500, classes=0, extra=extra), trials=2).to_json()
        for y in (targets, np.r_[-targets[:30], targets[30:]])
    )
    assert one | {"seconds": 0} == other | {"seconds": 0}
    rates = [row["pass_rate"] for row in one["thresholds"]]
    assert rates == sorted(rates, reverse=True)
    assert 90 < one["recommended"] < one["baseline"]


def test_test_rows_choose_no_students_weights(make_task):
    inputs, targets = noisy()
    kept = []
    for labels in targets, np.r_[targets[:-60], ~targets[-60:]]:
        task = make_task(inputs, labels, test=60, threshold=0.8)
        recipe = next(one for one in ordinary_recipes(task, 0) if one.validation)
        runs = run_recipe(TrialResources(task), recipe, Stop())
        kept.append({run.recipe: run.network.nodes[0].layer.kernel.tobytes() for run in runs})
    assert kept[0] == kept[1]
    assert len({recipe.epoch for recipe in kept[0]}) > 1


@pytest.mark.parametrize(
    ("classes", "errors", "expected"),
    [
        (2, [0.2, 0.2301, 0.4], "0.76"),
        (2, [0.2, float(np.float32(0.23)), np.inf], "0.77"),
        (2, [0, 0, 0], "1"),
        (2, [0.5, 0.6, 0.7], "0.501"),
        (0, [100, 123.4, 900], "130"),
    ],
)
def test_the_recommended_threshold_is_the_strictest_round_one_that_most_pass(
    make_task, classes, errors, expected
):
    task = make_task(
        np.ones((40, 1)),
        np.arange(40) % 2 * (1 if classes else 2000),
        test=10,
        threshold=0.9,
        classes=classes,
    )
    recommended, shown = round_thresholds(task, [[Run(None, [], 1, 0, error)] for error in errors])
    assert recommended == Decimal(expected)
    assert {recommended, Decimal("0.9")} < set(shown)


def test_recipes_keep_to_the_limits_and_shorten_on_a_large_table(make_task):
    extra = "[limits]\nhidden_layers = 1\nunits = 8\nepochs = 50\nall_columns = true"
    task = make_task(*noisy(), test=60, threshold=0.8, extra=extra)
    recipes = [*ordinary_recipes(task, 0), *careful_recipes(task, 0)]
    assert {tuple(layer.units for layer in one.hidden) for one in recipes} == {
        (),
        (2,),
        (3,),
        (4,),
        (6,),
        (8,),
    }
    assert {(one.settings.epochs, len(one.inputs.columns)) for one in recipes} == {(50, 3)}
    large = make_task(*noisy(60_000), test=100, threshold=0.8, name="large")
    widest = ordinary_recipes(large, 0)[-1]
    assert architecture_for(large, widest).parameters * widest.settings.epochs * 60_000 < 12 * MAX_WORK


def test_limits_that_no_recipe_keeps_are_refused(make_task, netgolf):
    make_task(*noisy(), test=60, threshold=0.8, extra="limits.parameters = 1")
    assert "keeps to its limits" in netgolf("task par made.toml --out out", status=2).output
    assert not Path("out").exists()


def test_under_a_tight_cap_the_advice_rests_on_more_than_one_recipe(make_task):
    task = make_task(*noisy(), test=60, threshold=0.8, extra="limits.parameters = 12")
    assert len(ordinary_recipes(task, 0)) == 1
    assert find_par(task, trials=1).ordinary_recipes > 3
