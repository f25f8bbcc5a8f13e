"""Stepwise selection, against exhaustive search, scikit-learn and networks that were planted."""

from itertools import combinations

import numpy as np
import pytest
from netgolf.engine import Architecture, Settings, Stepwise
from netgolf.engine.stepwise import StepwiseTrainer
from netgolf.engine.trainer import Examples, Stop, Stopped
from netgolf.engine.training.wiring import wired_links, wired_network
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import log_loss

ROWS = np.random.default_rng(0).normal(size=(301, 6)) + np.random.default_rng(1).normal(size=(301, 1))
NOISE = np.random.default_rng(2).logistic(size=301)


def trainer_for(targets, loss="mean_squared_error", outputs=1, *, means=0, weights=None, stop=None, **plan):
    """It sees `ROWS`, which stand for columns from which `means` were taken."""
    plan = {"size": 7, "passes": 3000, "activations": (), "units": 0, "layers": 4, "rows": 301} | plan
    settings, plan = Settings(plan.pop("epochs", 5000), weight_decay=1e-7), Stepwise(**plan)
    offsets = np.r_[0, np.full(6, means), np.zeros(outputs + plan.units)]
    line, examples = Architecture(6, (), outputs, loss), Examples(ROWS, targets, weights)
    trainer = StepwiseTrainer(line, plan, settings, examples, offsets, 0, stop or Stop())
    scales, activation = np.ones(len(offsets)), line.layers[-1].activation
    return trainer, lambda links: wired_network(links, scales, offsets, activation)


def front_of(*problem, **plan):
    """By size, each network and its summed loss."""
    trainer, folded = trainer_for(*problem, **plan)
    list(trainer.rounds())
    return {size: (folded(links), loss) for size, (links, loss) in trainer.front.items()}


@pytest.mark.parametrize("means", [0, 3, 500])
def test_without_units_it_finds_the_best_subset_of_each_size_among_the_raw_columns_and_a_bias(means):
    targets, raw = ROWS @ [2, -1.5, 1, 0.5, 0, 0] + 1 + 0.3 * NOISE, ROWS + means
    columns, front = np.column_stack([raw, np.ones(301)]), front_of(targets, means=means)
    for size in range(2, 6):
        least = min(np.linalg.lstsq(columns[:, some], targets)[1][0] for some in combinations(range(7), size))
        network, loss = front[size]
        assert network.parameters == network.stored_parameters == size
        assert loss == pytest.approx(least, rel=2e-3)
        assert np.square(network.predict(raw)[:, 0] - targets).sum() == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_weighted_classes_get_the_loss_of_logistic_regression(classes):
    targets = np.digitize(ROWS @ [1, -1, 1, 0.5, 0.5, -0.5] + 2 * NOISE, [1, 3][: classes - 1])
    weights, kind = np.linspace(0.2, 1.8, 301), "binary" if classes == 2 else "categorical"
    front = front_of(targets, f"{kind}_crossentropy", 1 if classes == 2 else 3, weights=weights, size=18)
    reference = LogisticRegression(C=1e6, tol=1e-8).fit(ROWS, targets, weights).predict_proba(ROWS)
    least, (network, loss) = log_loss(targets, reference, sample_weight=weights), front[max(front)]
    assert loss / 301 == pytest.approx(least, rel=1e-3)
    assert log_loss(targets, network.predict(ROWS), sample_weight=weights) == pytest.approx(least, rel=1e-3)


def test_absolute_errors_get_the_loss_of_median_regression():
    targets = ROWS @ [2, -1.5, 1, 0.5, 1, 1] + 1 + NOISE**3 / 9
    least = np.abs(QuantileRegressor(alpha=0).fit(ROWS, targets).predict(ROWS) - targets).sum()
    assert front_of(targets, "mean_absolute_error")[7][1] == pytest.approx(least, rel=5e-3)


def test_a_planted_cascade_is_found_at_its_own_size():
    inner = np.maximum(ROWS[:, 0] - 2 * ROWS[:, 3] + 1, 0)
    targets = 2 * np.tanh(inner - ROWS[:, 1] - 1) + 0.5 * ROWS[:, 4]
    network, _ = front_of(targets, size=12, units=4, activations=("tanh", "relu"), passes=10_000)[8]
    assert (network.parameters, network.depth) == (8, 2)
    assert network.predict(ROWS)[:, 0] == pytest.approx(targets, abs=0.01)


@pytest.mark.parametrize(("units", "layers", "counts_biases"), [(2, 4, True), (6, 1, True), (6, 2, False)])
def test_every_network_keeps_to_the_limits_and_has_its_size(units, layers, counts_biases):
    targets = np.digitize(np.sin(ROWS[:, 0] * ROWS[:, 1]) + abs(ROWS[:, 2]), [0.5, 1.5])
    plan = {"units": units, "layers": layers, "counts_biases": counts_biases, "activations": ("elu", "tanh")}
    front = front_of(targets, "categorical_crossentropy", 3, means=1, size=25, **plan)
    for size, (network, loss) in front.items():
        assert size == (network.parameters if counts_biases else network.macs)
        assert network.parameters == network.stored_parameters
        assert log_loss(targets, network.predict(ROWS + 1)) == pytest.approx(loss / 301, rel=5e-3)
    assert max(network.depth for network, _ in front.values()) in range(1, layers + 1)
    assert max(sum(network.hidden_layers) for network, _ in front.values()) in range(2, units + 1)


def test_it_keeps_to_its_passes_and_to_each_networks_epochs():
    plan = {"size": 20, "units": 8, "activations": ("tanh",), "passes": 900}
    assert 880 < max(trainer_for(NOISE, **plan)[0].rounds()) <= 900
    assert max(front_of(NOISE, epochs=30, **plan)) < 15 < max(front_of(NOISE, **plan))


def test_a_network_goes_back_to_its_links_and_is_fitted_to_other_targets_with_the_same_wiring():
    bent, plan = np.tanh(ROWS[:, 0] - ROWS[:, 1] + 1), {"size": 4, "units": 2, "activations": ("tanh",)}
    network, _ = front_of(bent, means=2, **plan)[4]
    trainer, folded = trainer_for(1.5 * bent, means=2, **plan)
    links = wired_links(network, np.ones(10), np.r_[0, np.full(6, 2), 0, 0, 0])
    assert folded(links).predict(ROWS + 2)[:, 0] == pytest.approx(bent, abs=1e-3)
    trainer.refit(links)
    assert (refitted := folded(trainer.front[4][0])).parameters == 4
    assert refitted.predict(ROWS + 2)[:, 0] == pytest.approx(1.5 * bent, abs=1e-3)


def test_a_stop_ends_it():
    trainer, _ = trainer_for(NOISE, stop=(stop := Stop()))
    next(rounds := trainer.rounds())
    stop.set()
    with pytest.raises(Stopped):
        next(rounds)
