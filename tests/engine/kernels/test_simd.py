import numba
import numpy as np
import pytest
from netgolf.engine import Hidden
from netgolf.engine.activations import ACTIVATIONS, FIXED
from netgolf.engine.kernels import matmul as tiling
from netgolf.engine.kernels.dense import transpose
from netgolf.engine.kernels.dispatch import activate
from netgolf.engine.kernels.pointers import aligned, lanes_in, numbers_in
from netgolf.engine.kernels.rng import normals
from netgolf.engine.kernels.simd import lane_numbers
from scipy import stats


def lanes(values):
    held = aligned(*values.shape[:-1])
    held[...] = values
    return held


@pytest.mark.parametrize(
    ("function", "low", "high"),
    [(np.exp, -80, 80), (np.tanh, -30, 30), (np.tanh, -1e-3, 1e-3), (np.log, 1e-8, 3), (np.log, 1, 1e9)],
)
def test_a_compiled_twin_is_within_a_few_roundings_of_numpy(function, low, high):
    @numba.njit
    def apply(values):
        for i in range(len(values)):
            lanes_in(values)[i] = function(lanes_in(values)[i])

    values = lanes(np.linspace(low, high, 160_000).reshape(-1, 16))
    expected = function(values.astype(np.float64))
    apply(values)
    np.testing.assert_allclose(values, expected, rtol=4e-7)


@numba.njit
def compiled_activation(number, values, setting):
    activate(number, lanes_in(values), lanes_in(values), len(values), setting)


@pytest.mark.parametrize("name", FIXED)
def test_an_activation_gives_the_same_compiled_as_on_arrays(name):
    values = lanes(np.r_[np.linspace(-12, 12, 1594), 0, 1e-30, -1e30, 1e30, 500, np.nan].reshape(-1, 16))
    with np.errstate(over="ignore"):
        expected = ACTIVATIONS[name].value(values.astype(np.float64), *ACTIVATIONS[name].settings.values())
    compiled_activation(FIXED.index(name), values, Hidden(1, name).setting)
    np.testing.assert_allclose(values, expected, rtol=1e-6, atol=3e-7)


@pytest.mark.parametrize("size", ["ROOMY", "TIGHT"])
def test_the_product_matches_numpy_for_every_shape_of_tile(size, monkeypatch):
    for name in "ROOMY", "TIGHT", "ROOMY_FOR_NUMBERS", "TIGHT_FOR_NUMBERS":  # whatever this processor is
        monkeypatch.setattr(tiling, name, getattr(tiling, size + name[5:]))
    matmul = numba.njit(lambda out, a, b, m, n, k, add: tiling.matmul(out, a, b, m, n, k, add, None))

    @numba.njit
    def multiply(out, a, b, shared, add):
        (rows, depth), columns = a.shape[:2], b.shape[1]
        one = np.intp(1)
        first, second, left = (
            (lanes_in(out[0]), columns, one),
            (lanes_in(out[1]), columns, one),
            (lanes_in(a), depth, one),
        )
        matmul(first, left, (lanes_in(b), one, columns), rows, columns, depth, add)
        matmul(second, left, (numbers_in(shared), one, columns), rows, columns, depth, add)

    random = np.random.default_rng(0)
    for rows in range(1, 12):
        for columns in range(1, 19):
            depth, add = random.integers(1, 20), bool(random.integers(2))
            a, b = (
                lanes(random.normal(size=(rows, depth, 16))),
                lanes(random.normal(size=(depth, columns, 16))),
            )
            out, shared = lanes(np.ones((2, rows, columns, 16))), b[..., 0].copy()
            multiply(out, a, b, shared, add)
            np.testing.assert_allclose(out[0], add + np.einsum("ikl,kjl->ijl", a, b), atol=1e-5)
            np.testing.assert_allclose(out[1], add + np.einsum("ikl,kj->ijl", a, shared), atol=1e-5)


def test_transposing_matches_numpy():
    @numba.njit
    def turn(to, source):
        transpose(lanes_in(to), lanes_in(source), len(source) // 16, source.shape[1])

    source, to = lanes(np.arange(32.0 * 48).reshape(32, 3, 16)), aligned(48, 2)
    turn(to, source)
    assert np.array_equal(to.reshape(48, 32), source.reshape(32, 48).T)


def test_the_noise_is_normal_and_independent_between_streams_and_counters():
    @numba.njit
    def draw(values):
        for stream in range(len(values)):
            for slot in range(values.shape[1]):
                lanes_in(values[stream])[slot] = normals(7, 3 * stream, lane_numbers() + 16 * slot)

    draw(values := aligned(2, 10_000))
    one, other = values.reshape(2, -1)
    assert stats.kstest(one, "norm").pvalue > 0.01
    assert 4 < np.abs(one).max() < 6
    assert np.abs(np.corrcoef([one[1:], other[1:], one[:-1], abs(one[:-1])])[0, 1:]).max() < 0.01
