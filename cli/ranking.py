"""netgolf rank"""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import Charset, Delimiter, Force, HeaderLine, Json, SheetName, TaskName, table_hints
from .output import Refusal, say, say_json

if TYPE_CHECKING:
    from ..leaderboard import Results

TIMES = ["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"]
GradebookFile = Annotated[
    Path | None, Option(metavar="EXPORT.csv", help="A Canvas or Moodle export. A copy is filled in.")
]
GradebookColumn = Annotated[
    str | None, Option(metavar="NAME", help="The gradebook's column for the marks, if that is not clear.")
]
Final = Annotated[bool, Option("--final", help="Bring in the private rows.")]
RealNames = Annotated[bool, Option("--names", help="Show real names on the site, not pseudonyms.")]
NAMES_SHOW_MARKS = (
    "A named site doesn't say how marks are given. Students who learn that elsewhere, as from the task "
    "file, can work out a classmate's mark from the rank."
)


def rank(
    task_name: TaskName,
    source: Annotated[
        Path,
        Argument(
            metavar="FOLDER_OR_ZIP",
            help="A file or a folder for each student, or a download from Canvas, Moodle, Blackboard or "
            "Gradescope.",
        ),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write the public site, the marks and the feedback.")
    ] = None,
    gradebook: GradebookFile = None,
    column: GradebookColumn = None,
    roster: Annotated[
        Path | None, Option(metavar="ROSTER.csv", help="A table whose team column says who works together.")
    ] = None,
    deadline: Annotated[
        datetime | None,
        Option(formats=TIMES, metavar="'YYYY-MM-DD HH:MM'", help="Later attempts are late. Not for Canvas."),
    ] = None,
    final: Final = False,
    names: RealNames = False,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Grade a class's submissions, rank those that pass, and give marks."""
    from ..submissions.sandbox.pool import READERS, start_readers

    # The files under way already fill the cores, and BLAS's idle threads would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    start_readers(READERS)
    from ..common.progress import progress_bar
    from ..leaderboard import rank
    from ..leaderboard.export.folder import check_folder
    from ..tasks import load_task

    task = load_task(task_name)
    if gradebook and not out:
        raise Refusal("--gradebook needs --out DIR, where the filled copy is written")
    check_column(column, gradebook)
    if out and out.resolve() == source.resolve():
        raise Refusal(f"{out} holds the submissions: give --out a folder of its own")
    if out:
        check_folder(out, force)
    results = rank(
        task,
        source,
        final=final,
        gradebook=gradebook,
        column=column,
        roster=roster,
        hints=table_hints(charset, delimiter, sheet=sheet, header_line=header_line),
        deadline=deadline,
        verbose=True,
    )
    with progress_bar(True) as show:
        show(1, "writing")
        site = out and results.write(out, real_names=names, replace=force)
    say_results(results, site, as_json)
    if site and names:
        say(NAMES_SHOW_MARKS, aside=True)


def check_column(column: str | None, gradebook: Path | None) -> None:
    if column and not gradebook:
        raise Refusal("--column names a column of the gradebook: add --gradebook EXPORT.csv")


def say_results(results: "Results", site: Path | None, as_json: bool) -> None:
    from ..leaderboard import standings_table
    from ..leaderboard.edited import EDITED

    if as_json:
        say_json(results.to_json() | {"site": site and str(site)})
    else:
        say(*standings_table(results.task, results.standings).splitlines())
    say("", *results.notices(), aside=True)
    if site:
        if (edited := site.parents[1] / EDITED).is_dir():
            say(f"Files that you had changed are kept in {edited}.", aside=True)
        say(f"Marks and feedback are in {site.parents[1]}. Publish only {site.parent}:", aside=True)
        say(f"  {site.absolute().as_uri()}", aside=True)
