"""Students, their teams and their sign-ins, as the database keeps them."""

import secrets
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from ...common.text import did_you_mean, listed, plain
from ..entries import team_id
from ..errors import UnusableInput
from ..lms.roster import Member
from .database import Database
from .teams import EVERY_TASK, Teams
from .tokens import cookie_hash, new_token, token_hash

SESSION_LENGTH = timedelta(hours=24)
MAX_SESSIONS = 20
"""Of one student. Another sign-in ends the oldest."""
FOLLOW_SENDER = f"""
UPDATE submissions SET entrant = coalesce(
    '{team_id("")}' || (
        SELECT nullif(own.team, '') FROM memberships AS own
        WHERE own.student = submissions.student AND own.task IN (submissions.task, '{EVERY_TASK}')
        ORDER BY own.task DESC LIMIT 1
    ),
    student
) WHERE team = '' AND student IN (SELECT student FROM memberships WHERE student = :student)
"""
"""What a student handed in alone counts for whichever team they are in."""


class Accounts(Database):
    @property
    def pseudonym_key(self) -> str:
        return str(self._value("SELECT pseudonym_key FROM course"))

    @property
    def roster_stamp(self) -> object:
        """Changes when a student is added or changes teams."""
        return self._rows("SELECT (SELECT max(rowid) FROM students), (SELECT max(id) FROM memberships)")

    def teams(self) -> Teams:
        rows = self._rows("SELECT student, task, team FROM memberships")
        return Teams(self.members(), {(student, task): team for student, task, team in rows})

    def set_teams(self, memberships: Mapping[tuple[str, str], str]) -> None:
        """By student and task."""
        with self.writing() as database:
            _set_teams(database, memberships)

    def members(self) -> list[Member]:
        return [Member(*row) for row in self._rows("SELECT id, name, email FROM students")]

    def member(self, who: str) -> Member:
        return find_member(self.members(), who)

    def holder_of_token(self, token: str) -> Member | None:
        return self._member_where("token_hash = ?", token_hash(token))

    def holder_of_cookie(self, cookie: str, now: datetime) -> Member | None:
        condition = "id = (SELECT student FROM sessions WHERE cookie_hash = ? AND expires > ?)"
        return self._member_where(condition, cookie_hash(cookie), now.timestamp())

    def _member_where(self, condition: str, *values: object) -> Member | None:
        rows = self._rows(f"SELECT id, name, email FROM students WHERE {condition}", *values)
        return Member(*rows[0]) if rows else None

    def sign_in(self, member: Member, now: datetime, replaced: str) -> str:
        """Gives the cookie. The one that the browser had before ends."""
        cookie, expires = secrets.token_hex(32), (now + SESSION_LENGTH).timestamp()
        with self.writing() as database:
            database.execute("DELETE FROM sessions WHERE cookie_hash = ?", [cookie_hash(replaced)])
            oldest = "SELECT rowid FROM sessions WHERE student = ? ORDER BY expires DESC LIMIT -1 OFFSET ?"
            database.execute(f"DELETE FROM sessions WHERE rowid IN ({oldest})", [member.id, MAX_SESSIONS - 1])
            database.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", [cookie_hash(cookie), member.id, expires]
            )
        return cookie

    def sign_out(self, cookie: str) -> None:
        with self.writing() as database:
            database.execute("DELETE FROM sessions WHERE cookie_hash = ?", [cookie_hash(cookie)])

    def sign_out_everywhere(self, member: Member) -> None:
        with self.writing() as database:
            database.execute("DELETE FROM sessions WHERE student = ?", [member.id])

    def enrol(self, members: Iterable[Member], alone_in: Sequence[str] = ()) -> dict[Member, str]:
        """Gives the token of each who is new, which can't be had again. `alone_in` names tasks."""
        tokens = {}
        with self.writing() as database:
            known = {plain(whose) for [whose] in database.execute("SELECT id FROM students")}
            for member in members:
                if plain(member.id) not in known:
                    known.add(plain(member.id))
                    tokens[member] = token = new_token()
                    row = member.id, member.name, member.email, token_hash(token)
                    database.execute("INSERT INTO students VALUES (?, ?, ?, ?, 0)", row)
                    if member.team:
                        teams = {EVERY_TASK: member.team} | dict.fromkeys(alone_in, "")
                        _set_teams(database, {(member.id, task): team for task, team in teams.items()})
        return tokens

    def reissue(self, member: Member) -> str:
        """A new token. The old one stops working, and so does each browser that signed in with it."""
        token = new_token()
        with self.writing() as database:
            query = "UPDATE students SET token_hash = ? WHERE id = ?"
            database.execute(query, [token_hash(token), member.id])
            database.execute("DELETE FROM sessions WHERE student = ?", [member.id])
        return token


def find_member(members: list[Member], who: str) -> Member:
    """By id or address, or by a name that only one has."""
    wanted = plain(who)
    found = [one for one in members if wanted and wanted in (plain(one.id), plain(one.email))]
    found = found or [one for one in members if plain(one.name) == wanted]
    if len(found) > 1:
        raise UnusableInput(f"{who!r} may be any of {listed(one.id for one in found)}: give one of those")
    if not found:
        choices = [word for one in members for word in (one.id, one.name)]
        raise UnusableInput(f"there is no student {who!r}{did_you_mean(who, choices)}")
    return found[0]


def _set_teams(database: sqlite3.Connection, memberships: Mapping[tuple[str, str], str]) -> None:
    rows = [(*key, team) for key, team in memberships.items()]
    database.executemany("REPLACE INTO memberships (student, task, team) VALUES (?, ?, ?)", rows)
    database.executemany(FOLLOW_SENDER, [{"student": one} for one in {student for student, _ in memberships}])
