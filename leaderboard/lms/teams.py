"""Putting a download's students into a roster's teams."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...common.text import plain
from ..entries import Student, as_team, names_listed
from ..errors import UnusableInput
from ..names import shares_a_word, squashed
from .gradebooks import Gradebook
from .roster import Member
from .student_matching import NameIndex


def in_teams(
    students: Mapping[Student, Student], roster: Sequence[Member], book: Gradebook | None
) -> tuple[dict[Student, Student], list[str]]:
    """`class_list`'s result with each member's team in their place, and notices for the instructor.

    A file or folder may also bear the team's name. The roster's absentees are added.
    """
    finder, found, team_of, strangers = _Finder(roster, book), dict[Member, Student](), {}, []
    for student in sorted(set(students.values())):
        people = _people(student, book)
        members = [finder.member(person) for person in people]
        found |= {
            member: one
            for member, one in zip(members, people, strict=True)
            if member and (one.rows or member not in found)
        }
        teams = {member.team for member in members if member} or finder.teams_called(student)
        if len(teams) > 1:
            raise UnusableInput(
                f"the files of {student.name!r} could belong to any of these teams of the roster: "
                f"{names_listed(sorted(team or 'none' for team in teams))}. Correct the roster"
            )
        if not teams:
            strangers.append(student.name)
        team_of[student] = min(teams, default="")
    listed, taken = defaultdict(list), {one.id for one in team_of}
    absent = {}
    for member in roster:
        if member.team:
            person = found.get(member)
            listed[member.team].append(person if person and person.rows else member.student)
        elif not book and member not in found and member.id not in taken:
            absent[member.student] = member.student
    for student, team in team_of.items():
        if team:  # whom the roster forgot, but the course system has in the group
            people = _people(student, book)
            listed[team] += [one for one in people if len(people) > 1 and not finder.member(one)]
    whole = {name: as_team(name, people) for name, people in listed.items()}
    placed = {key: whole.get(team_of[one], one) for key, one in students.items()}
    notice = f"Not found in the roster, so in no team ({len(strangers):,}): {names_listed(strangers)}"
    return absent | {team: team for team in whole.values()} | placed, [notice] if strangers else []


def _people(student: Student, book: Gradebook | None) -> Sequence[Student]:
    """Several, for a group of the course system's own."""
    if book and len(student.rows) >= max(len(student.members), 1):
        return [replace(book.students[row], rows=(row,)) for row in student.rows]
    return student.members or [student]


class _Finder:
    def __init__(self, roster: Sequence[Member], book: Gradebook | None) -> None:
        self._book, self._teams = book, {one.team: squashed(one.team) for one in roster if one.team}
        self._ids = NameIndex((text, one) for one in roster for text in (one.id, *one.other_ids))
        self._names = NameIndex((one.name, one) for one in roster)

    def member(self, person: Student) -> Member | None:
        """By address or login, then by number, then by name."""
        book = self._book
        cells = book.sheet.rows[person.rows[0]][: book.about] if book and person.rows else []
        ids = [text for text in (person.id, *map(str.strip, cells)) if text]
        by_login = {one for text in ids if not text.isdecimal() for one in self._ids.find(text)}
        by_number = {
            one
            for text in ids
            if text.isdecimal()
            for one in self._ids.find(text)
            # It may be another's in another numbering. A Canvas group's file has no member's name.
            if shares_a_word(one.name, person.name)
            or text in (one.name, person.name)
            or (person.system == "Canvas" and not person.rows and not self._names.find(person.name))
        }
        by_name = self._names.find(person.name)
        if not person.system and person.id.isdecimal() and self.teams_called(person):
            return None  # a folder called 3 is team 3's
        fitting = by_login or by_number or by_name
        fitting = (fitting & by_name) or fitting
        if len(fitting) > 1 and any(one.team for one in fitting):
            raise UnusableInput(
                f"{person.name!r} may be any of {names_listed(sorted(one.id for one in fitting))} in the "
                f"roster: give it a column ID, in which that student has {person.id}"
            )
        return min(fitting, key=lambda one: one.id, default=None)

    def teams_called(self, student: Student) -> set[str]:
        own = student.name.removesuffix(f" ({student.id})")  # which `class_list` adds to tell namesakes apart
        exact = {team for team in self._teams if plain(team) == plain(own)}
        name = squashed(own)
        return exact or {team for team, short in self._teams.items() if name and short == name}
