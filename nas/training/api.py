"""Training one recipe for a task."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...common.number_display import show_number
from ...common.progress import progress_bar
from ...engine import Architecture, Network
from ...engine.trainer import Stop
from ...engine.training.losses import LOSSES
from ...submissions import Model
from ...submissions.writing import model_bytes
from ...tasks import Task
from ..allowed import require_allowed
from ..errors import Diverged
from ..profiles import profile_for
from ..recipe import TRAINER_VERSION, Recipe
from .calibration import at_temperature
from .callbacks import LAST, LOWEST_LOSS, MONITORED, Callbacks, Checkpoint, EarlyStopping, Monitor
from .dataset import TrainingData, model_of
from .history import History
from .restarts import fit_all
from .stepwise import StepwiseRun

MAX_WATCHED_EPOCHS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Trained(Model):
    """Its `notes` say which epoch was kept and why, and whether any restart diverged."""

    history: History | None = None

    def to_json(self) -> dict[str, Any]:
        recipe, history = self.card and self.card.recipe, self.history and self.history.to_json()
        return {"recipe": recipe, "training_notes": self.notes, "history": history}


def check_format(recipe: Recipe, path: Path) -> None:
    """Raises ValueError if that file couldn't hold the recipe's kinds of layer, before any is trained."""
    layers = tuple(replace(layer, units=2) for layer in recipe.hidden)
    sample = Architecture(1, layers, 1, "mean_squared_error")
    model_bytes(Network.stack(sample.with_weights(np.arange(sample.parameters, dtype=np.float32))), path)


def train(
    task: Task,
    recipe: Recipe,
    *,
    restarts: int = 1,
    jobs: int | None = None,
    early_stopping: EarlyStopping | None = None,
    monitor: Monitor | None = None,
    history: bool = False,
    verbose: bool | None = None,
    weights: np.ndarray | None = None,
) -> Trained:
    """Train restarts of a recipe for all its epochs, and keep the one that fits the training rows best.

    `early_stopping` and `monitor` keep an earlier epoch instead, and bring a history too. A recipe that names
    its restart and epoch gives exactly that network.
    `weights` say how much each training row counts, in place of the metric. The result won't replay.
    `verbose` shows a bar, which by default only a notebook does.
    """
    epochs = recipe.last_epoch
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1, not {restarts}")
    require_allowed(task, recipe.hidden)
    if recipe.temperature != 1 and not task.metric.is_classification:
        raise ValueError(f"a temperature is for classes, and the target of {task.name} is a number")
    if monitor and not task.metric.higher_is_better:
        raise ValueError(
            f"the monitor watches a score such as accuracy, and {task.name} goes by {task.metric.title}: "
            "stop early instead"
        )
    if recipe.stepwise:
        if restarts > 1 or early_stopping or monitor or history:
            raise ValueError("a stepwise recipe has no restarts, and no epochs to watch")
        network = StepwiseRun(profile_for(task), recipe, Stop(), weights=weights).finished()
        return at_temperature(model_of(Trained, task, recipe, network, "netgolf train"), recipe.temperature)
    if early_stopping:
        if (every := early_stopping.every) > epochs:
            raise ValueError(f"looking every {every:,} epochs, early stopping would never look")
        recipe = replace(recipe, validation=early_stopping.validation)
    wanted = range(restarts) if recipe.restart is None else range(recipe.restart, recipe.restart + 1)
    data, callbacks = TrainingData.of(profile_for(task), recipe), Callbacks()
    if weights is not None:
        if weights.shape != data.training.targets.shape:
            raise ValueError(f"give a weight for each of the {len(data.training.targets):,} rows that train")
        data = replace(data, training=replace(data.training, weights=weights / weights.mean()))
    if history or early_stopping or monitor:
        if epochs > MAX_WATCHED_EPOCHS:
            raise ValueError(f"at most {MAX_WATCHED_EPOCHS:,} epochs can be watched, not {epochs:,}")
        if monitor or (early_stopping and not data.validation):
            task.require_test_rows("stop early on a share of the training rows, and use no monitor")
        tested = data.examples("test") if task.has_test_rows else None
        callbacks = Callbacks(tuple(filter(None, [tested, data.validation])), early_stopping, monitor)

    with progress_bar(verbose) as show:

        def report(done: float) -> None:
            show(done, f"epoch {round(done * epochs):,} of {epochs:,}" if len(wanted) == 1 else "training")

        best = fit_all(data, recipe, wanted, jobs, report, callbacks)
    if not (kept := best.kept):
        raise Diverged("training diverged: lower the learning rate, or scale the inputs")
    curves = None if best.curves is None else _history(task, data, best.curves, kept.epoch)
    notes = _why_kept(task, kept, callbacks, curves) if curves else []
    if best.diverged:
        notes.append(
            f"{best.diverged:,} of {len(wanted):,} restarts diverged, and no epoch after that was kept. "
            "A lower learning rate may do better."
        )
    recipe = replace(recipe, restart=kept.restart, epoch=kept.epoch, trainer=TRAINER_VERSION)
    network = data.folded(kept.weights)
    trained = model_of(Trained, task, recipe, network, "netgolf train", notes=tuple(notes), history=curves)
    return at_temperature(trained, recipe.temperature)


def _history(task: Task, data: TrainingData, curves: np.ndarray, kept: int) -> History:
    parts, (errors, losses) = ("train", *["test"] * task.has_test_rows, "validation"), curves
    scores = map(data.scores, errors)
    losses = losses * data.target_scaler.scale[0] ** LOSSES[data.architecture.loss].degree
    return History(task, dict(zip(parts, scores, strict=False)), dict(zip(parts, losses, strict=False)), kept)


def _why_kept(task: Task, kept: Checkpoint, callbacks: Callbacks, history: History) -> list[str]:
    watched = "validation" if "validation" in history.losses else "test"
    reason = {
        MONITORED: "the monitor's choice",
        LOWEST_LOSS: f"with the lowest loss on the {watched} rows",
        LAST: "the last",
    }[kept.reason]
    losses = ", ".join(f"{part} {show_number(at[kept.epoch - 1], 4)}" for part, at in history.losses.items())
    notes = [f"Kept epoch {kept.epoch:,} of {history.epochs:,}, {reason}. Its loss: {losses}."]
    if task.has_test_rows and np.isfinite(gap := history.mean_gap):
        notes.append(f"The mean gap between the training and the test score was {task.metric.show(gap)}.")
    if callbacks.monitor and kept.reason != MONITORED:
        minimum, within = map(task.metric.show, (callbacks.monitor.minimum, callbacks.monitor.gap))
        notes.append(f"No epoch had a training score above {minimum} and within {within} of the test score.")
    if kept.reason == MONITORED or (kept.reason == LOWEST_LOSS and watched == "test"):
        notes.append("The test rows helped to pick that epoch, so expect a worse score on new rows.")
    return notes
