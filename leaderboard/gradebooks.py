"""Filling in the instructor's own export from Canvas or Moodle, and changing nothing else in it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..tasks import Task, UnreadableTable
from ..tasks.errors import did_you_mean, listed
from ..tasks.hints import TableHints
from ..tasks.sheets import Sheet, read_sheet
from ..tasks.text import as_cell, plain
from .archives import UnusableInput
from .entries import Student, names_listed
from .marks import show_mark
from .standings import Standing

HEADINGS = ("Student", "ID", "SIS User ID", "Section", "Identifier", "Full name", "Grade", "Maximum Grade")
ASSIGNMENT = re.compile(r"(.*) \(\d+\)", re.DOTALL)
"""The heading of one in Canvas."""
PARTICIPANT = re.compile(r"\D+?(\d+)")
"""Moodle's identifier: a word in the site's language, and the id."""
MOST_REPLACED = 50


@dataclass(frozen=True, eq=False)
class Gradebook:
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
    teams: Sequence[tuple[int, str]] = ()
    """Each cell that may name a Moodle team, with its row."""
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
    try:
        if (ids := sheet.column("ID")) and (book := _canvas(sheet, heading, rows, ids, task, column)):
            return book
        return _moodle(sheet, heading, rows, column)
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
    return book.sheet.edited({(row, book.column): text for row, text in cells.items()})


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
    return [
        f"Marks in the gradebook ({len(marks) - len(excused):,}): in the {'new ' * book.is_new}column "
        f"{book.heading!r}, out of {maximum}.",
        *([f"Left as excused ({len(excused):,}): {names_listed(excused, len(excused))}"] if excused else []),
        *(
            [f"Cells replaced ({len(replaced):,}): {names_listed(replaced, MOST_REPLACED)}"]
            if replaced
            else []
        ),
    ]


def _marks(book: Gradebook, task: Task, standings: Sequence[Standing]) -> dict[int, str]:
    """By row, as the sheet writes numbers."""
    best = task.definition.marks.best
    scale = (_amount(book.maximum or "") or best) / best
    point = "," if re.search(r",\d\d?$", book.maximum or "") else "."
    return {
        row: show_mark(standing.mark * scale).replace(".", point)
        for standing in standings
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
        number: Student(whose, ", ".join(row[place] for place in names) or whose, "Canvas")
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
            sheet, students, about, len(heading), column or task.name, None, True, points, unreal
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
    return Gradebook(sheet, students, about, places[0], heading[places[0]], maximum, unreal=unreal)


def _moodle(sheet: Sheet, heading: list[str], rows: dict[int, list[str]], column: str | None) -> Gradebook:
    found = {number: PARTICIPANT.fullmatch(row[0]) for number, row in rows.items()}
    students = {number: (one[1], rows[number]) for number, one in found.items() if one}
    if 2 * len(students) <= len(rows):
        raise ValueError(
            "it is neither Canvas's gradebook export, with a column ID, nor Moodle's grading worksheet, "
            "whose rows begin like 'Participant 123'. For another system, use marks.csv"
        )
    # Headings are translated, but the maximum follows the grade, and is the last to be one number all down.
    constant = [
        place - 1
        for place in range(2, len(heading))
        if len(cells := {row[place] for _, row in students.values()}) == 1 and _amount(cells.pop())
    ]
    place = sheet.column(column or "Grade") or (constant[-1] if constant and not column else None)
    if place is None:
        raise ValueError(
            f"it has no column {column or 'Grade'!r}: give --column with one of {listed(heading)}"
        )
    if place not in constant:
        raise ValueError(
            f"{heading[place]!r} is not followed by one maximum for all: grade the assignment by points, "
            "and download its worksheet again"
        )
    blind = not _has_names(heading, place)
    named = {
        number: Student(participant, row[0] if blind else row[1], "Moodle")
        for number, (participant, row) in students.items()
    }
    # The time follows the maximum and whether the grade can be changed.
    time = sheet.column("Last modified (submission)") or place + 3
    status = sheet.column("Status") if sheet.column("Maximum Grade") else None
    return Gradebook(
        sheet,
        named,
        place,
        place,
        heading[place],
        rows[min(students)][place + 1],
        blind=blind,
        teams=[(row, cell) for row in named for cell in rows[row][2:place]],
        handed_in={row: cell for row in named for cell in rows[row][time : time + 1] if cell.strip("-")},
        statuses={row: rows[row][status] for row in named} if status else {},
    )


def _has_names(heading: list[str], grade: int) -> bool:
    """With blind marking, only the status stands between the identifier and the grade."""
    return grade > 2 and plain(heading[1]) != "status"


def _amount(cell: str) -> float | None:
    """Both systems write a maximum with two decimals or none, so three digits after a comma are thousands."""
    found = re.fullmatch(r"(\d{1,3}(?:[., ]\d{3})*|\d+)(?:[.,](\d\d?))?", cell)
    return float(f"{re.sub('[., ]', '', found[1])}.{found[2] or 0}") if found else None


def _words(text: str) -> tuple[str, ...]:
    """The same for "Heart Disease" and heart-disease."""
    return tuple(sorted(re.findall(r"[^\W_]+", plain(text)))) or (text,)
