"""A small table: trials are short and largely luck, so each breeds sixteen restarts on all rows."""

import math
from dataclasses import replace

import numpy as np

from ...engine import LANES, Settings
from ...tasks import Encoder
from ...tasks.preprocessing import Scaling
from ..scaling import InputScaler, fit_targets
from .base import ROW_WORK, Params, Profile, Rows, Scaled, Schedule

CLASS_RATES, VALUE_RATES = (0.14, 0.8), (0.01, 0.3)
FIRST_WORK, MAX_WORK = 8e3, 1.5e5
"""For each row."""
WARM_UP = 20
"""So many first trials are shorter: an easy threshold needs no more."""
MIN_STEPS = 800


class SmallTable(Profile):
    openings = (0, math.inf), (3, math.inf), (12, math.inf)
    opening_activation, opening_taper = "tanh", 2.5
    ceiling_growth, work_per_second, trials_queued = 1.02, 2e7, 2
    column_scale, ranking_trust = 0.55, 0
    eliminates_columns = takes_short_steps = is_slow_to_judge = False

    def scaled(self, encoder: Encoder, scaling: Scaling, rows: Rows, has_bias: bool) -> Scaled:
        """By just these rows."""
        inputs, fitted = self.task.fit_scaler(encoder, scaling, rows)
        scaler = InputScaler.of(fitted, has_bias)
        return scaler(inputs), scaler, fit_targets(self.task, self.targets[rows])

    def setting_ranges(self) -> dict[str, tuple[float, float]]:
        is_classification, private = self.task.metric.is_classification, self.task.has_private_rows
        return {
            "steps_an_epoch": (4, 16),
            "steps_a_generation": (300, 1500),
            "learning_rate": CLASS_RATES if is_classification else VALUE_RATES,
            "weight_decay": (1e-3, 2e-2) if private else (3e-4, 4e-3),
            # Giving up on rows wins a few training rows, and costs about as many new ones.
            "give_up": (0.8, 0.98) if self.task.metric.takes == "classes" and not private else (0, 0),
        }

    def opening_settings(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.asarray(0.9 * low + 0.1 * high)

    def work(self, ceiling: int, effort: float, share: float, asked: int, max_work: float) -> float:
        rows = max(len(self.targets), 250)
        work = min(FIRST_WORK * effort * min(rows, 700), MAX_WORK * rows) * share
        return min(work * min(1, asked / WARM_UP), max_work)

    def schedule(self, usual: Settings, params: Params, size: int, work: float, max_work: float) -> Schedule:
        """A large network gets up to `max_work` if it would have too few steps to learn."""
        rows, cost = len(self.targets), size + ROW_WORK
        rows_seen = min(max(work / cost, min(20 * rows, 16 * MIN_STEPS)), max_work / cost)
        # Large batches are quicker by the row, but a short trial needs its steps more.
        batch_size = 16 * math.ceil(min(256, rows / params["steps_an_epoch"], rows_seen / 2 / MIN_STEPS) / 16)
        epochs = max(1, min(self.task.limits.epochs, round(rows_seen / rows)))
        steps = epochs * math.ceil(rows / batch_size)
        generations = max(1, min(epochs, round(steps / params["steps_a_generation"])))
        usual = (
            replace(usual, final_rate=0.08, initial_scale=1.6)
            if self.task.metric.is_classification
            else usual
        )
        each = epochs // generations
        return replace(usual, epochs=each * generations, batch_size=batch_size, generation=each), None

    def restarts(self, settings: Settings) -> range:
        return range(LANES)
