import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from netgolf.engine import Architecture, Hidden, Network, Settings
from netgolf.engine.activations import TRAINABLE
from netgolf.engine.trainer import Cohort, Examples, Stop, Stopped
from netgolf.engine.training.initialisers import INITIALISERS, seeded

OUTPUTS = {"binary_crossentropy": 1, "categorical_crossentropy": 3, "mean_squared_error": 1}


def problem(loss, hidden, rows=37):
    random = np.random.default_rng(1)
    targets = (
        random.integers(max(2, OUTPUTS[loss]), size=rows) if "entropy" in loss else random.normal(size=rows)
    )
    return Architecture(3, Hidden.parse(hidden), OUTPUTS[loss], loss), Examples(
        random.normal(size=(rows, 3)), targets
    )


def poison(cohort, lane):
    weights = cohort.weights
    weights[0, lane] = np.nan
    cohort.weights = weights


def textbook_loss(architecture, weights, examples, give_up):
    values, targets = examples.rows.astype(np.float64), examples.targets
    for layer in architecture.with_weights(weights):
        values = layer(values)
    if architecture.loss == "mean_squared_error":
        return np.mean((values[:, 0] - targets) ** 2)
    both = np.column_stack([1 - values, values]) if values.shape[1] == 1 else values
    right = both[np.arange(len(targets)), targets.astype(int)]
    return np.mean((1 - give_up) * -np.log(right) + give_up * (1 - right))


@pytest.mark.parametrize("give_up", [0, 0.7])
@pytest.mark.parametrize("loss", OUTPUTS)
@pytest.mark.parametrize(
    "hidden",
    [
        "none",
        *(f"5:{name}" for name in TRAINABLE),
        "4:tanh,1:elu,7:softsign,2:linear,3:sigmoid",
        "3:srelu,4:leaky_relu:leak=0.5,2:prelu,2:srelu",
    ],
)
def test_gradients_match_finite_differences(hidden, loss, give_up):
    architecture, examples = problem(loss, hidden)
    settings = Settings(2, batch_size=100, optimiser="sgd", learning_rate=0.5, momentum=0, give_up=give_up)
    before, after = (
        Cohort(architecture, settings, examples, seed=2).advance(2, keep_all=True).astype(np.float64)
    )
    for lane in 0, 15:
        nudges = np.eye(architecture.parameters) * 1e-6
        losses = [
            [
                textbook_loss(architecture, before[:, lane] + sign * nudge, examples, give_up)
                for nudge in nudges
            ]
            for sign in (1, -1)
        ]
        np.testing.assert_allclose(
            (before - after)[:, lane] / 0.5, np.subtract(*losses) / 2e-6, atol=1e-5, rtol=1e-4
        )


def test_a_step_worked_by_hand():
    # x = 2, y = 1. Hidden: relu(0.5 * 2 + 0.25) = 1.25. Output: -2 * 1.25 + 3 = 0.5.
    # d(loss)/d(output) = 2 * (0.5 - 1) = -1, so the output layer's gradients are -1.25 and -1.
    # The hidden unit gets -1 * -2 = 2, so its gradients are 2 * 2 = 4 and 2.
    architecture = Architecture(1, (Hidden(1),), 1, "mean_squared_error")
    examples = Examples(np.array([[2.0]]), np.array([1.0]))
    # Adam's first step is the learning rate, whatever the gradient's size.
    for optimiser, expected in {"sgd": [0.1, 0.05, -1.875, 3.1], "adam": [0.4, 0.15, -1.9, 3.1]}.items():
        cohort = Cohort(architecture, Settings(1, optimiser=optimiser, learning_rate=0.1), examples, seed=0)
        cohort.weights = np.array([0.5, 0.25, -2, 3])[:, None]
        np.testing.assert_allclose(cohort.advance(1)[0, :, 7], expected, atol=1e-6)


@pytest.mark.parametrize("batch_size", [1, 5, 16, 20])
def test_an_epoch_takes_each_row_once_in_a_new_order(batch_size):
    # Row i feeds only weight i. At a tiny rate, that weight moves by 2 * rate * target / its batch's size.
    architecture, examples = Architecture(80, (), 1, "mean_squared_error"), Examples(np.eye(80), np.ones(80))
    settings = Settings(2, batch_size, "sgd", learning_rate=1e-5, momentum=0, initial_scale=1e-9)
    first, second = Cohort(architecture, settings, examples, seed=0).advance(2, keep_all=True)[:, :80, 0]
    np.testing.assert_allclose([first, second - first], 2e-5 / batch_size, rtol=0.01)
    if batch_size == 1:  # the bias grows, so later rows move their weights less
        assert abs(np.corrcoef(first, second - first)[0, 1]) < 0.4


