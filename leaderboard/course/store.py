"""Students and their submissions, as the database keeps them."""

import json
import secrets
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ...common.text import did_you_mean, listed, plain
from ...submissions import Declaration, Grade
from ...tasks.contest import Contest, Size
from ..entries import Entry
from ..errors import UnusableInput
from ..merit import merit_of
from .database import Database
from .roster import Member
from .tokens import cookie_hash, new_token, token_hash

INDEXED = Contest()
"""The one contest whose order is stored, so that no change to a task can put the index out of date."""
MAX_ID = 2**63 - 1
ROOM_FOR_A_ROW = 2**14
"""What a submission takes on the disk beyond its files' bytes."""
SESSION_LENGTH = timedelta(hours=24)
MAX_SESSIONS = 20
"""Of one student. Another sign-in ends the oldest."""


@dataclass(frozen=True, slots=True)
class Submission:
    id: int
    task: str
    student: str
    received: datetime
    """When its last byte arrived."""
    digest: str
    file: str
    size: int
    """Of its files, and ROOM_FOR_A_ROW."""
    declared: str
    """A Declaration as JSON: what the form said."""
    disqualified: str | None
    """The instructor's reason."""
    task_version: str
    private: float | None
    fingerprint: bytes | None
    grade: Grade


_COLUMNS = ", ".join("bytes" if name == "size" else name for name in Submission.__match_args__)


