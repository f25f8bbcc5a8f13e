"""A large table: trials are long and leave little to luck, so weak ones are pruned, and memory is spared."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...engine import LANES, Settings
from ...tasks import Encoder, Scaler, Task
from ...tasks.preprocessing import Scaling
from ...tasks.tables.limits import CELLS_IN_CACHE
from ..inputs import Input, inputs_of
from ..recipe import Qualifier
from ..scaling import InputScaler, fit_targets
from .base import ROW_WORK, Params, Profile, Rows, Scaled, Schedule

CLASS_RATES, VALUE_RATES = (0.01, 0.4), (0.005, 0.1)
COLUMNS_AT_ONCE = 16
"""They fill one cache line of a row."""
UNIT, MIN_UNIT, ROWS_FOR_A_UNIT = 0.04, 0.002, 60_000
"""A near miss: a share of the threshold's lead over the baseline, or of the baseline. Rows shrink it."""
WORK_FOR_A_WEIGHT, MIN_WORK, MAX_WORK = 1200, 5e6, 1.2e8
"""A trial's first work for each weight and root of the rows, and its bounds in all."""
ROWS_SEEN_FOR_A_WEIGHT = 1600
"""If sixteen restarts can't each see so many, one restart with all the work does better."""
ROWS_FOR_A_WEIGHT, MIN_ROWS = 200, 4096
SINGLE_SPEEDUP, SINGLE_ROW_WORK = 11, 25
MIN_EPOCHS, EPOCHS_A_GENERATION, MAX_SINGLE_EPOCHS = 8, 4, 150
MIN_FINAL_EPOCHS, FINAL_RATE, FINAL_BATCH = 4, 0.25, 256


class LargeTable(Profile):
    openings = (0, 128), (16, 128), (3, 6), (8, 16), (8, 48), (32, 32)
    opening_activation, opening_taper = "leaky_relu", 1
    ceiling_growth, work_per_second, trials_queued = 1.04, 3e7, 1
    column_scale, ranking_trust = 0.3, 2
    eliminates_columns = takes_short_steps = is_slow_to_judge = True

    def __init__(self, task: Task, cache_bytes: int) -> None:
        """Up to `cache_bytes` of scaled columns are kept for reuse."""
        super().__init__(task)
        self._column = lru_cache(cache_bytes // (4 * len(self.targets)))(self._scale_column)
        self._target_scaler = fit_targets(task, self.targets)
        allowed, trivial = map(task.metric.to_error, (task.threshold, task.baseline("train")))
        unit = max(UNIT * min(allowed, abs(trivial - allowed)), MIN_UNIT * trivial) or 1
        self.error_unit = unit * min(1, (ROWS_FOR_A_UNIT / len(self.targets)) ** 0.5)

    def scaled(self, encoder: Encoder, scaling: Scaling, rows: Rows, has_bias: bool) -> Scaled:
        """By all training rows, an input at a time, so that no float64 copy of the table is ever made."""
        wanted, scalers = inputs_of(encoder), []
        inputs = np.empty((len(self.targets[rows]), len(wanted)), np.float32)
        for start in range(0, len(wanted), COLUMNS_AT_ONCE):
            scaled = [self._column(one, scaling) for one in wanted[start : start + COLUMNS_AT_ONCE]]
            inputs[:, start : start + len(scaled)] = np.stack([values[rows] for values, _ in scaled]).T
            scalers += [scaler for _, scaler in scaled]
        scaler = InputScaler.of(fitted := Scaler.joined(scalers), has_bias)
        for block in () if has_bias else np.array_split(inputs, inputs.size // CELLS_IN_CACHE + 1):
            block[...] = scaler.centred(block + fitted.offset / fitted.scale)
        return inputs, scaler, self._target_scaler

    def _scale_column(self, one: Input, scaling: Scaling) -> tuple[np.ndarray, Scaler]:
        encoder = self.task.encoder(self.task.form([one.column]))
        if one.category is not None:
            encoder = replace(encoder, encoding="onehot", orders=((one.category,),))
        inputs, scaler = self.task.fit_scaler(encoder, scaling)
        return scaler(inputs)[:, 0].astype(np.float32), scaler

    def setting_ranges(self) -> dict[str, tuple[float, float]]:
        return {
            "batch_size": (48, 256),
            "steps_a_generation": (400, 3000),
            "learning_rate": CLASS_RATES if self.task.metric.is_classification else VALUE_RATES,
            "weight_decay": (0.03 / len(self.targets), 3 / len(self.targets)),
            "give_up": (0.3, 0.98) if self.task.metric.takes == "classes" else (0, 0),
        }

    def opening_settings(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.asarray(low**0.6 * high**0.4)

    def work(self, ceiling: int, effort: float, share: float, asked: int, max_work: float) -> float:
        first = min(max(WORK_FOR_A_WEIGHT * ceiling * math.sqrt(len(self.targets)), MIN_WORK), MAX_WORK)
        return min(first * effort, max_work) * share

    def schedule(self, usual: Settings, params: Params, size: int, work: float, max_work: float) -> Schedule:
        """With a qualifier, if the work is too little for many epochs of all rows."""
        usual = replace(usual, batch_size=16 * round(params["batch_size"] / 16))
        rows, max_epochs = len(self.targets), self.task.limits.epochs
        rows_seen, seen_singly = work / (size + ROW_WORK), work / (size / SINGLE_SPEEDUP + SINGLE_ROW_WORK)
        is_single = rows_seen < ROWS_SEEN_FOR_A_WEIGHT * size or max_epochs < 4 * EPOCHS_A_GENERATION
        if is_single:
            rows_seen, some = seen_singly, seen_singly / MIN_EPOCHS
        else:
            some = self.design_effect * max(ROWS_FOR_A_WEIGHT * size, 16 * math.sqrt(rows_seen))
        some = round(max(MIN_ROWS, min(some, rows_seen / MIN_EPOCHS)))

        def spread(over: int, most: int) -> Settings:
            epochs = min(most, max(MIN_EPOCHS, round(rows_seen / over)))
            if is_single:
                return replace(usual, epochs=min(epochs, MAX_SINGLE_EPOCHS))
            wanted = round(epochs * over / usual.batch_size / params["steps_a_generation"])
            generations = max(2, min(epochs // EPOCHS_A_GENERATION, wanted))
            return replace(usual, epochs=epochs - epochs % generations, generation=epochs // generations)

        if 2 * some > rows or max_epochs < 2 * MIN_EPOCHS:
            return spread(rows, max_epochs), None
        epochs = min(max_epochs // 2, MAX_SINGLE_EPOCHS, max(MIN_FINAL_EPOCHS, round(seen_singly / rows)))
        rate = FINAL_RATE * usual.learning_rate
        final = replace(usual, epochs=epochs, batch_size=FINAL_BATCH, learning_rate=rate)
        return final, Qualifier(some, spread(some, max_epochs - epochs))

    def restarts(self, settings: Settings) -> range:
        """Sixteen pay only if they are bred."""
        return range(LANES if settings.is_bred else 1)
