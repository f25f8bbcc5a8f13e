"""netgolf task par"""

import time
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .options import Force, Jobs, Json, Seconds, Seed, TaskName, check_budget
from .output import FAILED, Refusal, say, say_json, table

if TYPE_CHECKING:
    from ..nas import ParResult
    from ..nas.par.result import Graded

SECONDS_AROUND = 1
"""Kept back from --time, for starting and ending the process and writing the files."""


def par(
    task_name: TaskName,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a ready task file and its reference models here.")
    ] = None,
    seconds: Seconds = None,
    trials: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Give each search this many trials instead. That repeats exactly."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find out what to ask of a class: who passes each threshold, and with how small a network."""
    from ..tasks import load_task

    check_budget(seconds, trials)
    task = load_task(task_name)
    task.require_table()
    task.baseline()
    started = time.monotonic()

    from ..nas import NothingTrained, find_par
    from ..nas.par.result import TASK_FILE, check_folder
    from ..nas.tuning.driver import DEFAULT_SECONDS
    from .progress import load_trainer
    from .saving import check_destination

    if out:
        check_folder(task, out, replace=force)
        check_destination(out / TASK_FILE, force, (".toml",))
    started += load_trainer(stepwise=True)
    if trials is None:
        seconds = seconds or DEFAULT_SECONDS
        seconds = max(seconds / 2, seconds - (time.monotonic() - started) - SECONDS_AROUND)
    try:
        result = find_par(task, seconds=seconds, trials=trials, seed=seed, jobs=jobs, verbose=True)
    except NothingTrained as error:
        raise Refusal(str(error), FAILED) from None
    files = list(map(str, result.write(out, replace=force))) if out else []
    if as_json:
        return say_json(result.to_json() | {"files": files})
    say(*_table(result), "", *result.summary(), *(f"Wrote {path}" for path in files))


def _table(result: "ParResult") -> list[str]:
    task, about = result.task, result.task.definition

    def cell(one: "Graded | None") -> str:
        if not one:
            return "none"
        size = f"{one.grade.size(about.size):,}"
        return size if about.rank_by == "size" else f"{task.metric.show(one.grade.test or 0)} with {size}"

    rows = []
    for one in result.thresholds:
        notes = {
            "recommended": one is result.recommended,
            "the task's own": one.threshold == about.threshold,
            "only by luck": one.only_by_luck,
        }
        cells = (
            task.metric.show(Fraction(one.threshold)),
            f"{one.pass_rate:.0%}",
            cell(one.par),
            cell(one.record),
        )
        rows.append([*cells, ", ".join(note for note, holds in notes.items() if holds)])
    best = "smallest" if about.rank_by == "size" else "best-scoring"
    return [
        *table(rows, (task.metric.title, "ordinary runs that pass", "par", "search's record", "")),
        "",
        f"Par is the {best} of the students' recipes that pass from at least half of their random starts.",
        f"Sizes count {task.contest.unit}.",
    ]
