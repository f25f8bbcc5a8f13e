"""Making one list of a download's students and a gradebook's, in which everyone stands exactly once."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from ..tasks.text import plain
from .archives import UnusableInput
from .entries import Student, names_listed
from .gradebooks import Gradebook

Who = TypeVar("Who", bound=Hashable)
MOST_WORDS = 8
"""In a name whose last name may come first."""


class _Index(Generic[Who]):
    """Finds whom a name, login or address stands for: as it is spelt, or failing that, more loosely."""

    def __init__(self, known: Iterable[tuple[str, Who]]) -> None:
        self._exact: dict[str, set[Who]] = defaultdict(set)
        self._loose: dict[str, set[Who]] = defaultdict(set)
        for text, who in known:
            for spelt in {text, text.partition("@")[0]} - {""}:
                self._exact[plain(spelt)].add(who)
        for spelt, whose in self._exact.items():
            for spelling in _spellings(spelt):
                self._loose[spelling] |= whose

    def find(self, text: str) -> set[Who]:
        loosely = (who for spelling in _spellings(text) for who in self._loose.get(spelling, ()))
        return self._exact.get(plain(text)) or set(loosely)


def class_list(students: set[Student], book: Gradebook | None) -> dict[Student, Student]:
    """Who each student is, with their rows, under a name and an id that nobody else has.

    The gradebook's absentees are added. A file named by hand goes to the student whom it names.
    """
    found, doubtful = _rows(book, students) if book else ({}, {})
    same = _named_again(students, found, doubtful, book)
    claims = Counter(row for student, rows in found.items() if student not in same for row in rows)
    named = {}
    for student in students - same.keys():
        rows = tuple(row for row in found.get(student, ()) if claims[row] == 1)
        # Canvas's file names have only a squashed form of the name.
        name = book.students[rows[0]].name if book and rows and student.system == "Canvas" else student.name
        named[student] = replace(student, name=name, rows=rows)
    if book:
        absent = {
            row: one for row, one in book.students.items() if not claims[row] and row not in book.unreal
        }
        named |= {one: replace(one, rows=(row,)) for row, one in absent.items()}
    named = _told_apart(named, book)
    return named | {student: named[other] for student, other in same.items()}


def _rows(
    book: Gradebook, students: Collection[Student]
) -> tuple[dict[Student, list[int]], dict[Student, set[int]]]:
    """Each student's rows, and for those whose name several rows have, these rows."""
    by_id = {(one.system, one.id): row for row, one in book.students.items()}
    systems = {system for system, _ in by_id}
    outsiders = [one for one in students if one.system not in systems]
    cells = [(cell, row) for row in book.students for cell in book.sheet.rows[row][: book.about]]
    names = [(one.name, row) for row, one in book.students.items()]
    index = _Index([*cells, *names] if outsiders else ())
    teams: dict[str, list[int]] = defaultdict(list)
    for row, cell in book.teams:
        teams[_squashed(cell)].append(row)

    def with_id(one: Student) -> set[int]:
        """A bare number may be another student's in another numbering, so part of the name must agree too."""
        is_sure = not one.id.isdecimal() or one.id == one.name
        return {
            row for row in index.find(one.id) if is_sure or _shares_a_word(book.students[row].name, one.name)
        }

    by_login = {one: with_id(one) for student in outsiders for one in student.members or [student]}
    # A row that has one person's login or address is no namesake's.
    owned = {row for one, rows in by_login.items() if one.id != one.name for row in rows}
    found, doubtful = {}, {}
    for student in students:
        if student.system in systems:
            found[student] = _by_id(book, student, by_id.get((student.system, student.id)), teams)
            continue
        fitting = [by_login[one] or index.find(one.name) - owned for one in student.members or [student]]
        found[student] = [min(rows) for rows in fitting if len(rows) == 1]
        if len(fitting[0]) > 1:
            doubtful[student] = fitting[0]
    return found, doubtful


def _by_id(book: Gradebook, student: Student, row: int | None, teams: dict[str, list[int]]) -> list[int]:
    """An id alone proves nothing: Moodle counts teams, and each assignment's participants, separately."""
    name = _squashed(student.name)
    team = teams.get(name, []) if name else []
    if row is None:
        return team
    listed_as = book.students[row].name
    if _spellings(listed_as) & _spellings(student.name):
        return [row]
    if student.system == "Canvas":  # its ids are for life, and outlast a change of one name
        agree = _shares_a_word(listed_as, student.name)
    else:  # the name may follow a team's. In blind marking it is the word before the identifier's number
        hidden = book.sheet.rows[row][0].strip().removesuffix(student.id)
        agree = any(name.endswith(ending) for ending in _spellings(listed_as) | _spellings(hidden))
    return team or ([row] if agree or book.blind or student.name == student.id else [])


def _named_again(
    students: set[Student],
    found: dict[Student, list[int]],
    doubtful: dict[Student, set[int]],
    book: Gradebook | None,
) -> dict[Student, Student]:
    """For each file or folder that was named by hand after someone who is there already, that student."""
    by_hand = sorted(one for one in students if not one.system and one.id == one.name)
    others = sorted(students - set(by_hand))
    holders = {row: one for one in others for row in found.get(one, ())}
    downloaded = set(holders)
    people = ((one, person) for one in others if by_hand for person in (one, *one.members))
    index = _Index((text, one) for one, person in people for text in (person.id, person.name))
    same: dict[Student, Student] = {}
    for student in by_hand:
        if rows := found.get(student):
            fitting = {holders.setdefault(rows[0], student)}
        elif book and downloaded & doubtful.get(student, set()):
            fitting = {book.students[row] for row in doubtful[student]}
        else:
            fitting = index.find(student.name)
        if len(fitting) > 1:
            choices = names_listed(f"{one.name} ({one.id})" for one in sorted(fitting))
            raise UnusableInput(
                f"the files of {student.name!r}, which were added by hand, could belong to any of {choices}: "
                f"name them by the student's id, such as {min(fitting).id}.h5"
            )
        if fitting - {student}:
            same[student] = min(fitting)
    return same


def _told_apart(named: dict[Student, Student], book: Gradebook | None) -> dict[Student, Student]:
    """Where two share an id, as a team and a participant can, it stays with whom the gradebook gives it."""
    ids, names = Counter(one.id for one in named.values()), Counter(one.name for one in named.values())

    def distinct(one: Student) -> Student:
        listed_as = [book.students[row] for row in one.rows] if book else []
        return replace(
            one,
            id=one.id if ids[one.id] == 1 or listed_as == [one] else f"{one.id} ({one.name})",
            name=one.name if names[one.name] == 1 else f"{one.name} ({one.id})",
        )

    return {key: distinct(one) for key, one in named.items()}


def _shares_a_word(listed_as: str, name: str) -> bool:
    return any(word in _squashed(name) for word in _words(listed_as))


def _words(text: str) -> list[str]:
    """Without accents, which people leave out of file names."""
    letters = (c for c in unicodedata.normalize("NFKD", plain(text)) if not "\u0300" <= c <= "\u036f")
    return re.findall(r"[^\W_]+", "".join(letters))


def _squashed(text: str) -> str:
    return "".join(_words(text))


def _spellings(text: str) -> set[str]:
    """Those of "Muñoz, José", jose_munoz and muñozjosé meet."""
    words = _words(text)
    return {"".join(words[turn:] + words[:turn]) for turn in range(min(len(words), MOST_WORDS))}
