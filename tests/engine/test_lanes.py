import numba
import numpy as np
import pytest
from netgolf.engine.activations import ACTIVATIONS, TRAINABLE
from netgolf.engine.formulas import activate
from netgolf.engine.lanes import aligned, lanes_in, numbers_in
from netgolf.engine.product import product


def lanes(values):
    held = aligned(*values.shape[:-1])
    held[...] = values
    return held


@pytest.mark.parametrize(("function", "reach"), [(np.exp, 80), (np.tanh, 30), (np.tanh, 1e-3)])
def test_a_compiled_twin_is_within_a_few_roundings_of_numpy(function, reach):
    @numba.njit
    def apply(values):
        for i in range(len(values)):
            lanes_in(values)[i] = function(lanes_in(values)[i])

    values = lanes(np.linspace(-reach, reach, 160_000).reshape(-1, 16))
    expected = function(values.astype(np.float64))
    apply(values)
    np.testing.assert_allclose(values, expected, rtol=4e-7)


@numba.njit
def compiled_activation(number, values):
    activate(number, lanes_in(values), len(values))


@pytest.mark.parametrize("name", TRAINABLE)
def test_an_activation_gives_the_same_compiled_as_on_arrays(name):
    values = lanes(np.r_[np.linspace(-12, 12, 1594), 0, 1e-30, -1e30, 1e30, 500, np.nan].reshape(-1, 16))
    with np.errstate(over="ignore"):
        expected = ACTIVATIONS[name].value(values.astype(np.float64), *ACTIVATIONS[name].settings.values())
    compiled_activation(TRAINABLE.index(name), values)
    np.testing.assert_allclose(values, expected, rtol=1e-6, atol=3e-7)


def test_the_product_matches_numpy_for_every_shape_of_tile():
    @numba.njit
    def multiply(out, a, b, shared, add):
        (rows, depth), columns = a.shape[:2], b.shape[1]
        strides = (depth, np.intp(1), np.intp(1), columns)
        product(lanes_in(out[0]), lanes_in(a), lanes_in(b), strides, rows, columns, depth, add)
        product(lanes_in(out[1]), lanes_in(a), numbers_in(shared), strides, rows, columns, depth, add)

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