def test_weights_do_not_depend_on_how_the_epochs_are_divided():
    architecture, examples = problem("binary_crossentropy", "4:tanh")
    settings = Settings(30, batch_size=8, final_rate=0.1, give_up=0.5, generation=4)
    whole, pieces = (Cohort(architecture, settings, examples, seed=5) for _ in range(2))
    whole.advance(1000)
    for epochs in 1, 7, 22:
        pieces.errors(pieces.advance(epochs, keep_all=True), examples)
    assert whole.epoch == pieces.epoch == 30
    assert np.array_equal(whole.weights, pieces.weights)


@pytest.mark.parametrize("loss", OUTPUTS)
def test_compiled_errors_are_those_of_the_network(loss):
    architecture, examples = problem(loss, "5:tanh,3:elu")
    cohort = Cohort(architecture, Settings(3), examples, seed=0)
    checkpoints = cohort.advance(3, keep_all=True)
    for (epoch, lane), error in np.ndenumerate(cohort.errors(checkpoints, examples)):
        outputs = Network.stack(architecture.with_weights(checkpoints[epoch, :, lane])).predict(examples.rows)
        given = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0]
        wrong = given.round() != examples.targets if "entropy" in loss else (given - examples.targets) ** 2
        assert error == pytest.approx(wrong.mean(), rel=1e-5)


def test_a_diverged_restart_has_an_infinite_error_and_spares_its_neighbours():
    architecture, examples = problem("binary_crossentropy", "4:relu")
    healthy, poisoned = (Cohort(architecture, Settings(5), examples, seed=0) for _ in range(2))
    poison(poisoned, lane=3)
    expected, errors = (cohort.errors(cohort.advance(5), examples)[0] for cohort in (healthy, poisoned))
    expected[3] = np.inf
    assert np.array_equal(errors, expected)


def test_a_stop_cuts_training_short_and_wrong_widths_are_refused():
    architecture, examples = problem("binary_crossentropy", "4:relu")
    cohort = Cohort(architecture, Settings(), examples, seed=0, stop=(stop := Stop()))
    stop.set()
    with pytest.raises(Stopped):
        cohort.advance(1)
    with pytest.raises(ValueError, match="3 columns, not 4"):
        Cohort(replace(architecture, inputs=4), Settings(), examples, seed=0)


def test_one_cached_compilation_serves_every_shape_and_breeding_waits_until_needed():
    script = """
import numpy as np
from netgolf.engine import *
from netgolf.engine import trainer
from netgolf.engine.kernels import loop
shapes = (1, "none", 1, "mean_squared_error"), (50, "9,3:tanh", 4, "categorical_crossentropy")
for rows, hidden, outputs, loss in shapes:
    examples = trainer.Examples(np.ones((6, rows), int).T, np.zeros(rows))
    architecture = Architecture(6, Hidden.parse(hidden), outputs, loss)
    one = trainer.Cohort(architecture, Settings(momentum=0), examples, 0)
    one.errors(one.advance(rows), examples)
    one = trainer.Cohort(architecture, Settings(), examples, 0, lane=3)
    one.errors_and_losses(one.advance(rows), examples)
print(len(loop.breed_and_prune.signatures))
trainer.prepare()
for function in loop.train_or_score, loop.breed_and_prune:
    print(len(function.signatures), len(function.stats.cache_misses))
"""
    runs = [
        subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ) for _ in range(2)
    ]
    assert runs[1].split() == ["0", "1", "0", "1", "0"]


