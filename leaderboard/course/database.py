"""One SQLite file, shared by the server's threads and the instructor's commands."""

import errno
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...common.atomic_write import writing
from ...submissions.sandbox.turns import waiting
from ..errors import UnusableInput
from .migrations import VERSION, migrate, version_of


def create_database(path: Path, pseudonym_key: str) -> None:
    path.touch(0o600, exist_ok=False)
    with _as_os_errors(path), closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("BEGIN")
        migrate(connection)
        connection.execute("INSERT INTO course VALUES (?)", [pseudonym_key])


class Database:
    """Reading never waits for a writer. A failure of the disk is raised as an OSError.

    An older schema is brought up to date, after a copy has been made beside it.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._folder = path.absolute(), path.parent
        self._idle: list[sqlite3.Connection] = []
        self._turn = threading.Lock()  # quicker than SQLite's own waiting, which sleeps
        self._stand_in: tempfile.TemporaryDirectory[str] | None = None
        files = [one for one in (path, path.with_name(f"{path.name}-wal")) if one.exists()]
        if not all(os.access(one, os.W_OK) for one in (path.parent, *files)):
            # Even reading makes a log, and an older schema must be migrated somewhere.
            self._stand_in = tempfile.TemporaryDirectory()
            self._path = Path(self._stand_in.name, path.name)
            for one in files:
                shutil.copyfile(one, self._path.with_name(one.name))
        # An ordinary connection would make a log, or fold one in, before the version is known.
        with (
            _as_os_errors(path),
            closing(self._open("mode=ro" if files[1:] else "immutable=1")) as connection,
        ):
            version = version_of(connection)
        if not 0 < version <= VERSION:
            remedy = "upgrade netgolf" if version > VERSION else "restore a backup"
            raise UnusableInput(
                f"{path} has schema version {version}, and this netgolf reads up to {VERSION}: {remedy}"
            )
        if version < VERSION:
            self._migrate()

    def _migrate(self) -> None:
        with self._transaction() as connection:
            if (version := version_of(connection)) < VERSION:  # or another process was quicker
                with writing(self._path.with_suffix(f".v{version}.db"), replace=True) as draft:
                    self.copy_to(draft)
                migrate(connection)

    @property
    def is_read_only(self) -> bool:
        return bool(self._stand_in)

    def check_writable(self) -> None:
        if self.is_read_only:
            raise UnusableInput(
                f"{self._folder} is read-only: copy it to where you can write, and use the copy"
            )

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with _as_os_errors(self._path):
            connection = self._connection()
            try:
                yield connection
            finally:
                self._idle.append(connection)

    def _connection(self) -> sqlite3.Connection:
        with suppress(IndexError):
            return self._idle.pop()
        connection = self._open("mode=rw")
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
        return connection

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.reading() as database:
            return database.execute(query, values).fetchall()

    def _value(self, query: str, *values: object) -> Any:
        return self._rows(query, *values)[0][0]

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """One transaction, which is on the disk when the block ends."""
        self.check_writable()
        return self._transaction()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with waiting(), self._turn, self.reading() as connection, connection:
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
        if self._stand_in:
            self._stand_in.cleanup()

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
