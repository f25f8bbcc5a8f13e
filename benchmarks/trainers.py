"""One piece of training, as netgolf and as each peer does it.

Each function gets ready, and returns one that does the work and gives the least error. All use Adam on
float32 rows that are already in memory, in a new order each epoch. JAX is even handed its orders.
"""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from netgolf.engine import Hidden, Settings
from netgolf.engine.trainer import Examples
from netgolf.nas import Recipe
from netgolf.nas.profiles import profile_for
from netgolf.nas.training.dataset import TrainingData
from netgolf.nas.training.restarts import fit_all
from tables import write_task

Trainer = Callable[[], float]
RATE = 0.001


@dataclass(frozen=True)
class Work:
    hidden: str
    epochs: int
    rows: int = 656
    columns: int = 8
    classes: int = 2
    batch: int = 16
    restarts: int = 1

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """Synthetic, and cut to whole batches, which JAX's scan needs."""
        random = np.random.default_rng(0)
        rows = random.standard_normal((self.rows - self.rows % self.batch, self.columns), np.float32)
        signal = (
            rows[:, 0] * rows[:, 1] + rows[:, 2] + random.standard_normal(len(rows), np.float32)
        ) / 3**0.5
        cuts = np.quantile(signal, np.arange(1, self.classes) / max(self.classes, 1))
        return rows, np.digitize(signal, cuts).astype(np.float32) if self.classes else signal

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


def with_netgolf(work: Work, folder: Path, jobs: int | None = None) -> Trainer:
    """What `train` does once it has scaled the rows. That includes its initial weights and a last scoring."""
    rows, targets = work.table()
    task = write_task(
        folder / "speed.toml", rows[:50], targets[:50], classes=work.classes, threshold=1, test=[0]
    )
    recipe = Recipe(
        task.form(), Hidden.parse(work.hidden), Settings(work.epochs, work.batch, learning_rate=RATE)
    )
    data = replace(TrainingData.of(profile_for(task), recipe), training=Examples(rows, targets))

    def run() -> float:
        kept = fit_all(data, recipe, range(work.restarts), jobs).kept
        return kept.error if kept else np.inf

    return run


def with_jax(work: Work) -> Trainer:
    """`jit` and `scan`, and `vmap` over restarts, which share their batches as netgolf's do."""
    import jax
    import jax.numpy as jnp

    hidden, (x, y) = Hidden.parse(work.hidden), map(jnp.asarray, work.table())
    widths = [work.columns, *(layer.units for layer in hidden), work.outputs]
    activations = {"relu": jax.nn.relu, "tanh": jnp.tanh, "leaky_relu": lambda z: jax.nn.leaky_relu(z, 0.2)}

    def outputs(weights: Any, values: Any) -> Any:
        for layer, (kernel, bias) in zip(hidden, weights, strict=False):
            values = activations[layer.activation](values @ kernel + bias)
        return values @ weights[-1][0] + weights[-1][1]

    def loss(weights: Any, batch: Any, wanted: Any) -> Any:
        z = outputs(weights, batch)
        if work.classes > 2:
            return -jnp.mean(jnp.sum(jax.nn.log_softmax(z) * jax.nn.one_hot(wanted, work.classes), axis=1))
        z = z[:, 0]
        return jnp.mean(jax.nn.softplus(z) - wanted * z if work.classes else (z - wanted) ** 2)

    def error(weights: Any, x: Any, y: Any) -> Any:
        z = outputs(weights, x)
        given = z.argmax(axis=1) if work.classes > 2 else z[:, 0] > 0
        return jnp.mean(given != y if work.classes else (z[:, 0] - y) ** 2)

    def restart(key: Any, orders: Any, x: Any, y: Any) -> Any:
        def step(state: Any, batch: Any) -> Any:
            weights, mean, square, count = state
            gradient = jax.grad(loss)(weights, x[batch], y[batch])
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
            square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, square, gradient)
            rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
            weights = jax.tree.map(lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-7), weights, mean, square)
            return (weights, mean, square, count + 1), None

        glorot, keys = jax.nn.initializers.glorot_uniform(), jax.random.split(key, len(widths) - 1)
        weights = [
            (glorot(k, shape), jnp.zeros(shape[1])) for k, shape in zip(keys, pairwise(widths), strict=True)
        ]
        zeros = jax.tree.map(jnp.zeros_like, weights)
        return error(jax.lax.scan(step, (weights, zeros, zeros, 1.0), orders)[0][0], x, y)

    random, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), work.restarts)
    orders = jnp.asarray(
        np.array([random.permutation(len(y)) for _ in range(work.epochs)]).reshape(-1, work.batch)
    )
    run = jax.jit(jax.vmap(restart, (0, None, None, None)) if work.restarts > 1 else restart)
    return lambda: float(run(keys if work.restarts > 1 else keys[0], orders, x, y).min())


def with_scikit_learn(work: Work) -> Trainer:
    """It has one activation for all layers, and relu in place of a leaky one."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    hidden, (rows, targets) = Hidden.parse(work.hidden), work.table()
    model = (MLPClassifier if work.classes else MLPRegressor)(
        hidden_layer_sizes=[layer.units for layer in hidden],
        activation=hidden[0].activation.removeprefix("leaky_"),
        alpha=0,
        batch_size=work.batch,
        learning_rate_init=RATE,
        max_iter=work.epochs,
        n_iter_no_change=work.epochs + 1,
        random_state=0,
    )

    def run() -> float:
        with warnings.catch_warnings(action="ignore"):  # that it hasn't converged
            given = model.fit(rows, targets).predict(rows)
        return float(np.mean(given != targets if work.classes else (given - targets) ** 2))

    return run


def with_keras(work: Work) -> Trainer:
    """For two classes. It is compiled once, and runs a whole epoch in each call of its backend."""
    os.environ.setdefault("KERAS_BACKEND", "jax")
    import keras

    rows, targets = work.table()
    dense = [keras.layers.Dense(layer.units, layer.activation) for layer in Hidden.parse(work.hidden)]
    model = keras.Sequential([keras.Input((work.columns,)), *dense, keras.layers.Dense(1, "sigmoid")])
    model.compile(
        keras.optimizers.Adam(RATE), "binary_crossentropy", steps_per_execution=len(rows) // work.batch
    )
    first = model.get_weights()

    def run() -> float:
        model.set_weights(first)
        model.fit(rows, targets, batch_size=work.batch, epochs=work.epochs, verbose=0)
        return float(np.mean((np.asarray(model(rows))[:, 0] > 0.5) != targets))

    return run
