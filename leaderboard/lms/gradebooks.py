"""Filling in the instructor's own export from Canvas or Moodle, and changing nothing else in it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...common.text import as_cell, did_you_mean, listed, plain
from ...tasks import Task, UnreadableTable
from ...tasks.tables.editable import Sheet, read_sheet
from ...tasks.tables.options import TableHints
from ..entries import Student, names_listed
from ..errors import UnusableInput
from ..marks import show_mark
from ..names import CONTROLS, cleaned
from ..standings import Standing

HEADINGS = ("Student", "ID", "SIS User ID", "Section", "Identifier", "Full name", "Grade", "Maximum Grade")
ASSIGNMENT = re.compile(r"(.*) \(\d+\)", re.DOTALL)
"""The heading of one in Canvas."""
PARTICIPANT = re.compile(r"\D+?(\d+)")
"""Moodle's identifier: a word in the site's language, and the id."""
AMOUNT = re.compile(
    r"(?P<whole>\d+|\d{1,3}(?:[.,\u066c'\u2019\s]\d{3})+)(?:(?P<point>[.,\u066b])(?P<decimals>\d+))?"
)
"""A lone point or comma is a decimal one, since Moodle shows up to five decimals and groups no digits."""
STATUS = re.compile(r"stat\w*|estado|état")
"""That column's heading in many languages."""
MAX_REPLACED = 50
SECOND_UPLOAD = (
    "Moodle skips any grade that has changed since this worksheet was downloaded, as by an earlier upload. "
    "To upload again, tick 'Allow updating records that have been modified more recently in Moodle than in "
    "the spreadsheet', or start from a new worksheet."
)


@dataclass(frozen=True, eq=False)
class Gradebook:
    system: str
    sheet: Sheet
    students: dict[int, Student]
    """By their rows in the sheet."""
    about: int
    """How many of the first columns say who a student is."""
    column: int
    """For the marks."""
    heading: str
    """Of that column."""
    maximum: str | None
    """What the column is out of, as the sheet writes it."""
    is_new: bool = False
    """Whether the sheet doesn't have the column yet."""
    points_row: int | None = None
    """Where such a column's maximum goes."""
    unreal: frozenset[int] = frozenset()
    """The row of Canvas's Test Student."""
    blind: bool = False
    """Whether it hides the names."""
    team_columns: Sequence[int] = ()
    """Those that may name Moodle's teams."""
    handed_in: dict[int, str] = field(default_factory=dict)
    """Moodle's time of each row's submission."""
    statuses: dict[int, str] = field(default_factory=dict)
    """Moodle's status of each row's submission, if it is in English."""

    def cell(self, row: int) -> str:
        """What the marks' column holds so far."""
        return "".join(self.sheet.rows[row][self.column : self.column + 1]).strip()

    def is_excused(self, row: int) -> bool:
        return self.cell(row).upper() == "EX"


def read_gradebook(
    path: Path, task: Task, column: str | None = None, hints: TableHints | None = None
) -> Gradebook:
    """Raises UnusableInput unless it is clear whose each row is and where the marks go."""
    try:
        sheet = read_sheet(path, HEADINGS, hints)
    except UnreadableTable as error:
        raise UnusableInput(str(error)) from None
    heading = [unicodedata.normalize("NFKC", cell).strip() for cell in sheet.rows[sheet.header]]
    rows = {
        number: [cell.strip() for cell in row] + [""] * (len(heading) - len(row))
        for number, row in enumerate(sheet.rows)
        if number > sheet.header
    }
    participants = {number: one[1] for number, row in rows.items() if (one := PARTICIPANT.fullmatch(row[0]))}
    try:
        if 2 * len(participants) > len(rows) and sheet.column("Student", "LastName") != 0:
            return _moodle(sheet, heading, rows, participants, column)
        if (ids := sheet.column("ID")) and (book := _canvas(sheet, heading, rows, ids, task, column)):
            return book
        raise ValueError(
            "it is neither Canvas's gradebook export, with a column ID, nor Moodle's grading worksheet, "
            "whose rows begin like 'Participant 123'. For another system, use marks.csv"
        )
    except ValueError as error:
        raise UnusableInput(f"{path}: {error}") from None


