"""Filling in the instructor's own export from Canvas or Moodle, and changing nothing else in it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..tasks import Task, UnreadableTable
from ..tasks.errors import did_you_mean, listed
from ..tasks.hints import TableHints
from ..tasks.sheets import Sheet, read_sheet
from ..tasks.text import as_cell, plain
from .archives import UnusableInput
from .entries import Student
from .marks import show_mark
from .standings import Standing

HEADINGS = ("Student", "ID", "SIS User ID", "Section", "Identifier", "Full name", "Grade", "Maximum Grade")
ASSIGNMENT = re.compile(r"(.*) \(\d+\)", re.DOTALL)
"""The heading of one in Canvas."""
PARTICIPANT = re.compile(r"\D+?(\d+)")
"""Moodle's identifier: a word in the site's language, and the id."""


@dataclass(frozen=True, eq=False)
class Gradebook:
    sheet: Sheet
    students: dict[int, Student]
    """By their rows in the sheet."""
    about: int
    """How many of the first columns say who a student is."""
    column: int
    """For the marks."""
    maximum: str | None
    """What the column is out of, as the sheet writes it."""
    new_heading: str | None = None
    """Of the column, if the sheet doesn't have it yet."""
    points_row: int | None = None
    """Where such a column's maximum goes."""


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


def match(book: Gradebook, students: Collection[Student]) -> dict[Student, list[int]]:
    """The row of each student who surely has one, or the rows of a Moodle team.

    A student from the gradebook's own system goes by id, and any other by a name, login or address that
    only one row has.
    """
    by_id, by_cell = defaultdict(list), defaultdict(set)
    for row, student in book.students.items():
        by_id[student.system, student.id].append(row)
        for cell in (student.name, *book.sheet.rows[row][: book.about]):
            for spelt in {cell, cell.partition("@")[0]}:
                by_cell[_words(spelt)].add(row)
    systems = {system for system, _ in by_id}
    with_id = {one: by_cell.get(_words(one.id), set()) for one in students if one.system not in systems}
    spoken_for = {row for rows in with_id.values() if len(rows) == 1 for row in rows}
    found = {}
    for student in students:
        own, named = by_id.get((student.system, student.id), []), by_cell.get(_words(student.name), set())
        if student in with_id:
            rows = with_id[student] or (set() if named <= spoken_for else named)  # that may be a namesake's
            own = list(rows) if len(rows) == 1 else []
        elif student.system == "Moodle" and not any(
            _words(book.students[row].name) == _words(student.name) for row in named
        ):
            own = sorted(named) or own  # a team's name stands in its members' rows, and its id is not theirs
        found[student] = own
    claims = Counter(row for rows in found.values() for row in rows)
    return {one: rows for one, rows in found.items() if rows and all(claims[row] == 1 for row in rows)}


def filled(book: Gradebook, task: Task, standings: Sequence[Standing]) -> bytes:
    """The export as CSV, with each mark scaled to its column's maximum. Without a mark, a cell is left."""
    sheet, best = book.sheet, task.definition.marks.best
    cells = {}
    if book.new_heading:
        cells = {(row, book.column): "" for row in range(sheet.header, len(sheet.rows))}
        cells[sheet.header, book.column] = as_cell(book.new_heading)
        if book.points_row is not None:
            cells[book.points_row, book.column] = show_mark(best)
    scale = (_amount(book.maximum or "") or best) / best
    point = "," if re.search(r",\d\d?$", book.maximum or "") else "."
    rows = match(book, [standing.student for standing in standings])
    for standing in standings:
        if standing.mark is not None:
            mark = show_mark(standing.mark * scale).replace(".", point)
            cells |= {(row, book.column): mark for row in rows.get(standing.student, ())}
    return sheet.edited(cells)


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
    if not places and not column and len(titles) == 1 and not any(rows[row][about] for row in students):
        places = [about]
    if not places and not titles:
        return Gradebook(sheet, students, about, len(heading), None, column or task.name, points)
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
    return Gradebook(sheet, students, about, places[0], maximum)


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
    named = {
        number: Student(participant, row[1] if _has_names(heading, place) else row[0], "Moodle")
        for number, (participant, row) in students.items()
    }
    return Gradebook(sheet, named, place, place, rows[min(students)][place + 1])


def _has_names(heading: list[str], grade: int) -> bool:
    """With blind marking, only the status stands between the identifier and the grade."""
    return grade > 2 and plain(heading[1]) != "status"


def _amount(cell: str) -> float | None:
    """Both systems write a maximum with two decimals or none, so three digits after a comma are thousands."""
    found = re.fullmatch(r"(\d{1,3}(?:[., ]\d{3})*|\d+)(?:[.,](\d\d?))?", cell)
    return float(f"{re.sub('[., ]', '', found[1])}.{found[2] or 0}") if found else None


def _words(text: str) -> tuple[str, ...]:
    """The same for "Doe, Jane" and jane_doe."""
    return tuple(sorted(re.findall(r"[^\W_]+", plain(text)))) or (text,)
