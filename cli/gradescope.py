"""netgolf gradescope"""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Force, Json, TaskName
from .output import say, say_json


def gradescope(
    task_name: TaskName,
    out: Annotated[Path, Option(metavar="ZIP", help="Where to write it.")] = Path("autograder.zip"),
    daily_quota: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Models a day. Default: 20 if the test rows are hidden. 0: any."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build an autograder to upload to Gradescope."""
    from ..leaderboard.gradescope.bundle import write_autograder
    from ..leaderboard.gradescope.quota import quota_for
    from ..tasks import load_task
    from .saving import check_destination

    task = load_task(task_name)
    check_destination(out, force, (".zip",))
    write_autograder(task, out, daily_quota=daily_quota, replace=force)
    points, private = task.definition.marks.best, len(task.rows["private"])
    quota = quota_for(task, daily_quota)
    if as_json:
        return say_json(
            {"task": task.name, "out": str(out), "points": points, "private_rows_left_out": private}
        )
    say(
        f"Wrote {out} ({out.stat().st_size / 2**20:.1f} MiB). Upload it to a programming assignment with "
        f"{points:g} autograder points and its leaderboard enabled.",
        *([f"The {private:,} private rows are not in it."] if private else []),
        *(["It holds the hidden test rows, so keep it from students."] * task.definition.split.hide_test),
        *([f"A student gets the test scores of {quota:,} models in any 24 hours."] if quota else []),
        "Its scores are provisional: for final marks, export the submissions and run netgolf rank on them.",
    )
