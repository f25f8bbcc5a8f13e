"""How a recipe spends its work: on which rows, on how many restarts, and for how long."""

import math
from dataclasses import replace
from typing import Any

from ...engine import Settings
from ...tasks import Task
from ..recipe import Qualifier
from ..trials.resources import TrialResources

ROW_WORK = 20
"""The activations and the loss cost about as much as so many weights."""
MIN_STEPS = 800
ROWS_SEEN_FOR_A_WEIGHT = 1600
"""If sixteen restarts can't each see so many, one restart with all the work does better."""
ROWS_FOR_A_WEIGHT, MIN_ROWS = 200, 4096
ALONE_SPEEDUP, ALONE_ROW_WORK = 11, 25
MIN_EPOCHS, EPOCHS_A_GENERATION, MAX_EPOCHS_ALONE = 8, 4, 150
MIN_FINAL_EPOCHS, FINAL_RATE, FINAL_BATCH = 4, 0.25, 256


def small_schedule(
    task: Task, usual: Settings, params: dict[str, Any], size: int, work: float, most_work: float
) -> Settings:
    """`usual` with its batches and epochs filled in, for a network of `size` parameters."""
    rows, rows_seen, most_rows_seen = (
        len(task.rows["train"]),
        work / (size + ROW_WORK),
        most_work / (size + ROW_WORK),
    )
    rows_seen = min(max(rows_seen, min(20 * rows, 16 * MIN_STEPS)), most_rows_seen)
    # Large batches are quicker by the row, but a short trial needs its steps more.
    batch_size = 16 * math.ceil(min(256, rows / params["steps_an_epoch"], rows_seen / 2 / MIN_STEPS) / 16)
    epochs = max(1, min(task.limits.epochs, round(rows_seen / rows)))
    generations = max(
        1, min(epochs, round(epochs * math.ceil(rows / batch_size) / params["steps_a_generation"]))
    )
    return replace(
        usual, epochs=epochs - epochs % generations, batch_size=batch_size, generation=epochs // generations
    )


def large_schedule(
    resources: TrialResources, usual: Settings, params: dict[str, Any], size: int, work: float
) -> tuple[Settings, Qualifier | None]:
    """The same for a large table, with a qualifier if the work is too little for many epochs of all rows."""
    task, usual = resources.task, replace(usual, batch_size=16 * round(params["batch_size"] / 16))
    rows, most_epochs = len(task.rows["train"]), task.limits.epochs
    rows_seen, rows_seen_alone = work / (size + ROW_WORK), work / (size / ALONE_SPEEDUP + ALONE_ROW_WORK)
    is_alone = rows_seen < ROWS_SEEN_FOR_A_WEIGHT * size or most_epochs < 4 * EPOCHS_A_GENERATION
    if is_alone:
        rows_seen, some = rows_seen_alone, rows_seen_alone / MIN_EPOCHS
    else:
        some = resources.design_effect * max(ROWS_FOR_A_WEIGHT * size, 16 * math.sqrt(rows_seen))
    some = round(max(MIN_ROWS, min(some, rows_seen / MIN_EPOCHS)))

    def spread(over: int, most: int) -> Settings:
        epochs = min(most, max(MIN_EPOCHS, round(rows_seen / over)))
        if is_alone:
            return replace(usual, epochs=min(epochs, MAX_EPOCHS_ALONE))
        wanted = round(epochs * over / usual.batch_size / params["steps_a_generation"])
        generations = max(2, min(epochs // EPOCHS_A_GENERATION, wanted))
        return replace(usual, epochs=epochs - epochs % generations, generation=epochs // generations)

    if 2 * some > rows or most_epochs < 2 * MIN_EPOCHS:
        return spread(rows, most_epochs), None
    epochs = min(most_epochs // 2, MAX_EPOCHS_ALONE, max(MIN_FINAL_EPOCHS, round(rows_seen_alone / rows)))
    final = replace(
        usual, epochs=epochs, batch_size=FINAL_BATCH, learning_rate=FINAL_RATE * usual.learning_rate
    )
    return final, Qualifier(some, spread(some, most_epochs - epochs))
