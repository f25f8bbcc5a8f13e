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
    3: """
CREATE TABLE memberships (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- the highest rises with every change
    student TEXT NOT NULL REFERENCES students,
    task TEXT NOT NULL,  -- '' for every task that has no row of its own
    team TEXT NOT NULL,  -- '' for working alone
    UNIQUE (student, task)
);
CREATE INDEX by_team ON memberships (team);
-- Who was in a team when it made a submission.
CREATE TABLE authors (
    student TEXT NOT NULL REFERENCES students,
    submission INTEGER NOT NULL REFERENCES submissions,
    PRIMARY KEY (student, submission)
) WITHOUT ROWID;
CREATE INDEX authors_of ON authors (submission);
-- The team that it was handed in for, which never changes, and whom it counts for now.
ALTER TABLE submissions ADD COLUMN team TEXT NOT NULL DEFAULT '';
ALTER TABLE submissions ADD COLUMN entrant TEXT NOT NULL DEFAULT '';
DROP INDEX by_place;
UPDATE submissions SET entrant = student;
CREATE INDEX by_place ON submissions (task, entrant, place, id DESC, received, task_version);
-- For a server that was started before this step, and is still running.
CREATE TRIGGER added_without_entrant AFTER INSERT ON submissions WHEN new.entrant = '' BEGIN
    UPDATE submissions SET entrant = student WHERE id = new.id;
END;
CREATE TRIGGER added_for_team AFTER INSERT ON submissions WHEN new.team != '' BEGIN
    UPDATE students SET edits = edits + 1 WHERE id IN (SELECT student FROM memberships WHERE team = new.team);
END;
CREATE TRIGGER edited_for_team AFTER UPDATE ON submissions WHEN new.team != '' BEGIN
    UPDATE students SET edits = edits + 1 WHERE id IN (
        SELECT student FROM memberships WHERE team = new.team
        UNION SELECT student FROM authors WHERE submission = new.id
    );
END;
""",
    4: """
CREATE TABLE overrides (
    task TEXT NOT NULL,
    whose TEXT NOT NULL,  -- a student's id, or a team's
    mark REAL NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (task, whose)
);
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    submission INTEGER NOT NULL REFERENCES submissions,
    digest TEXT NOT NULL UNIQUE,  -- names its folder
    file TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    received REAL NOT NULL  -- seconds since 1970 in UTC
);
CREATE INDEX attached_to ON attachments (submission);
ALTER TABLE submissions ADD COLUMN attached_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN by_instructor INTEGER NOT NULL DEFAULT 0;
CREATE TRIGGER attached AFTER INSERT ON attachments BEGIN
    UPDATE submissions SET attached_bytes = attached_bytes + new.bytes WHERE id = new.submission;
END;
CREATE INDEX by_entrant
    ON submissions (entrant, task, received, verdict, bytes, attached_bytes, by_instructor);
""",
    5: """
CREATE INDEX queued ON submissions (id) WHERE verdict = 'queued';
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
