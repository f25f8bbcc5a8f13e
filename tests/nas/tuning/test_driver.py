from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.error_bounds import output_bounds
from netgolf.engine.stepwise import StepwiseTrainer
from netgolf.engine.trainer import Cohort, Stop
from netgolf.nas import NothingTrained, replay, search
from netgolf.nas.profiles import profile_for
from netgolf.nas.trials.acceptance import worst_answers
from netgolf.nas.trials.objective import run_trial
from netgolf.nas.trials.resources import TrialResources
from netgolf.nas.tuning.study import open_study
from netgolf.submissions import grade, write_model
from netgolf.tasks import UnusableTask, load_task
from netgolf.tasks.metrics import METRICS


def noisy(rows=200, columns=4):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(rows, columns))
    return inputs, inputs[:, 0] * inputs[:, 1] + random.normal(0, 0.2, rows) > 0


def test_changing_the_test_rows_changes_no_recipes_trajectory(make_task, monkeypatch):
    inputs, targets = noisy()
    honest = make_task(inputs, targets, test=60, threshold=0.8, name="honest")
    inputs[-60:, 2] += 100
    flipped = make_task(inputs, np.r_[targets[:-60], ~targets[-60:]], test=60, threshold=0.8, name="flipped")
    seen, advance, rounds = [], Cohort.advance, StepwiseTrainer.rounds

    def watched(self, *arguments, **options):
        checkpoints = advance(self, *arguments, **options)
        seen.append(hash(checkpoints.tobytes()))
        return checkpoints

    def watched_rounds(self):
        yield from rounds(self)
        seen.append([links.tobytes() for links, _ in self.front.values()])

    monkeypatch.setattr(Cohort, "advance", watched)
    monkeypatch.setattr(StepwiseTrainer, "rounds", watched_rounds)
    differed = bred = 0
    with open_study(profile_for(honest), 0, 60, None) as study:
        for _ in range(40):
            proposal, trajectories, outcomes = study.propose(), [], []
            for task in honest, flipped:
                seen.clear()
                outcomes.append(run_trial(TrialResources(task), Stop(), proposal.recipe))
                trajectories.append(list(seen))
            assert trajectories[0]
            assert trajectories[0] == trajectories[1]
            differed += outcomes[0].candidate.recipe != outcomes[1].candidate.recipe
            bred += proposal.recipe.settings.is_bred
            study.record(proposal, outcomes[0])
    assert differed  # the test rows were looked at: they changed which checkpoint was kept
    assert bred


def test_private_rows_change_nothing_but_the_estimate(make_task):
    inputs, targets = noisy()
    one, other = (
        search(make_task(inputs, labels, test=50, threshold=0.8, extra='split.private = ["0-39"]'), trials=20)
        for labels in (targets, np.r_[~targets[:40], targets[40:]])
    )
    assert np.array_equal(
        one.network.predict(inputs[:, : one.network.input_width]),
        other.network.predict(inputs[:, : one.network.input_width]),
    )
    assert one.unseen_estimate.score == pytest.approx(1 - other.unseen_estimate.score)
    assert "falls short of the threshold" in other.summary()[-1]


def test_with_private_rows_the_winner_keeps_a_margin(make_task):
    # One column scores just about the threshold, and two score well above it.
    inputs = np.random.default_rng(1).normal(size=(900, 3))
    targets = inputs[:, 0] + 0.45 * inputs[:, 1] > 0
    alone = np.mean((inputs[:600, 0] > 0) == targets[:600])
    sizes = []
    for extra in "", 'split.private = ["0-99"]':
        result = search(
            make_task(inputs, targets, test=300, threshold=round(alone - 0.02, 2), extra=extra), trials=80
        )
        sizes.append(result.grade.inputs.columns)
    assert sizes == [("x0",), ("x0", "x1")]
    assert result.unseen_estimate.meets
    assert "safe on the private ones" in result.summary()[1]


