"""netgolf gradescope"""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Force, Json, TaskName
from .output import say, say_json


def gradescope(
    task_name: TaskName,
    out: Annotated[Path, Option(metavar="ZIP", help="Where to write it.")] = Path("autograder.zip"),
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build an autograder to upload to Gradescope."""
    from ..leaderboard.gradescope.bundle import write_autograder
    from ..tasks import load_task
    from .saving import check_destination

    task = load_task(task_name)
    check_destination(out, force, (".zip",))
    write_autograder(task, out, replace=force)
    points, private = task.definition.marks.best, len(task.rows["private"])
    if as_json:
        return say_json(
            {"task": task.name, "out": str(out), "points": points, "private_rows_left_out": private}
        )
    say(
        f"Wrote {out} ({out.stat().st_size / 2**20:.1f} MiB). Upload it to a programming assignment with "
        f"{points:g} autograder points and its leaderboard enabled.",
        *([f"The {private:,} private rows are not in it."] if private else []),
        "Its scores are provisional: for marks by rank, export the submissions and run netgolf rank on them.",
    )
