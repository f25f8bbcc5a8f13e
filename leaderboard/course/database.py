"""One SQLite file, shared by the server's threads and the instructor's commands."""

import errno
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..archives import UnusableInput

VERSION = 1
SCHEMA = f"""
PRAGMA user_version = {VERSION};
CREATE TABLE course (pseudonym_key TEXT NOT NULL);
CREATE TABLE students (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    edits INTEGER NOT NULL DEFAULT 0  -- how often a submission of theirs was added or changed
);
CREATE TABLE submissions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task TEXT NOT NULL,
    student TEXT NOT NULL REFERENCES students,
    received REAL NOT NULL,  -- seconds since 1970 in UTC
    digest TEXT NOT NULL UNIQUE,  -- names the folder of its files
    file TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    declared TEXT NOT NULL,
    disqualified TEXT,
    task_version TEXT NOT NULL,
    verdict TEXT NOT NULL,
    merit BLOB NOT NULL,  -- lower for a better grade
    place BLOB AS (CASE WHEN disqualified IS NULL AND verdict != 'invalid' THEN merit ELSE x'ff' END) STORED,
    private REAL,
    fingerprint BLOB,
    grade TEXT NOT NULL
);
CREATE INDEX by_student ON submissions (student, task, received, verdict, bytes);
CREATE INDEX by_task ON submissions (task);
CREATE INDEX by_place ON submissions (task, student, place, id DESC, received, task_version);
CREATE TRIGGER added AFTER INSERT ON submissions BEGIN
    UPDATE students SET edits = edits + 1 WHERE id = new.student;
END;
CREATE TRIGGER edited AFTER UPDATE ON submissions BEGIN
    UPDATE students SET edits = edits + 1 WHERE id = new.student;
END;
PRAGMA journal_mode = WAL;
"""


def create_database(path: Path, pseudonym_key: str) -> None:
    path.touch(0o600, exist_ok=False)
    with _as_os_errors(path), closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(SCHEMA)
        connection.execute("INSERT INTO course VALUES (?)", [pseudonym_key])


class Database:
    """Reading never waits for a writer. A failure of the disk is raised as an OSError."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._idle: list[sqlite3.Connection] = []
        self._turn = threading.Lock()  # quicker than SQLite's own waiting, which sleeps
        # An ordinary connection would make a log, or fold one in, before the version is known.
        look = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        with _as_os_errors(path), closing(self._open(look)) as connection:
            [version] = connection.execute("PRAGMA user_version").fetchone()
        if version != VERSION:
            remedy = "upgrade netgolf" if version > VERSION else "restore a backup"
            raise UnusableInput(
                f"{path} has schema version {version}, and this netgolf reads {VERSION}: {remedy}"
            )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with _as_os_errors(self._path):
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._open("mode=rw")
                connection.executescript(
                    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON"
                )
            try:
                yield connection
            finally:
                self._idle.append(connection)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk when the block ends."""
        with self._turn, self.reading() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def copy_to(self, path: Path) -> None:
        """As it stands at one instant."""
        path.touch(0o600, exist_ok=False)
        with self.reading() as connection, _as_os_errors(path), closing(sqlite3.connect(path)) as copy:
            connection.backup(copy)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _open(self, how: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self._path.as_uri()}?{how}", 30, isolation_level=None, check_same_thread=False, uri=True
        )


@contextmanager
def _as_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.DatabaseError as error:
        number = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(number, str(error), str(path)) from error