def test_a_winner_that_misses_on_the_private_rows_is_not_called_safe_on_them(make_task):
    inputs = np.random.default_rng(1).normal(size=(900, 3))
    targets = inputs[:, 0] + 0.45 * inputs[:, 1] > 0
    alone = np.mean((inputs[:600, 0] > 0) == targets[:600])
    targets[:100] = inputs[:100, 2] > 0  # as when later rows follow another rule
    extra = 'split.private = ["0-99"]'
    result = search(
        make_task(inputs, targets, test=300, threshold=round(alone - 0.02, 2), extra=extra), trials=80
    )
    assert (result.history[-1][1].is_safe_pass, result.unseen_estimate.meets) == (True, False)
    assert "has more margin" in result.summary()[1]
    assert "safe" not in " ".join(result.summary())


def test_a_number_of_trials_repeats_whatever_the_jobs_and_the_winner_replays():
    task = load_task("breast-cancer")
    one, three = (search(task, trials=60, seed=3, jobs=jobs) for jobs in (1, 3))
    assert (one.recipe, one.trials, one.unseen_estimate) == (three.recipe, 60, three.unseen_estimate)
    assert [candidate.recipe for candidate in one.front] == [candidate.recipe for candidate in three.front]
    assert one.recipe != search(task, trials=60, seed=4).recipe
    assert replay(task, one.network).matches


def test_the_front_gets_better_with_each_size_and_holds_the_winner():
    result = search(load_task("heart-disease"), trials=80)
    sizes, scores = np.array(
        [(candidate.parameters, result.score(candidate)) for candidate in result.front]
    ).T
    assert len(sizes) > 3
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(scores) > 0).all()
    assert sizes[scores >= 0.85][0] == result.grade.parameters
    for candidate in result.front:
        assert candidate.network.parameters == candidate.parameters


def test_the_estimate_sees_through_a_network_that_passes_by_luck(make_task):
    random = np.random.default_rng(0)
    task = make_task(random.normal(size=(170, 6)), np.arange(170) % 2, test=20, threshold=0.7)
    result = search(task, trials=40)
    assert result.grade.verdict == "pass"
    assert result.unseen_estimate.score < 0.62


def test_the_search_finds_the_one_column_that_a_regression_needs(make_task):
    inputs = np.random.default_rng(0).normal(100, 5, size=(200, 90))
    result = search(
        make_task(inputs, 3 * inputs[:, 82] + 1700, test=50, threshold=0.5, classes=0), trials=100
    )
    assert (result.grade.verdict, result.grade.parameters, result.grade.inputs.columns) == (
        "pass",
        2,
        ("x82",),
    )
    assert result.unseen_estimate.score < 1


def test_the_search_finds_two_columns_that_matter_only_together(make_task):
    inputs = np.random.default_rng(0).normal(size=(800, 100))
    result = search(make_task(inputs, inputs[:, 70] * inputs[:, 91] > 0, test=200, threshold=0.9), trials=100)
    assert result.grade.verdict == "pass"
    assert {"x70", "x91"} <= set(result.grade.inputs.columns)


@pytest.mark.parametrize(
    "limits",
    [
        "hidden_layers = 1, units = 2, epochs = 30, parameters = 25, all_columns = true",
        "hidden_layers = 0, epochs = 1",
        "units = 1, parameters = 4",
    ],
)
def test_every_trial_keeps_within_the_tasks_limits(limits):
    Path("strict.toml").write_text(f'extends = "breast-cancer"\nlimits = {{{limits}}}')
    task = load_task("strict.toml")
    resources = TrialResources(task)
    with open_study(resources.profile, 0, 60, None) as study:
        for _ in range(40):
            proposal = study.propose()
            study.record(proposal, outcome := run_trial(resources, Stop(), proposal.recipe))
            recipe, allowed = proposal.recipe, task.limits
            assert outcome.candidate.network.parameters == outcome.candidate.parameters
            assert outcome.candidate.parameters <= proposal.trial.user_attrs["ceiling"] <= allowed.parameters
            assert recipe.settings.epochs <= allowed.epochs
            assert len(recipe.hidden) <= allowed.hidden_layers
            assert all(layer.units <= allowed.units for layer in recipe.hidden)
            assert len(recipe.inputs.columns) == 9 or not allowed.all_columns


def test_limits_that_no_network_can_meet_are_refused():
    Path("strict.toml").write_text('extends = "breast-cancer"\nlimits = {parameters = 5, all_columns = true}')
    with pytest.raises(UnusableTask, match="as few as 5 parameters"):
        search(load_task("strict.toml"), trials=1)


