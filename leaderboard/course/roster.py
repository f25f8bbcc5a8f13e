"""Who is in a course, from a course system's export or a table of names and addresses."""

from dataclasses import dataclass
from pathlib import Path

from ...tasks import TableHints, UnreadableTable
from ...tasks.errors import listed
from ...tasks.sheets import read_sheet
from ...tasks.text import plain
from ..archives import UnusableInput
from ..entries import Student

HEADINGS = {
    "name": ("name", "full name", "student", "student name"),
    "first": ("first name", "firstname", "first_name", "given name"),
    "last": ("last name", "lastname", "last_name", "surname", "family name"),
    "email": ("email", "email address", "e-mail", "e-mail address", "email_address", "mail"),
    "login": ("SIS Login ID", "login id", "username", "user name", "login"),
    "number": ("ID", "student id", "SID", "ID number", "OrgDefinedId", "identifier"),
}


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    """An address, or else a login or a number. A gradebook's rows are matched by it."""
    name: str
    email: str = ""

    @property
    def student(self) -> Student:
        return Student(self.id, self.name)


def read_roster(path: str | Path, hints: TableHints | None = None) -> list[Member]:
    """Raises UnusableInput unless every student in it can be told from the others."""
    try:
        sheet = read_sheet(Path(path), [name for names in HEADINGS.values() for name in names], hints)
    except UnreadableTable as error:
        raise UnusableInput(str(error)) from None
    places = {key: place for key, names in HEADINGS.items() if (place := sheet.column(*names)) is not None}
    if not (places.keys() & {"name", "first", "last"} and places.keys() & {"email", "login", "number"}):
        raise UnusableInput(
            f"{path} needs a column headed name and one headed email, username or ID, "
            f"but its headings are {listed(sheet.rows[max(sheet.header, 0)])}: rename them"
        )
    header, members = sheet.rows[sheet.header], dict[str, Member]()
    for line, row in zip(sheet.lines[sheet.header + 1 :], sheet.rows[sheet.header + 1 :], strict=True):
        cells = dict.fromkeys(HEADINGS, "") | {
            key: " ".join(row[place].split()) for key, place in places.items() if place < len(row)
        }
        whose = cells["email"] or cells["login"] or cells["number"].removesuffix(".0")
        name = cells["name"] or f"{cells['first']} {cells['last']}".strip()
        if row == header or not (whose or (name and plain(name) != "points possible")):
            continue  # Canvas has rows about the assignments under its header
        if not whose or (cells["email"] and "@" not in whose):
            raise UnusableInput(
                f"{path}, line {line}: {name!r} has no address or id{whose and f', only {whose!r}'}: fill it "
                "in or remove the row. A name with a comma in it needs quotes"
            )
        member = Member(whose, name or whose, cells["email"])
        if plain((first := members.setdefault(plain(whose), member)).name) != plain(member.name):
            raise UnusableInput(
                f"{path}, line {line}: {first.name!r} and {name!r} both have {whose}: correct one of them"
            )
    if not members:
        raise UnusableInput(f"{path} lists no student under its header")
    return list(members.values())