def test_breeding_spares_the_best_and_brings_the_worst_and_the_diverged_near_them():
    # Nothing is learnt at this rate, so only breeding moves a weight. With many, restarts are far apart.
    random = np.random.default_rng(0)
    examples = Examples(random.normal(size=(50, 200)), random.normal(size=50))
    settings = Settings(2, learning_rate=1e-12, generation=1)
    cohort = Cohort(Architecture(200, (), 1, "mean_squared_error"), settings, examples, seed=0)
    poison(cohort, lane=5)
    before, after = cohort.advance(2, keep_all=True)
    best_first = np.argsort(cohort.errors(before[None], examples)[0])
    replaced = ~np.isclose(before, after, atol=1e-6).all(axis=0)[best_first]
    assert (best_first[-1], replaced[0], replaced[-1]) == (5, False, True)
    assert replaced.tolist() == sorted(replaced)
    for child in after[:, best_first[replaced]].T:
        assert 0.9 < np.corrcoef(child, before[:, best_first[~replaced]].T)[0, 1:].max() < 0.9999
    assert np.unique(after, axis=1).shape == after.shape


def test_breeding_ends_with_fewer_training_errors_than_independent_restarts():
    architecture, examples = problem("binary_crossentropy", "4:tanh", rows=200)
    settings = Settings(1500, 32, learning_rate=0.3, final_rate=0.08, give_up=0.9)

    def best(seed, generation):
        cohort = Cohort(architecture, replace(settings, generation=generation), examples, seed)
        return cohort.errors(cohort.advance(1500), examples).min()

    assert np.mean([best(seed, 75) for seed in range(10)]) < np.mean([best(seed, None) for seed in range(10)])


def test_a_restart_gets_the_same_bits_alone_as_in_its_cohort():
    random = np.random.default_rng(0)
    for _ in range(120):
        loss, columns, rows = random.choice(list(OUTPUTS)), *random.integers(1, [50, 150]).tolist()
        hidden = tuple(
            Hidden(int(units), random.choice(TRAINABLE), bias, noise=0.1 * noise, dropout=0.3 * dropout)
            for units in random.integers(1, 40, random.integers(4))
            for bias, noise, dropout in [(random.random(3) < [0.8, 0.3, 0.3]).tolist()]
        )
        architecture = Architecture(columns, hidden, OUTPUTS[loss], loss, output_bias=random.random() < 0.8)
        examples = Examples(
            random.normal(size=(rows, columns)), random.integers(2, size=rows), random.uniform(0.5, 1.5, rows)
        )
        optimiser, batch_size = random.choice(["adam", "sgd"]), int(random.integers(1, 100))
        settings = Settings(2, batch_size, optimiser, 1e-3, input_noise=random.choice([0, 0.2]))
        lane = int(random.integers(16))
        together, alone = (Cohort(architecture, settings, examples, 4, lane=one) for one in (None, lane))
        all_weights, its_weights = (cohort.advance(2, keep_all=True) for cohort in (together, alone))
        assert np.isfinite(its_weights).all()
        assert np.array_equal(all_weights[..., lane, None], its_weights), (architecture, settings)
        np.testing.assert_allclose(
            together.errors_and_losses(all_weights, examples)[..., lane, None],
            alone.errors_and_losses(its_weights, examples),
            rtol=1e-5,
        )


def test_a_row_of_weight_two_counts_as_two_rows():
    architecture, examples = problem("categorical_crossentropy", "4:tanh", rows=30)
    twice = np.r_[:30, :10]
    doubled = Examples(examples.rows[twice], examples.targets[twice])
    weighted = replace(examples, weights=np.bincount(twice) * 30 / 40)
    cohorts = [Cohort(architecture, Settings(5, 40, "sgd", 0.5), rows, 0) for rows in (doubled, weighted)]
    np.testing.assert_allclose(*(cohort.advance(5) for cohort in cohorts), atol=1e-5)
    np.testing.assert_allclose(
        *(cohorts[0].errors_and_losses(cohorts[0].weights[None], rows) for rows in (doubled, weighted)),
        rtol=1e-5,
    )


@pytest.mark.parametrize("name", INITIALISERS)
def test_a_wide_layer_drawn_in_pieces_gets_the_numbers_of_one_draw(name):
    architecture, (draw, spread) = Architecture(301, (), 10, "categorical_crossentropy"), INITIALISERS[name]
    whole = draw(seeded(5), spread(301, 10), (10, 301, 16)).astype(np.float32)
    for lane, expected in (None, whole), (7, whole[..., 7:8]):
        weights = architecture.initial_weights(Settings(initialiser=name), seeded(5), lane)
        assert np.array_equal(architecture.blocks(weights)[0][0][:, :301], expected)
