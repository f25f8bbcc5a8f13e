"""Submissions and marks set by hand, as the database keeps them."""

import json
import sqlite3
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from ...submissions import Declaration, Grade
from ...tasks.contest import Contest, Size
from ..entries import Entry, Student
from ..errors import UnusableInput
from ..marks import Override
from ..merit import merit_of
from .accounts import FOLLOW_SENDER, Accounts
from .teams import people_of

INDEXED = Contest()
"""The one contest whose order is stored, so that no change to a task can put the index out of date."""
MAX_ID = 2**63 - 1
ROOM_FOR_A_ROW = 2**14
"""What a submission takes on the disk beyond its files' bytes."""


@dataclass(frozen=True, slots=True)
class Submission:
    id: int
    task: str
    student: str
    """Who sent it."""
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
    entrant: str
    """The id of the team or the student that it counts for."""
    by_instructor: bool
    attached_bytes: int
    grade: Grade

    @property
    def is_waiting(self) -> bool:
        """For its grade. A disqualified one leaves the queue, until that is undone."""
        return self.grade.verdict == "queued" and self.disqualified is None


@dataclass(frozen=True, slots=True)
class AttachedFile:
    """A report or code. It is kept and given back, and never opened."""

    digest: str
    file: str
    size: int
    """With ROOM_FOR_A_ROW."""
    received: datetime
    id: int = 0
    """Once it is stored."""


_COLUMNS = ", ".join("bytes" if name == "size" else name for name in Submission.__match_args__)


