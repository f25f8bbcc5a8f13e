import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.engine.activations import FIXED
from netgolf.engine.error_bounds import output_bounds
from netgolf.engine.folding import fold_after, fold_before


def dense(random, inputs, units):
    return Dense(*(random.normal(size=shape).astype(np.float32) for shape in [(inputs, units), units]))


def test_a_folded_scaler_computes_the_same():
    random = np.random.default_rng(0)
    layer, rows, (scale, shift) = dense(random, 4, 4), random.normal(size=(9, 4)), random.normal(size=(2, 4))
    np.testing.assert_allclose(fold_before(scale, shift, layer)(rows), layer(rows * scale + shift), atol=1e-5)
    np.testing.assert_allclose(fold_after(layer, scale, shift)(rows), layer(rows) * scale + shift, atol=1e-5)


@pytest.mark.parametrize("activation", FIXED)
def test_float32_in_any_order_stays_within_the_bounds(activation):
    random = np.random.default_rng(0)
    rows = 1000 + random.normal(size=(2000, 6))
    first = fold_before(np.ones(6), np.full(6, -1000.0), dense(random, 6, 5))
    layers = [first, Activate(activation), dense(random, 5, 1), Activate("linear")]
    exact, bounds = output_bounds(Network.stack(layers), rows)
    used = 0
    for _ in range(10):
        values = rows.astype(np.float32)
        for layer in layers:
            if isinstance(layer, Dense):
                terms = [layer.bias, *(values[:, [i]] * layer.kernel[i] for i in range(len(layer.kernel)))]
                values = sum(terms[i] for i in random.permutation(len(terms)))
            else:
                values = layer(values)
        assert values.dtype == np.float32
        used = max(used, (np.abs(values - exact) / bounds).max())
    assert 0.02 < used <= 1  # it holds, and is not so loose as to say nothing