def filled(book: Gradebook, task: Task, standings: Sequence[Standing]) -> bytes:
    """The export as CSV, with each mark scaled to its column's maximum. Without a mark, a cell is left."""
    cells = {}
    if book.is_new:
        cells = dict.fromkeys(range(book.sheet.header, len(book.sheet.rows)), "")
        cells[book.sheet.header] = as_cell(book.heading)
        if book.points_row is not None:
            cells[book.points_row] = show_mark(task.definition.marks.best)
    cells |= {row: mark for row, mark in _marks(book, task, standings).items() if not book.is_excused(row)}
    # Both systems match rows by id, so a name may lose its control characters.
    names = {
        (row, place): as_cell(cleaned(cell))
        for row in book.students
        for place, cell in enumerate(book.sheet.rows[row][: book.about])
        if CONTROLS.search(cell)
    }
    return book.sheet.edited(names | {(row, book.column): text for row, text in cells.items()})


def filling_notices(book: Gradebook, task: Task, standings: Sequence[Standing]) -> list[str]:
    """What `filled` does, in words."""
    marks = dict(sorted(_marks(book, task, standings).items()))
    excused = [book.students[row].name for row in marks if book.is_excused(row)]
    replaced = [
        f"{book.students[row].name}: {old} by {mark}"
        for row, mark in marks.items()
        if (old := book.cell(row)) and not book.is_excused(row) and _amount(old) != _amount(mark)
    ]
    maximum = book.maximum or show_mark(task.definition.marks.best)
    notices = [
        f"Marks in the gradebook ({len(marks) - len(excused):,}): in the {'new ' * book.is_new}column "
        f"{book.heading!r}, out of {maximum}.",
        f"Left as excused ({len(excused):,}): {names_listed(excused, len(excused))}" if excused else "",
        f"Cells replaced ({len(replaced):,}): {names_listed(replaced, MAX_REPLACED)}" if replaced else "",
        SECOND_UPLOAD if book.system == "Moodle" else "",
    ]
    return list(filter(None, notices))


def _marks(book: Gradebook, task: Task, standings: Sequence[Standing]) -> dict[int, str]:
    """By row, as the sheet writes numbers: to two decimals, or as many as the maximum has."""
    best = task.definition.marks.best
    written = AMOUNT.fullmatch(book.maximum or "")
    point, decimals = (written["point"], written["decimals"]) if written and written["point"] else (".", "")
    maximum = _amount(book.maximum or "") or best

    def shown(mark: float) -> str:
        scaled = f"{min(mark * (maximum / best), maximum):.{max(len(decimals), 2)}f}"
        return scaled.rstrip("0").removesuffix(".").replace(".", point)

    return {
        row: shown(standing.mark)
        for whole in standings
        for standing in (whole.for_each_member() if whole.student.team else [whole])
        if standing.mark is not None
        for row in standing.student.rows
    }


def is_test_student(name: str, cells: Sequence[str]) -> bool:
    """Canvas lists one. In any language its login is a hash, but an export may leave logins out."""
    return _words(name) == ("student", "test") or any(re.fullmatch("[0-9a-f]{40}", cell) for cell in cells)


def _canvas(
    sheet: Sheet, heading: list[str], rows: dict[int, list[str]], ids: int, task: Task, column: str | None
) -> Gradebook | None:
    named = sheet.column("Student")
    names = range(ids) if named is None else [named]  # the last and the first name may have a column each
    students = {
        number: Student(whose, cleaned(", ".join(row[place] for place in names)) or whose, "Canvas")
        for number, row in rows.items()
        if (whose := row[ids].removesuffix(".0")).isdecimal()
    }
    if not students:
        return None
    first = min(students)
    points = next((number for number, row in rows.items() if number < first and row[names[0]]), None)
    titles = {place: found[1] for place, cell in enumerate(heading) if (found := ASSIGNMENT.fullmatch(cell))}
    about = min(titles, default=len(heading))
    wanted = {_words(name) for name in ([column] if column else [task.name, task.definition.title]) if name}
    places = [
        place
        for place in range(ids + 1, len(heading))
        if wanted & {_words(heading[place]), _words(titles.get(place, heading[place]))}
    ]
    unreal = frozenset(row for row, one in students.items() if is_test_student(one.name, rows[row][:about]))
    if not places and not titles:
        return Gradebook(
            "Canvas", sheet, students, about, len(heading), column or task.name, None, True, points, unreal
        )
    if len(places) != 1:
        choices = [heading[place] for place in places or titles]
        problem = (
            f"it has no column {column!r}{did_you_mean(column, choices)}"
            if column and not places
            else "it isn't clear which assignment takes the marks"
        )
        raise ValueError(f"{problem}: give --column with one of {listed(choices)}")
    maximum = None if points is None else rows[points][places[0]]
    if maximum is not None and not _amount(maximum):
        raise ValueError(f"{heading[places[0]]!r} is out of {maximum!r}: give it points, and export it again")
    _check_decimals(heading[places[0]], maximum or "", ".,")
    return Gradebook("Canvas", sheet, students, about, places[0], heading[places[0]], maximum, unreal=unreal)