class Store(Accounts):
    def edits_of(self, entrant: Student) -> int:
        people = people_of(entrant)
        return int(self._value(f"SELECT sum(edits) FROM students WHERE id IN ({_slots(people)})", *people))

    def edits(self) -> dict[str, int]:
        """By student, a number that rises whenever a submission they share in is added or changed."""
        return dict(self._rows("SELECT id, edits FROM students"))

    def submissions(self, **equal: str | int | None) -> Iterator[Submission]:
        """Oldest first, as they stand at one instant. A keyword names a column, and None matches all."""
        wanted = {column: value for column, value in equal.items() if value is not None}
        # A student has far fewer submissions than a task, which SQLite can't know.
        index = "INDEXED BY by_entrant" if "entrant" in wanted else ""
        conditions = "".join(f" AND {column} = ?" for column in wanted)
        query = f"SELECT {_COLUMNS} FROM submissions {index} WHERE true{conditions} ORDER BY id"
        with self.reading() as database, closing(database.execute(query, [*wanted.values()])) as rows:
            for number, task, student, seconds, *rest, grade in rows:
                head = number, task, student, datetime.fromtimestamp(seconds, UTC)
                yield Submission(*head, *rest, _parsed(grade))  # type: ignore[call-arg]

    def submission(self, number: int) -> Submission | None:
        return next(self.submissions(id=number), None) if 0 < number <= MAX_ID else None

    def submission_ids(self, entrant: str, task: str) -> set[int]:
        query = "SELECT id FROM submissions INDEXED BY by_entrant WHERE entrant = ? AND task = ?"
        return {number for [number] in self._rows(query, entrant, task)}

    def tasks_with_submissions(self) -> list[str]:
        """One step through the index for each, where DISTINCT would read all of it."""
        tasks = [""]
        while task := self._value("SELECT min(task) FROM submissions WHERE task > ?", tasks[-1]):
            tasks.append(task)
        return tasks[1:]

    def attachments(self, submission: Submission) -> list[AttachedFile]:
        """Oldest first."""
        if not submission.attached_bytes:
            return []
        query = "SELECT digest, file, bytes, received, id FROM attachments WHERE submission = ? ORDER BY id"
        return [
            AttachedFile(digest, file, size, datetime.fromtimestamp(seconds, UTC), number)
            for digest, file, size, seconds, number in self._rows(query, submission.id)
        ]

    def attach(self, submission: int, files: Sequence[AttachedFile]) -> None:
        with self.writing() as database:
            _attach(database, submission, files)

    def overrides(self, task: str) -> dict[str, Override]:
        rows = self._rows("SELECT whose, mark, reason FROM overrides WHERE task = ?", task)
        return {row[0]: Override(*row) for row in rows}

    def override(self, task: str, student: str, entrant: str) -> Override | None:
        """The student's own, or else their team's."""
        query = (
            "SELECT whose, mark, reason FROM overrides WHERE task = ? AND whose IN (?, ?) ORDER BY whose = ?"
        )
        rows = self._rows(query, task, student, entrant, entrant)
        return Override(*rows[0]) if rows else None

    def set_override(self, task: str, override: Override) -> None:
        with self.writing() as database:
            row = task, override.whose, override.mark, override.reason
            database.execute("REPLACE INTO overrides VALUES (?, ?, ?, ?)", row)

    def remove_override(self, task: str, whose: str) -> bool:
        """Whether there was one."""
        with self.writing() as database:
            query = "DELETE FROM overrides WHERE task = ? AND whose = ?"
            return bool(database.execute(query, [task, whose]).rowcount)

    def best_first(self, entrant: str, task: str, contest: Contest) -> Iterator[tuple[int, datetime]]:
        """The id and the time of each of their submissions. Of equals, the newest."""
        if contest != INDEXED:
            own = sorted(
                (one.disqualified is not None, merit_of(contest, one.grade), -one.id, one.received)
                for one in self.submissions(entrant=entrant, task=task)
            )
            yield from ((-number, received) for *_, number, received in own)
            return
        query = "SELECT id, received FROM submissions WHERE task = ? AND entrant = ? ORDER BY place, id DESC"
        with self.reading() as database, closing(database.execute(query, [task, entrant])) as rows:
            for number, seconds in rows:
                yield number, datetime.fromtimestamp(seconds, UTC)

    def has_disqualified(self) -> bool:
        query = (
            "SELECT EXISTS (SELECT 1 FROM submissions INDEXED BY disqualified WHERE disqualified IS NOT NULL)"
        )
        return bool(self._value(query))

    def disqualified(self, entrant: Student, task: str) -> list[Submission]:
        """Those that the instructor named: its own, and those of teams that its members were in."""
        people = people_of(entrant)
        query = (
            "SELECT id FROM submissions INDEXED BY disqualified "
            "WHERE task = ? AND disqualified IS NOT NULL AND (entrant = ? OR EXISTS "
            f"(SELECT 1 FROM authors WHERE submission = id AND student IN ({_slots(people)}))) ORDER BY id"
        )
        return self._submissions_from(query, task, entrant.id, *people)

    def queued(self) -> list[Submission]:
        """Those that are waiting, oldest first."""
        query = "SELECT id FROM submissions INDEXED BY queued WHERE verdict = 'queued'"
        return [one for one in self._submissions_from(query) if one.is_waiting]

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
            "SELECT id FROM submissions WHERE task = ? AND verdict IN ('pass', 'fail') "
            "AND disqualified IS NULL AND json_extract(grade, ?) IS NULL"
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

    def quota_used(self, entrant: Student, task: str, start: datetime, end: datetime) -> int:
        charged, ids = _charged(entrant)
        query = (
            f"SELECT count(*) FROM ({charged}) "
            "WHERE task = ? AND received >= ? AND received < ? AND verdict != 'invalid' AND NOT by_instructor"
        )
        return int(self._value(query, *ids, task, start.timestamp(), end.timestamp()))

    def bytes_used(self, entrant: Student) -> int:
        charged, ids = _charged(entrant)
        return int(self._value(f"SELECT total(bytes + attached_bytes) FROM ({charged})", *ids))

    def add(
        self,
        entry: Entry,
        task_version: str,
        *,
        received: datetime,
        digest: str,
        size: int,
        declared: Declaration,
        entrant: Student,
        attached: Sequence[AttachedFile],
        by_instructor: bool,
    ) -> None:
        row = _outcome(entry, task_version) | {
            "task": entry.grade.task,
            "student": entry.student.id,
            "received": received.timestamp(),
            "team": entrant.team,
            "entrant": entrant.id,
            "by_instructor": by_instructor,
            "digest": digest,
            "file": entry.file,
            "bytes": size,
            "declared": declared.model_dump_json(exclude_defaults=True),
        }
        with self.writing() as database:
            query = f"INSERT INTO submissions ({', '.join(row)}) VALUES (:{', :'.join(row)})"
            number = database.execute(query, row).lastrowid or 0
            authors = [(member.id, number) for member in entrant.members]
            database.executemany("INSERT INTO authors VALUES (?, ?)", authors)
            _attach(database, number, attached)
            # They may have joined a team while it was graded.
            database.execute(f"{FOLLOW_SENDER} AND id = :id", {"student": entry.student.id, "id": number})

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


def _slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _charged(entrant: Student) -> tuple[str, list[str]]:
    """A query, with its values, for the submissions that use an entrant's quota and storage.

    A team's go on counting for all who were in it then, so no change of team frees any.
    """
    people, columns = people_of(entrant), "task, received, verdict, bytes, attached_bytes, by_instructor"
    own = [entrant.id, *(one.id for one in entrant.members)]
    query = (
        f"SELECT {columns} FROM submissions INDEXED BY by_entrant WHERE entrant IN ({_slots(own)}) UNION ALL "
        f"SELECT {columns} FROM submissions NOT INDEXED WHERE entrant != ? "
        f"AND id IN (SELECT submission FROM authors WHERE student IN ({_slots(people)}))"
    )
    return query, [*own, entrant.id, *people]


def _attach(database: sqlite3.Connection, submission: int, files: Sequence[AttachedFile]) -> None:
    database.executemany(
        "INSERT INTO attachments (submission, digest, file, bytes, received) VALUES (?, ?, ?, ?, ?)",
        [(submission, one.digest, one.file, one.size, one.received.timestamp()) for one in files],
    )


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


@lru_cache(2048)
def _parsed(grade: str) -> Grade:
    """A leaderboard reads the same grades again whenever a deadline moves."""
    return Grade.from_record(from_json(grade))
