"""Who is in a course, from a course system's export or a table of names and addresses."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...common.text import listed, plain
from ...tasks import TableHints, UnreadableTable
from ...tasks.tables.editable import Sheet, read_sheet
from ..entries import Student
from ..errors import UnusableInput
from ..names import cleaned, team_key
from .gradebooks import ASSIGNMENT, is_test_student

HEADINGS = {
    "name": ("name", "full name", "student", "student name"),
    "first": ("first name", "firstname", "first_name", "given name", "Vorname"),
    "last": ("last name", "lastname", "last_name", "surname", "family name", "Nachname"),
    "email": ("email", "email address", "e-mail", "e-mail address", "email_address", "mail"),
    "login": ("SIS Login ID", "login id", "username", "user name", "login", "login_id"),
    "number": ("ID", "student id", "SID", "ID number", "OrgDefinedId", "identifier", "canvas_user_id"),
    "team": ("team", "team name", "team_name", "group_name"),
}
NAMES, IDS = {"name", "first", "last"}, {"email", "login", "number"}
NO_TEAM = {"", "-", "\u2013", "\u2014", "?", "n/a", "#n/a", "na", "none", "no team", "solo", "alone", "tbd"}
"""Or all of whom that is said would share their work and their mark."""


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """An address, or else a login or a number. A gradebook's rows are matched by it."""
    name: str
    email: str = ""
    team: str = ""
    """As a roster gives it. In a course it may differ from task to task: see `Course.entrants`."""
    other_ids: tuple[str, ...] = field(default=(), compare=False)
    """A roster's login and number, by which a download may know them."""

    @property
    def student(self) -> Student:
        return Student(self.id, self.name)


def read_roster(
    path: str | Path,
    hints: TableHints | None = None,
    enrolled: Sequence[Member] = (),
    *,
    for_teams: bool = False,
) -> list[Member]:
    """Raises UnusableInput unless every student in it can be told from the others and the `enrolled`.

    `for_teams`, it needs a team column, and beside that either names or ids will do.
    """
    try:
        sheet = read_sheet(Path(path), [name for names in HEADINGS.values() for name in names], hints)
    except UnreadableTable as error:
        raise UnusableInput(str(error)) from None
    header = sheet.rows[max(sheet.header, 0)]
    rows = {
        line: [cleaned(cell) for cell in row] + [""] * (len(header) - len(row))
        for line, row in zip(sheet.lines[sheet.header + 1 :], sheet.rows[sheet.header + 1 :], strict=True)
        if row != header
    }
    places = _places(sheet, list(rows.values()))
    if for_teams and not ("team" in places and places.keys() & (NAMES | IDS)):
        raise UnusableInput(
            f"{path} needs a column headed team and one headed name, email, username or ID, "
            f"but its headings are {listed(header)}: rename them, or add a row of headings"
        )
    if not (for_teams or (places.keys() & NAMES and places.keys() & IDS)):
        raise UnusableInput(
            f"{path} needs a column headed name and one headed email, username or ID, "
            f"but its headings are {listed(header)}: rename them, or add a row of headings"
        )
    members, teams = dict[str, Member](), dict[str, str]()
    for line, row in rows.items():
        cells = dict.fromkeys(HEADINGS, "") | {key: row[place] for key, place in places.items()}
        ids = tuple(filter(None, [cells["email"], cells["login"], cells["number"].removesuffix(".0")]))
        name, team = _name(cells), re.sub(r"^(\d+)\.0$", r"\1", cells["team"])
        whose = ids[0] if ids else "" if places.keys() & IDS else name
        # Under its header, Canvas has rows about the assignments, in the instructor's language.
        about_assignments = plain(name) == "points possible" or (
            not members and "number" in places and any(map(ASSIGNMENT.fullmatch, header))
        )
        if (not whose and (about_assignments or not name)) or is_test_student(name, row):
            continue
        if not whose or (cells["email"] and "@" not in whose):
            raise UnusableInput(
                f"{path}, line {line}: {name!r} has no address or id{whose and f', only {whose!r}'}: fill it "
                "in or remove the row. A name with a comma in it needs quotes"
            )
        team = "" if plain(team) in NO_TEAM else teams.setdefault(team_key(team), team)
        member = Member(whose, name or whose, cells["email"], team, ids[1:])
        if plain((first := members.setdefault(plain(whose), member)).name) != plain(member.name):
            raise UnusableInput(
                f"{path}, line {line}: {first.name!r} and {name!r} both have {whose}: correct one of them"
            )
        if first.team != team:
            raise UnusableInput(
                f"{path}, line {line}: {member.name!r} is in two teams, {first.team!r} and {team!r}: keep one"
            )
    if not members:
        raise UnusableInput(f"{path} lists no student under its header")
    _check_same_ids(path, members.values(), enrolled)
    return list(members.values())


def _check_same_ids(path: str | Path, members: Iterable[Member], enrolled: Sequence[Member]) -> None:
    """A class that came in by address would come in a second time by login."""

    def kind(member: Member) -> str:
        return "address" if "@" in member.id else "number" if member.id.isdecimal() else "login"

    def words(member: Member) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", plain(member.name)))

    ids, by_name = {plain(one.id) for one in enrolled}, {words(one): one for one in enrolled}
    for member in members:
        other = by_name.get(words(member))
        if other and plain(member.id) not in ids and kind(other) != kind(member):
            raise UnusableInput(
                f"{path} has {member.name!r} as {member.id}, but the course has that name as {other.id}: "
                f"give a roster that goes by {kind(other)}, or add a namesake with --name and --email"
            )


def _places(sheet: Sheet, rows: list[list[str]]) -> dict[str, int]:
    """The columns, by their headings, or in another language by what they hold."""
    places = {key: place for key, names in HEADINGS.items() if (place := sheet.column(*names)) is not None}
    if sheet.header < 0 or any("@" in cell for cell in sheet.rows[sheet.header]):
        return places  # that row may be a student, who would be lost
    columns = list(zip(*rows, strict=False))
    if not places.keys() & {"email", "login"}:
        # A tutor's address would stand in many rows.
        addresses = [
            place
            for place, cells in enumerate(columns)
            if 2 * len({cell for cell in cells if "@" in cell}) > len(cells)
        ]
        if len(addresses) == 1:
            [places["email"]] = addresses
    if not places.keys() & NAMES and (ids := [places[key] for key in ("email", "number") if key in places]):
        # Every system begins with the name in one or two parts, or with "Participant 7" and the whole name.
        worded = [
            place
            for place, cells in enumerate(columns[: max(ids)])
            if _mostly(r"[^\d@]+", cells) and place != places.get("team")
        ]
        if worded:
            places["first"] = first = worded[0]
            if first + 1 in worded and not (first and _mostly(".+ .+", columns[first])):
                places["last"] = first + 1
    return places


def _mostly(pattern: str, cells: Sequence[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells)


def _name(cells: dict[str, str]) -> str:
    """Beside a first name, a column headed Name may hold only the last."""
    first, name = cells["first"], cells["name"]
    if name and (cells["last"] or (plain(first) in plain(name) and " " in name)):
        return name
    return f"{first} {cells['last'] or name}".strip()
