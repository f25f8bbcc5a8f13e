"""Making one list of a download's students and a gradebook's, in which everyone stands exactly once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from ...common.text import plain
from ..entries import Student, names_listed
from ..errors import UnusableInput
from ..names import cleaned, is_same_name, shares_a_word, spellings, squashed
from .gradebooks import Gradebook

Who = TypeVar("Who", bound=Hashable)


class NameIndex(Generic[Who]):
    """Finds whom a name, login or address stands for: as it is spelt, or failing that, more loosely."""

    def __init__(self, known: Iterable[tuple[str, Who]]) -> None:
        self._exact: dict[str, set[Who]] = defaultdict(set)
        self._loose: dict[str, set[Who]] = defaultdict(set)
        for text, who in known:
            for spelt in {text, text.partition("@")[0]} - {""}:
                self._exact[plain(spelt)].add(who)
        for spelt, whose in self._exact.items():
            for spelling in spellings(spelt):
                self._loose[spelling] |= whose

    def find(self, text: str) -> set[Who]:
        loosely = (who for spelling in spellings(text) for who in self._loose.get(spelling, ()))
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
    named = _told_apart({key: _cleaned(one) for key, one in named.items()}, book)
    return named | {student: named[other] for student, other in same.items()}


def group_notices(students: Mapping[Student, Student]) -> list[str]:
    """For `class_list`'s result. Neither Canvas's download nor its gradebook says who is in a group."""
    groups = sorted(
        f"{cleaned(one.name)} ({own.name})"
        for one, own in students.items()
        if one.system == "Canvas"
        and own.rows
        and not own.team
        and one.name not in (own.name, one.id)
        and not is_same_name(one.name, own.name.removesuffix(f" ({own.id})"))
    )
    notice = (
        f"Handed in under a name that is no student's, as Canvas does for a group ({len(groups):,}): "
        f"{'; '.join(groups)}. Only that member is marked. The rest of each group still need marks, though "
        "they are listed as having handed in no model: give a --roster with a team column."
    )
    return [notice] if groups else []


def _cleaned(student: Student) -> Student:
    return replace(student, id=cleaned(student.id), name=cleaned(student.name))


def _rows(
    book: Gradebook, students: Collection[Student]
) -> tuple[dict[Student, list[int]], dict[Student, set[int]]]:
    """Each student's rows, and for those whose name several rows have, these rows."""
    insiders = [one for one in students if one.system == book.system]
    outsiders = [one for one in students if one.system != book.system]
    cells = [(cell, row) for row in book.students for cell in book.sheet.rows[row][: book.about]]
    names = [(one.name, row) for row, one in book.students.items()]
    index = NameIndex([*cells, *names] if outsiders else ())

    def with_id(one: Student) -> set[int]:
        """A bare number may be another student's in another numbering, so part of the name must agree too."""
        is_sure = not one.id.isdecimal() or one.id == one.name
        return {
            row for row in index.find(one.id) if is_sure or shares_a_word(book.students[row].name, one.name)
        }

    by_login = {one: with_id(one) for student in outsiders for one in student.members or [student]}
    # A row that has one person's login or address is no namesake's.
    owned = {row for one, rows in by_login.items() if one.id != one.name for row in rows}
    found, doubtful = _by_id(book, insiders), {}
    for student in outsiders:
        fitting = [by_login[one] or index.find(one.name) - owned for one in student.members or [student]]
        found[student] = [min(rows) for rows in fitting if len(rows) == 1]
        if len(fitting[0]) > 1:
            doubtful[student] = fitting[0]
    return found, doubtful


def _teams(book: Gradebook, students: list[Student]) -> dict[Student, list[int]]:
    """The rows of those that are Moodle teams, by the one column that names most of them."""

    def named_in(place: int) -> dict[Student, list[int]]:
        rows: dict[str, list[int]] = defaultdict(list)
        for row in book.students:
            rows["".join(book.sheet.rows[row][place : place + 1])].append(row)
        index = NameIndex((cell, cell) for cell in rows)
        return {one: rows[min(cells)] for one in students if len(cells := index.find(one.name)) == 1}

    return max(map(named_in, book.team_columns), key=len, default={})


def _by_id(book: Gradebook, students: list[Student]) -> dict[Student, list[int]]:
    """For those of the gradebook's own system. Where the name is not the row's, the id may mislead."""
    by_id = {one.id: row for row, one in book.students.items()}
    rows = {one: by_id[one.id] for one in students if one.id in by_id}
    sure = {one for one, row in rows.items() if is_same_name(book.students[row].name, one.name)}
    names = NameIndex((one.name, row) for row, one in book.students.items())
    teams = _teams(book, [one for one in students if one not in sure])

    def agrees(one: Student, row: int) -> bool:
        if one.system == "Canvas":  # its ids are for life, and a group's file has the id of a member
            return not names.find(one.name)
        # Moodle counts teams, and each assignment's participants, separately. The name may follow a team's,
        # and in blind marking it is the word before the identifier's number.
        hidden = book.sheet.rows[row][0].strip().removesuffix(one.id)
        endings = spellings(book.students[row].name) | spellings(hidden)
        is_hidden = book.blind or one.name == one.id
        return not teams and (is_hidden or squashed(one.name).endswith(tuple(endings)))

    return {one: [row] for one, row in rows.items() if one in sure or agrees(one, row)} | teams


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
    index = NameIndex((text, one) for one, person in people for text in (person.id, person.name))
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