def test_a_pass_that_hangs_on_rounding_does_not_count(make_task):
    # Right on every row, but by less than a float32 sum is sure to resolve next to a million.
    inputs, truth = 1e6 + np.array([[0.125], [-0.125]] * 10), np.array([1, 0] * 10)
    task = make_task(inputs, truth, test=10, threshold=1)
    network = Network.stack([Dense(np.ones((1, 1), "f4"), np.full(1, -1e6, "f4")), Activate("sigmoid")])
    assert grade(task, network).verdict == "pass"
    assert (worst_answers(task, *output_bounds(network, inputs), truth) == -1).all()
    assert (worst_answers(task, *output_bounds(network, 1e6 + (inputs - 1e6) * 100), truth) == truth).all()


@pytest.mark.parametrize(
    ("name", "trials", "most"),
    [
        ("iris", 60, 8),
        ("heart-disease", 100, 7),
        ("heart-failure", 200, 12),
        ("breast-cancer", 1000, 45),
        ("pima", 1000, 61),
    ],
)
def test_a_built_in_task_is_passed_and_real_keras_agrees(builtin, name, trials, most):
    import keras

    def stop_when_small_enough(progress):
        if progress.best and progress.best.passes and progress.best.size <= most:
            raise KeyboardInterrupt

    task = builtin(name)
    result = search(task, trials=trials, on_progress=stop_when_small_enough)
    write_model(result.network, "winner.h5")
    assert grade(task, "winner.h5").to_json() == result.grade.to_json()
    assert result.grade.verdict == "pass"
    assert result.grade.parameters <= most
    theirs = keras.models.load_model("winner.h5")
    assert theirs.count_params() == result.grade.parameters
    for part, score in ("train", result.grade.train), ("test", result.grade.test):
        accuracy = theirs.evaluate(task.inputs(result.grade.inputs, part)[0], task.targets(part), verbose=0)[
            1
        ]
        assert accuracy == pytest.approx(float(score), abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_the_estimate_sees_through_columns_that_were_picked_by_luck(make_task):
    estimates = []
    for seed in range(4):
        inputs = np.random.default_rng(seed).normal(size=(120, 300))
        result = search(make_task(inputs, np.arange(120) % 2, test=20, threshold=0.66), trials=30)
        estimates.append(result.unseen_estimate.score)
    assert np.mean(estimates) < 0.58


@pytest.mark.parametrize(("offset", "unit"), [(1e5, 1), (0, 1e-6)])
def test_a_targets_offset_or_unit_does_not_cost_parameters(make_task, offset, unit):
    inputs, noise = np.hsplit(np.random.default_rng(0).normal(size=(200, 4)), [3])
    targets = offset + unit * (inputs[:, 0] - inputs[:, 1] + 0.09 * noise[:, 0])
    result = search(make_task(inputs, targets, test=50, threshold=0.15 * unit, classes=0), trials=60)
    assert (result.grade.verdict, result.grade.parameters) == ("pass", 2 + bool(offset))


@pytest.mark.filterwarnings("ignore:overflow")
def test_inputs_too_small_for_float32_end_the_search_with_a_reason(make_task):
    inputs, targets = noisy()
    with pytest.raises(NothingTrained, match="check the table's scale"):
        search(make_task(inputs * 1e-44, targets, test=50, threshold=0.8), trials=5)


@pytest.mark.parametrize(
    ("metric", "score", "shown"),
    [("accuracy", 106 / 150, "70.66%"), ("accuracy", 1 - 0.15, "85.00%"), ("rmse", 0.123451, "0.12346")],
)
def test_a_threshold_on_the_front_is_one_that_the_network_meets(metric, score, shown):
    assert METRICS[metric].show_as_threshold(score) == shown


def test_where_no_network_is_safe_a_larger_one_must_earn_its_size(make_task):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 12))
    labels = rows[:, 0] + random.normal(size=400) > 0
    task = make_task(rows, labels, test=80, threshold=0.68, extra='split.private = ["240-319"]')
    results = [search(task, trials=60, seed=seed) for seed in range(3)]
    assert not any(result.history[-1][1].is_safe_pass for result in results)
    assert all(result.grade.verdict == "pass" and result.network.parameters <= 8 for result in results)
