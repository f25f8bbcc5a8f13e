"""The database's schema, as numbered steps. A new course takes all of them, and an older one those it lacks.

A step that has been released never changes: add another.
"""

import sqlite3

MIGRATIONS = {
    1: """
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
""",
    2: """
CREATE TABLE sessions (
    cookie_hash TEXT PRIMARY KEY,
    student TEXT NOT NULL REFERENCES students,
    expires REAL NOT NULL  -- seconds since 1970 in UTC
);
CREATE INDEX sessions_by_student ON sessions (student, expires);
CREATE INDEX disqualified ON submissions (student, task, task_version) WHERE disqualified IS NOT NULL;
""",
}
VERSION = max(MIGRATIONS)


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction, which `executescript` would end."""
    for version in range(version_of(connection) + 1, VERSION + 1):
        statement = ""
        for line in MIGRATIONS[version].splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                connection.execute(statement)
                statement = ""
        connection.execute(f"PRAGMA user_version = {version}")
