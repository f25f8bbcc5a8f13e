from dataclasses import replace

import numpy as np
import pytest
from netgolf.engine import Architecture, Hidden, Settings, Sparsity
from netgolf.engine.error_bounds import output_bounds
from netgolf.engine.topology import inputs_read
from netgolf.engine.trainer import Cohort, Examples

ROWS = np.random.default_rng(0).normal(size=(150, 20))
EXAMPLES = Examples(ROWS, np.abs(ROWS[:, 3]) + 0.5 * ROWS[:, 17] - 0.5 * ROWS[:, 8])
PRUNED = Settings(60, learning_rate=0.03, final_rate=0.05, pruning=19)
LINEAR = Hidden(2, "linear", bias=False)
SHAPES = {
    "a line": ((), Sparsity(2)),
    "wide and deep": ((Hidden(2, "leaky_relu"),), Sparsity(4, (1,))),
    "two layers": ((Hidden(5, "tanh"), Hidden(2, "tanh")), Sparsity(17)),
    "one link each": ((Hidden(5, "tanh"),), Sparsity(5, (1,))),
    "linear first": ((LINEAR, Hidden(2, "tanh")), Sparsity(9, (1, 2))),
}


def shaped(name):
    hidden, sparsity = SHAPES[name]
    return Architecture(20, hidden, 1, "mean_squared_error", sparsity=sparsity)


def network_of(architecture, weights):
    return architecture.network(architecture.with_weights(weights))


@pytest.mark.parametrize("name", SHAPES)
def test_every_bred_restart_keeps_to_its_links_and_is_the_network_that_is_counted(name):
    cohort = Cohort(architecture := shaped(name), replace(PRUNED, generation=10, pruning=6), EXAMPLES, seed=0)
    checkpoints = cohort.advance(60, keep_all=True)[[6, 16, 19, 59]]
    for checkpoint, errors in zip(checkpoints, cohort.errors(checkpoints, EXAMPLES), strict=True):
        for weights, error in zip(checkpoint.T, errors, strict=True):
            network = network_of(architecture, weights)
            assert network.parameters == network.stored_parameters <= architecture.kept
            for outputs in network.predict(ROWS), output_bounds(network, ROWS)[0]:
                assert np.mean((outputs[:, 0] - EXAMPLES.targets) ** 2) == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize("name", SHAPES)
def test_a_restart_alone_is_pruned_to_the_same_bits(name):
    together = Cohort(shaped(name), PRUNED, EXAMPLES, seed=1).advance(60)[0, :, 5]
    alone = Cohort(shaped(name), PRUNED, EXAMPLES, seed=1, lane=5).advance(60)[0, :, 0]
    assert np.array_equal(together, alone)


def test_pruning_finds_the_three_inputs_that_matter_and_skips_with_the_linear_ones():
    cohort = Cohort(
        architecture := shaped("wide and deep"), replace(PRUNED, generation=20, pruning=10), EXAMPLES, seed=0
    )
    errors = cohort.errors(last := cohort.advance(60), EXAMPLES)[0]
    network = network_of(architecture, last[0, :, errors.argmin()])
    assert np.flatnonzero(inputs_read(20, network.nodes)).tolist() == [3, 8, 17]
    assert network.parameters == 9
    assert errors.min() < 0.01


def test_breeding_grows_a_link_that_the_start_lacks_and_training_alone_does_not():
    errors = []
    for generation in None, 5:
        cohort = Cohort(shaped("a line"), replace(PRUNED, generation=generation, pruning=3), EXAMPLES, 0)
        cohort.weights = cohort.weights * (np.arange(21) < 2)[:, None]
        errors.append(cohort.errors(cohort.advance(60), EXAMPLES).min())
    assert errors[0] > 0.7 * EXAMPLES.targets.var() > errors[1]


def test_a_diverged_restart_does_not_hold_up_pruning():
    cohort = Cohort(
        shaped("linear first"), replace(PRUNED, learning_rate=1e30, generation=10, pruning=6), EXAMPLES, 0
    )
    assert np.isinf(cohort.errors(cohort.advance(60), EXAMPLES)).all()


@pytest.mark.parametrize("sparsity", [Sparsity(9, (0,)), Sparsity(9, (1, 1)), Sparsity(9, (2,)), Sparsity(2)])
def test_links_that_do_not_fit_the_layers_are_refused(sparsity):
    with pytest.raises(ValueError, match=r"skip|links"):
        Architecture(4, (Hidden(3),), 1, "mean_squared_error", sparsity=sparsity)
