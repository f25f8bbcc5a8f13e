import numpy as np
import pytest
from netgolf.tasks import Choices, task_from_data


def test_a_few_wild_cells_hardly_move_the_threshold():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(2000, 2))
    inputs[:, 1] = inputs[:, 0] + inputs[:, 1] / 10
    amounts = inputs.sum(axis=1) + random.normal(0, 0.5, 2000)
    clean = task_from_data(inputs, amounts).task.threshold
    inputs[:2, 0], inputs[2:4, 1] = 300, -300
    for seed in range(2):
        assert task_from_data(inputs, amounts, Choices(seed=seed)).task.threshold == pytest.approx(
            clean, rel=0.15
        )


@pytest.fixture
def rare():
    """One row in twenty is of a class that is nowhere the likelier one, though a column tells of it."""
    random = np.random.default_rng(0)
    inputs = random.uniform(size=(1500, 2))
    return inputs, random.random(1500) < 0.2 * inputs[:, 0] ** 3


def test_a_rare_class_that_accuracy_cannot_show_gets_balanced_accuracy(rare):
    new = task_from_data(*rare)
    assert new.task.metric.name == "balanced_accuracy"
    assert 0.55 < new.task.threshold < 0.78
    assert "The metric is balanced accuracy, since" in new.proposal
    assert "little or nothing" not in new.proposal


def test_accuracy_that_is_asked_for_can_be_met_and_the_columns_are_not_blamed(rare):
    new = task_from_data(*rare, Choices("accuracy"))
    assert new.task.metric.meets(new.task.baseline(), new.task.threshold)
    assert "do tell of the target" in new.proposal
    assert "any model can pass" in new.notes[-1]


@pytest.mark.parametrize("metric", [None, "auc", "log_loss"])
def test_columns_of_noise_are_still_called_so(rare, metric):
    assert "little or nothing" in task_from_data(rare[0][::-1], rare[1], Choices(metric)).proposal


def test_test_rows_that_are_harder_than_the_rest_ease_the_threshold_so_that_it_can_be_met():
    random = np.random.default_rng(0)
    inputs, noise = random.normal(size=(1000, 2)), random.normal(0, 0.3, 1000)
    usual = task_from_data(
        np.c_[inputs, np.arange(1000)], inputs.sum(axis=1) + noise, Choices(time_order="x2")
    )
    noise[usual.task.rows["test"]] *= 2
    harder = task_from_data(
        np.c_[inputs, np.arange(1000)], inputs.sum(axis=1) + noise, Choices(time_order="x2")
    )
    best = noise[harder.task.rows["test"]].std()
    assert usual.task.threshold < 0.36 < best < harder.task.threshold < 1.1 * best
    assert ["worse on the test rows" in one.proposal for one in (usual, harder)] == [False, True]
    assert "still misses" not in harder.proposal


def test_test_rows_too_hard_for_any_threshold_that_beats_guessing_are_pointed_out():
    random = np.random.default_rng(0)
    inputs = np.c_[random.normal(size=1000), np.arange(1000)]
    targets = inputs[:, 0] * np.where(inputs[:, 1] < 600, 1, -1) + random.normal(0, 0.3, 1000)
    assert "still misses it" in task_from_data(inputs, targets, Choices(time_order="x1")).proposal
