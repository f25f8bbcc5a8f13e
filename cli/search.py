"""netgolf search"""

import atexit
import gc
import logging
import time
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from .interrupts import Interrupts
from .options import Force, Jobs, Json, Out, Seconds, Seed, TaskName, check_budget
from .output import EXIT_STATUS, say, say_json, table

# Kept back from --time: for starting and ending the process and writing the model, and for the plots.
SECONDS_AROUND, SECONDS_FOR_REPORT = 0.5, 0.5
SHARE_FOR_A_TRIAL = 0.02


def search(
    task_name: TaskName,
    out: Out,
    seconds: Seconds = None,
    trials: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Run until there are this many trials instead. Unbroken, that repeats exactly.",
        ),
    ] = None,
    size: Annotated[
        int | None, Option(min=1, metavar="N", help="Look for the best score within this size instead.")
    ] = None,
    front: Annotated[
        Path | None, Option(metavar="DIR", help="Write the best network of each size here too.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    study: Annotated[
        Path | None, Option(metavar="DIR", help="Keep every trial here, and carry on from it.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Dask cluster.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="PAGE.html", help="Write a page with plots too.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Search for the smallest network that passes, or the best by the task's own contest.

    Ctrl-C writes the best so far.
    """
    from dataclasses import replace

    from ..submissions.sandbox.pool import start_readers
    from ..tasks import load_task

    check_budget(seconds, trials)
    task = given = load_task(task_name)
    task.baseline()
    if not given.has_test_rows:
        task = given.with_validation_rows()
        held = len(task.rows["test"])
        say(f"The test rows are hidden, so {held:,} training rows are held out in their place.", aside=True)
    started = time.monotonic()
    start_readers()

    from ..common.text import listed
    from ..nas.tuning.driver import DEFAULT_SECONDS, seconds_to_grade
    from ..submissions import grade
    from ..submissions.grading.text import grade_text
    from .progress import load_trainer, watch_search
    from .saving import check_destination, check_front, free_name, save, save_front

    check_destination(out, force)
    if front:
        check_front(front, out, force)
    if report:
        check_destination(report, force, (".html",))
        import_module("..reports.search", __package__)  # now, so that its time is measured and not guessed
    atexit.register(gc.freeze)  # or Python's exit spends half a second on collecting Numba's objects
    started += load_trainer(stepwise=True)
    if trials is None:
        seconds = seconds or DEFAULT_SECONDS
        grading = seconds_to_grade(task)
        kept_back = time.monotonic() - started + SECONDS_AROUND + grading
        if report:  # it trains the winner again, and reads the rows about as often as two grades
            kept_back += SECONDS_FOR_REPORT + 2 * grading + SHARE_FOR_A_TRIAL * seconds
        seconds = max(seconds / 2, seconds - kept_back)
    if scheduler:
        logging.getLogger("distributed").disabled = logging.getLogger("distributed.client").disabled = True
        say(f"Joining the cluster at {scheduler}.", aside=True)
    with Interrupts() as interrupts:
        with interrupts.allowing_one():
            result = watch_search(
                task,
                seconds=seconds,
                trials=trials,
                size=size,
                seed=seed,
                jobs=jobs,
                study=study,
                scheduler=scheduler,
            )
        path = save(result.network, out, force)
        result, files = replace(result, grade=grade(task, path)), {}
        if front:
            files = save_front(
                dict(zip(result.front_points, result.front_networks(), strict=True)), front, out, force
            )
        if report:
            try:
                with interrupts.allowing_one():
                    result.write_report(report := free_name(report, force), replace=force, model_file=path)
            except KeyboardInterrupt:
                report = None
    graded = result.grade if task is given else grade(given, path)
    if result.grade.verdict != "pass":
        remedy = "a larger --size or a longer search" if size else "a longer search"
        say(f"No network passed. The nearest miss is in {path}; {remedy} may find one.", aside=as_json)
    if as_json:
        found = result.to_json()
        for point, file in zip(found["front"], files.values(), strict=False):
            point["file"] = str(file)
        say_json(found | graded.to_json() | {"file": str(path), "report": report and str(report)})
    else:
        say(*grade_text(graded, str(path)).splitlines())
        winner = result.winner_point
        costs = [
            [f"{point[0]:,}", task.metric.show_as_threshold(point[1]), "winner" * (point == winner)]
            for point in sorted({*result.front_points, winner})
        ]
        say("", *table(costs, (task.contest.unit, "passes a threshold of", "")), "", *result.summary())
        if files:
            say(f"The networks on the front are in {front}: {listed(file.name for file in files.values())}.")
        if report:
            say(f"The report is in {report}.")
    raise Exit(EXIT_STATUS[graded.verdict])