def _moodle(
    sheet: Sheet,
    heading: list[str],
    rows: dict[int, list[str]],
    participants: dict[int, str],
    column: str | None,
) -> Gradebook:
    """Headings are translated, and settings add columns, so those that matter are known by what they hold.

    The order is: identifier, [name, identity fields], status, [dates], [group], [marker], grade, maximum,
    [workflow state], whether the grade can be changed, time of submission, and more.
    """
    columns = list(zip(*(rows[row] for row in participants), strict=False))
    grades = [
        place
        for place in range(1, len(columns) - 1)
        if len(amounts := set(map(_amount, columns[place + 1]))) == 1 and amounts.pop()
    ]
    likely = [place for place in grades if all(not cell or AMOUNT.fullmatch(cell) for cell in columns[place])]
    place = sheet.column(column or "Grade") or (None if column else max(likely or grades, default=None))
    if place is None:
        raise ValueError(
            f"it has no column {column or 'Grade'!r}: give --column with one of {listed(heading)}"
        )
    if place not in grades:
        raise ValueError(
            f"{heading[place]!r} is not followed by one maximum for all: grade the assignment by points, "
            "and download its worksheet again"
        )
    maximum, is_english = columns[place + 1][0], bool(sheet.column("Maximum Grade"))
    _check_decimals(heading[place], maximum, "," if is_english else "")
    blind = place < 3 or _is_status(heading[1], columns[1])
    named = 0 if blind else 1
    group, status = (sheet.column(name) if is_english else None for name in ("Group", "Status"))
    time = next((cells for cells in columns[place + 2 :] if any(map(_has_digits, cells))), ())
    return Gradebook(
        "Moodle",
        sheet,
        {row: Student(own, cleaned(rows[row][named]), "Moodle") for row, own in participants.items()},
        place,
        place,
        heading[place],
        maximum,
        blind=blind,
        team_columns=[group] if group else range(place - 1, 1, -1),
        handed_in={row: cell for row, cell in zip(participants, time, strict=False) if _has_digits(cell)},
        statuses={row: rows[row][status] for row in participants} if status else {},
    )


def _is_status(heading: str, cells: Sequence[str]) -> bool:
    """As against a name. Each begins with one of a few phrases, as in "Submitted - 2 days late"."""
    phrases = {cell.partition(" - ")[0] for cell in cells}
    return bool(STATUS.fullmatch(plain(heading))) or (len(cells) > 2 and 2 * len(phrases) <= len(cells))


def _has_digits(cell: str) -> bool:
    return any(map(str.isdecimal, cell))


def _amount(cell: str) -> float | None:
    if not (found := AMOUNT.fullmatch(cell)):
        return None
    return float(f"{''.join(filter(str.isdecimal, found['whole']))}.{found['decimals'] or 0}")


def _check_decimals(heading: str, maximum: str, grouping: str) -> None:
    """`grouping` has the signs by which a spreadsheet may have set off thousands when it saved the export."""
    if re.fullmatch(r"[1-9]\D\d{3}", maximum) and maximum[1] in grouping:
        raise ValueError(
            f"{heading!r} is out of {maximum!r}, which may or may not be in thousands: write it as "
            f"{maximum[0]}{maximum[2:]} or as {float(maximum.replace(',', '.')):.4f}"
        )


def _words(text: str) -> tuple[str, ...]:
    """The same for "Heart Disease" and heart-disease."""
    return tuple(sorted(re.findall(r"[^\W_]+", plain(text)))) or (text,)
