import numpy as np
import pytest
from netgolf.engine import Architecture, Hidden, Settings
from netgolf.engine.trainer import Cohort, Examples
from scipy import stats

UNITS = 4000


def one_step(hidden, seed=0, output_weight=0.0, **settings):
    """Train on one row of ones, with every hidden unit holding 1, and give each layer's change.

    The target is so far off that the output's delta is 1. Its weights so change by what was passed to them.
    """
    architecture = Architecture(1 if hidden else UNITS, Hidden.parse(hidden), 1, "mean_squared_error")
    examples = Examples(np.ones((1, architecture.inputs)), np.array([1e9]))
    cohort = Cohort(architecture, Settings(1, 1, "sgd", 5e-10, **settings), examples, seed, lane=0)
    before = np.zeros_like(cohort.weights)
    architecture.blocks(before)[0][0][:, -1] = 1
    architecture.blocks(before)[0][-1][0, :-1] = output_weight
    cohort.weights = before
    return architecture.blocks((cohort.advance(1)[0] - before)[:, 0])[0]


def test_dropout_drops_its_share_scales_the_rest_and_blocks_their_gradients():
    hidden, output = one_step(f"{UNITS}:linear:dropout=0.3", output_weight=0.5)
    passed = output[0, :-1]
    assert np.mean(passed == 0) == pytest.approx(0.3, abs=0.02)
    np.testing.assert_allclose(passed[passed != 0], 1 / 0.7, rtol=1e-4)
    np.testing.assert_allclose(hidden[:, 0], 0.5 * passed, rtol=1e-4)
    assert not np.array_equal(passed == 0, one_step(f"{UNITS}:linear:dropout=0.3", seed=1)[1][0, :-1] == 0)


@pytest.mark.parametrize(
    ("hidden", "settings"), [(f"{UNITS}:relu:noise=0.25", {}), ("", {"input_noise": 0.25})]
)
def test_noise_is_gaussian_and_spares_the_bias(hidden, settings):
    *passed, bias = one_step(hidden, **settings)[-1][0]
    assert stats.kstest(passed, stats.norm(1, 0.25).cdf).pvalue > 0.01
    assert bias == pytest.approx(1)


def test_each_row_and_epoch_has_a_mask_of_its_own():
    # Row i feeds only weight i of the one hidden unit, which moves unless the unit was dropped for that row.
    architecture = Architecture(400, Hidden.parse("1:linear:dropout=0.5"), 1, "mean_squared_error")
    cohort = Cohort(architecture, Settings(2, 100, "sgd", momentum=0), Examples(np.eye(400), np.ones(400)), 0)
    first, second = np.diff([cohort.weights, *cohort.advance(2, keep_all=True)], axis=0)[:, :400, 0] == 0
    assert [first.mean(), second.mean(), np.mean(first == second)] == pytest.approx([0.5] * 3, abs=0.08)


def test_scoring_is_undisturbed():
    examples = Examples(np.random.default_rng(0).normal(size=(50, 3)), np.ones(50))
    plain, disturbed = (
        Cohort(Architecture(3, Hidden.parse(hidden), 1, "mean_squared_error"), settings, examples, 0)
        for hidden, settings in [("5", Settings()), ("5:dropout=0.5:noise=1", Settings(input_noise=1))]
    )
    assert np.array_equal(*(cohort.errors(plain.weights[None], examples) for cohort in (plain, disturbed)))
