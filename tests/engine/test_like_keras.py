"""Real Keras is the reference for training: from equal weights and batches it must reach equal weights."""

import keras
import numba
import numpy as np
import pytest
from keras import ops
from netgolf.engine import Architecture, Hidden, Settings
from netgolf.engine.kernels.rng import shuffle
from netgolf.engine.trainer import Cohort, Examples
from netgolf.engine.training.initialisers import INITIALISERS
from scipy import stats

EPOCHS, BATCH = 4, 20
LOSSES = {
    "binary_crossentropy": 1,
    "categorical_crossentropy": 3,
    "mean_squared_error": 1,
    "mean_absolute_error": 1,
}
OPTIMISERS = {
    "adam": lambda: keras.optimizers.Adam(0.02, weight_decay=0.1),
    "sgd": lambda: keras.optimizers.SGD(
        keras.optimizers.schedules.InverseTimeDecay(0.02, 1, 0.05), momentum=0.9, weight_decay=0.1
    ),
}


class SReLU(keras.layers.Layer):
    """Keras 3 has none, so here is the definition, for Keras to differentiate."""

    def build(self, shape):
        self.params = self.add_weight((4, shape[-1]), "zeros")

    def call(self, x):
        left, left_slope, span, right_slope = ops.unstack(self.params.value)
        right = left + ops.abs(span)
        above = ops.where(x > right, right + right_slope * (x - right), x)
        return ops.where(x < left, left + left_slope * (x - left), above)


def dense(units, activation=None):
    """Its weights are set later, and JAX would compile a generator of random ones for each shape."""
    return keras.layers.Dense(units, activation, kernel_initializer="zeros")


def as_keras(layer):
    special = {
        "prelu": keras.layers.PReLU,
        "srelu": SReLU,
        "leaky_relu": lambda: keras.layers.LeakyReLU(0.05),
    }
    after = special.get(layer.activation, lambda: keras.layers.Activation(layer.activation))()
    return dense(layer.units), after


@numba.njit
def order_of(key, rows):
    order = np.zeros(rows, np.uint32)
    shuffle(order, key)
    return order


@pytest.mark.parametrize(
    ("optimiser", "hidden"),
    [
        ("adam", "6:tanh,5:leaky_relu:leak=0.05,7:prelu,4:srelu"),
        ("sgd", "7:elu,6:relu,5:softsign,4:srelu,4:sigmoid"),
    ],
)
@pytest.mark.parametrize("loss", LOSSES)
def test_some_epochs_match_real_keras(loss, optimiser, hidden):
    random = np.random.default_rng(1)
    rows = random.normal(size=(50, 3))
    targets = random.integers(max(2, LOSSES[loss]), size=50) if "entropy" in loss else random.normal(size=50)
    architecture, examples = (
        Architecture(3, Hidden.parse(hidden), LOSSES[loss], loss),
        Examples(rows, targets),
    )
    settings = Settings(
        EPOCHS, BATCH, optimiser, 0.02, weight_decay=0.1, rate_decay=0.05 * (optimiser == "sgd")
    )
    cohort = Cohort(architecture, settings, examples, seed=0, lane=3)

    def arrays():
        weights = cohort.weights[:, 0]
        params = [*architecture.blocks(weights)[1], np.zeros(0)]
        layers = zip(architecture.blocks(weights)[0], params, strict=True)
        return [
            one
            for block, more in layers
            for one in (block[:, :-1].T, block[:, -1], more.squeeze())
            if one.size
        ]

    layers = [part for layer in architecture.hidden for part in as_keras(layer)]
    output = dense(architecture.outputs, architecture.layers[-1].activation)
    model = keras.Sequential([keras.Input((3,)), *layers, output])
    model.set_weights(before := arrays())
    model.compile(OPTIMISERS[optimiser](), loss.replace("categorical", "sparse_categorical"))
    for key in cohort._keys:
        order = order_of(key, 50)
        model.fit(examples.rows[order], examples.targets[order], BATCH, shuffle=False, verbose=0)
    _, losses = cohort.errors_and_losses(cohort.advance(EPOCHS), examples)
    for first, ours, expected in zip(before, arrays(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)
        assert np.abs(ours - first).max() > 1e-4
    assert losses[0, 0] == pytest.approx(model.evaluate(rows, examples.targets, 50, verbose=0), abs=1e-4)


@pytest.mark.parametrize("name", INITIALISERS)
def test_initial_weights_are_spread_as_those_of_keras(name):
    architecture = Architecture(300, (Hidden(100),), 1, "mean_squared_error")
    weights = architecture.initial_weights(Settings(initialiser=name), np.random.RandomState(0))
    block = architecture.blocks(weights)[0][0][..., 5]
    kind = type(keras.initializers.get(name if "_" in name else f"random_{name}"))
    assert stats.ks_2samp(block[:, :-1].ravel(), np.ravel(kind(seed=0)((300, 100)))).pvalue > 0.01
    assert not block[:, -1].any()