class Store(Database):
    @property
    def pseudonym_key(self) -> str:
        return str(self._value("SELECT pseudonym_key FROM course"))

    @property
    def class_size(self) -> int:
        return int(self._value("SELECT count(*) FROM students"))

    def edits_of(self, student: str) -> int:
        return int(self._value("SELECT edits FROM students WHERE id = ?", student))

    def edits(self) -> dict[str, int]:
        """For each student, a number that rises whenever a submission of theirs is added or changed."""
        return dict(self._rows("SELECT id, edits FROM students"))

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

    def enrol(self, members: Iterable[Member]) -> dict[Member, str]:
        """Gives the token of each who is new. It can't be had again."""
        tokens = {}
        with self.writing() as database:
            known = {plain(whose) for [whose] in database.execute("SELECT id FROM students")}
            for member in members:
                if plain(member.id) not in known:
                    known.add(plain(member.id))
                    tokens[member] = token = new_token()
                    row = member.id, member.name, member.email, token_hash(token)
                    database.execute("INSERT INTO students VALUES (?, ?, ?, ?, 0)", row)
        return tokens

    def reissue(self, member: Member) -> str:
        """A new token. The old one stops working, and so does each browser that signed in with it."""
        token = new_token()
        with self.writing() as database:
            query = "UPDATE students SET token_hash = ? WHERE id = ?"
            database.execute(query, [token_hash(token), member.id])
            database.execute("DELETE FROM sessions WHERE student = ?", [member.id])
        return token

    def submissions(self, **equal: str | int | None) -> Iterator[Submission]:
        """Oldest first, as they stand at one instant. A keyword names a column, and None matches all."""
        wanted = {column: value for column, value in equal.items() if value is not None}
        # A student has far fewer submissions than a task, which SQLite can't know.
        index = "INDEXED BY by_student" if "student" in wanted and "id" not in wanted else ""
        conditions = "".join(f" AND {column} = ?" for column in wanted)
        query = f"SELECT {_COLUMNS} FROM submissions {index} WHERE true{conditions} ORDER BY id"
        with self.reading() as database, closing(database.execute(query, [*wanted.values()])) as rows:
            for number, task, student, seconds, *rest, grade in rows:
                head = number, task, student, datetime.fromtimestamp(seconds, UTC)
                yield Submission(*head, *rest, Grade.from_record(json.loads(grade)))  # type: ignore[call-arg]

    def submission(self, number: int, student: str | None = None) -> Submission | None:
        return next(self.submissions(id=number, student=student), None) if 0 < number <= MAX_ID else None

    def best_first(self, student: str, task: str, contest: Contest) -> Iterator[tuple[int, datetime]]:
        """The id and the time of each of a student's submissions. Of equals, the newest."""
        if contest != INDEXED:
            own = sorted(
                (one.disqualified is not None, merit_of(contest, one.grade), -one.id, one.received)
                for one in self.submissions(student=student, task=task)
            )
            yield from ((-number, received) for *_, number, received in own)
            return
        query = "SELECT id, received FROM submissions WHERE task = ? AND student = ? ORDER BY place, id DESC"
        with self.reading() as database, closing(database.execute(query, [task, student])) as rows:
            for number, seconds in rows:
                yield number, datetime.fromtimestamp(seconds, UTC)

    def disqualified(self, student: str, task: str) -> list[Submission]:
        """Those that the instructor named."""
        query = (
            "SELECT id FROM submissions INDEXED BY disqualified "
            "WHERE student = ? AND task = ? AND disqualified IS NOT NULL ORDER BY id"
        )
        return self._submissions_from(query, student, task)

    def outdated(self, task: str, task_version: str) -> list[int]:
        """The ids of those that were graded for another version, and could count."""
        query = (
            "SELECT id FROM submissions INDEXED BY by_place WHERE task = ? AND task_version != ? "
            "AND id NOT IN "
            "(SELECT id FROM submissions INDEXED BY disqualified WHERE disqualified IS NOT NULL)"
        )
        return sorted(number for [number] in self._rows(query, task, task_version))

    def without_size(self, task: str, size: Size) -> list[int]:
        """The ids of those that could count, and were graded before netgolf measured that size."""
        query = (
            "SELECT id FROM submissions WHERE task = ? AND verdict != 'invalid' AND disqualified IS NULL "
            "AND json_extract(grade, ?) IS NULL"
        )
        return [] if size == INDEXED.size else [number for [number] in self._rows(query, task, f"$.{size}")]

    def without_fingerprint(self, task: str, version: int) -> list[Submission]:
        """Those that were run, and have none of that version."""
        query = (
            "SELECT id FROM submissions WHERE task = ? AND verdict != 'invalid' "
            "AND coalesce(substr(fingerprint, 1, 1) != ?, json_extract(grade, '$.test') IS NOT NULL)"
        )
        return self._submissions_from(query, task, bytes([version]))

    def replace_fingerprints(self, fingerprints: Mapping[int, bytes]) -> None:
        """They can be made again, so on read-only media they are kept for this run alone."""
        with self._transaction() as database:
            query = "UPDATE submissions SET fingerprint = ? WHERE id = ?"
            database.executemany(query, [(data, number) for number, data in fingerprints.items()])

    def quota_used(self, student: str, task: str, start: datetime, end: datetime) -> int:
        query = (
            "SELECT count(*) FROM submissions "
            "WHERE student = ? AND task = ? AND received >= ? AND received < ? AND verdict != 'invalid'"
        )
        return int(self._value(query, student, task, start.timestamp(), end.timestamp()))

    def bytes_used(self, student: str) -> int:
        return int(self._value("SELECT total(bytes) FROM submissions WHERE student = ?", student))

    def add(
        self,
        entry: Entry,
        task_version: str,
        *,
        received: datetime,
        digest: str,
        size: int,
        declared: Declaration,
    ) -> None:
        row = _outcome(entry, task_version) | {
            "task": entry.grade.task,
            "student": entry.student.id,
            "received": received.timestamp(),
            "digest": digest,
            "file": entry.file,
            "bytes": size,
            "declared": declared.model_dump_json(exclude_defaults=True),
        }
        with self.writing() as database:
            database.execute(f"INSERT INTO submissions ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def replace_grades(self, grades: Iterable[tuple[int, Entry]], task_version: str) -> None:
        """All of them, or none."""
        self._update([_outcome(entry, task_version) | {"id": number} for number, entry in grades])

    def disqualify(self, number: int, reason: str | None) -> Submission:
        """Without a reason, the entry counts again."""
        if not (submission := self.submission(number)):
            raise UnusableInput(f"there is no submission {number}: netgolf course submissions lists them")
        self._update([{"id": number, "disqualified": reason}])
        return submission

    def _update(self, rows: list[dict[str, Any]]) -> None:
        if rows:
            changes = ", ".join(f"{column} = :{column}" for column in rows[0] if column != "id")
            with self.writing() as database:
                database.executemany(f"UPDATE submissions SET {changes} WHERE id = :id", rows)

    def _submissions_from(self, query: str, *values: object) -> list[Submission]:
        return [next(self.submissions(id=number)) for [number] in self._rows(query, *values)]

    def _value(self, query: str, *values: object) -> Any:
        return self._rows(query, *values)[0][0]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as database:
            return database.execute(query, values).fetchall()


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


def _outcome(entry: Entry, task_version: str) -> dict[str, Any]:
    merit = merit_of(INDEXED, entry.grade)
    return {
        "merit": struct.pack(f">{len(merit)}d", *merit),  # none is negative, so the bytes sort as they do
        "task_version": task_version,
        "verdict": entry.grade.verdict,
        "private": entry.private,
        "fingerprint": entry.fingerprint and entry.fingerprint.to_bytes(),
        "grade": json.dumps(entry.grade.to_record(), separators=(",", ":")),
    }
