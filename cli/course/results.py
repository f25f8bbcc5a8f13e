"""A course's standings, marks and site."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..options import (
    Charset,
    Delimiter,
    Force,
    HeaderLine,
    Json,
    SheetName,
    table_hints,
)
from ..output import Refusal, say, say_json, table
from ..ranking import (
    NAMES_SHOW_MARKS,
    Final,
    GradebookColumn,
    GradebookFile,
    RealNames,
    check_column,
    say_results,
)
from .arguments import WHO, Folder, SetTask, opened


def standings(folder: Folder, task: SetTask, final: Final = False, as_json: Json = False) -> None:
    """Print a task's ranks, marks and flags, under real names."""
    from ...leaderboard.course.admin.results import course_results

    with opened(folder) as course:
        say_results(course_results(course, task, final=final), None, as_json)


def marks(
    folder: Folder,
    task: SetTask,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the marks and the feedback.")],
    gradebook: GradebookFile = None,
    column: GradebookColumn = None,
    final: Final = False,
    charset: Charset = None,
    delimiter: Delimiter = None,
    sheet: SheetName = None,
    header_line: HeaderLine = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a task's marks, feedback and filled gradebook, as netgolf rank does."""
    from ...leaderboard.course.admin.results import course_results

    check_column(column, gradebook)
    with opened(folder) as course:
        hints = table_hints(charset, delimiter, sheet=sheet, header_line=header_line)
        results = course_results(course, task, final=final, gradebook=gradebook, column=column, hints=hints)
        say_results(results, results.write(out, replace=force, key=course.store.pseudonym_key), as_json)


def all_marks(
    folder: Folder,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Also write the table here.")] = None,
    final: Final = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Print one table of every student's marks, with a column for each task that has opened."""
    from dataclasses import asdict

    from ...common.atomic_write import writing
    from ...leaderboard.course.admin.results import all_marks
    from ...leaderboard.export.public_folder import check_not_public
    from ...leaderboard.export.tables import as_csv
    from ...leaderboard.marks import show_mark

    with opened(folder) as course:
        students, notices = all_marks(course, final=final)
    header = "student", "id", *(students[0].marks if students else ()), "total", "notes"
    rows = [
        [one.student, one.id, *map(show_mark, [*one.marks.values(), one.total]), "; ".join(one.notes)]
        for one in students
    ]
    if out:
        check_not_public(out.parent)
        with writing(out, replace=force) as draft:
            draft.write_bytes(as_csv(header, rows).encode())
    if as_json:
        say_json({"students": [asdict(one) | {"total": one.total} for one in students]})
    else:
        say(*table(rows, header))
    say(*notices, aside=True)


def override(
    folder: Folder,
    task: SetTask,
    who: Annotated[str, Argument(metavar="STUDENT", help=f"{WHO} With --team, a team's name too.")],
    mark: Annotated[float | None, Option(metavar="N", help="No late penalty is taken off it.")] = None,
    reason: Annotated[str, Option(metavar="TEXT", help="It is in their feedback.", show_default=False)] = "",
    team: Annotated[bool, Option("--team", help="For the whole team.")] = False,
    undo: Annotated[bool, Option("--undo", help="Go back to the mark that was earned.")] = False,
) -> None:
    """Set a student's or a team's mark by hand. No rank changes, and nobody else's mark."""
    from ...leaderboard.course.admin.by_hand import override_mark, whose_mark
    from ...leaderboard.marks import Override, show_mark
    from ...leaderboard.names import cleaned

    if {mark is not None, bool(reason := cleaned(reason))} != {not undo}:
        raise Refusal("give either --mark N and --reason TEXT, or --undo")
    with opened(folder) as course:
        whose = whose_mark(course, course.assignment(task).name, who, team=team)
        if mark is not None:
            override_mark(course, task, Override(whose.id, round(mark, 2), reason))
        elif not course.store.remove_override(task, whose.id):
            raise Refusal(f"{whose.name} has no mark set by hand for {task}: a team's is undone with --team")
    now = "no longer set by hand" if undo else f"now {show_mark(mark)}"
    say(f"The mark of {whose.name} for {task} is {now}.")


def publish(
    folder: Folder,
    out: Annotated[Path, Option(metavar="SITE", help="Where to write it.")],
    names: RealNames = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the leaderboards as a static site. Private scores are on it only for released tasks."""
    from ...leaderboard.course.admin.results import publish

    with opened(folder) as course:
        edited, site = publish(course, out, real_names=names, replace=force), out / "index.html"
    if edited:
        say(f"Files in {out} that you had made or changed are now in {edited}.", aside=True)
    if names:
        say(NAMES_SHOW_MARKS, aside=True)
    if as_json:
        return say_json({"site": str(site)})
    say(f"Wrote {site.absolute().as_uri()}")
