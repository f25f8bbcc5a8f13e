"""A course, its marks and its site as release 0.1.0 wrote them."""

import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from netgolf.leaderboard.course import migrations
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.course.course import Course
from netgolf.submissions import read_model, write_model


@pytest.fixture(autouse=True)
def released(home):
    shutil.unpack_archive(Path(__file__).parents[2] / "released/course-0.1.0.zip")


def dump(path, query=None):
    with closing(sqlite3.connect(path)) as database:
        if query:
            return database.execute(query).fetchall()
        return [migrations.version_of(database), *database.iterdump()]


def test_it_opens_whole_after_a_backup_and_needs_no_regrade(netgolf, private_task):
    before = dump("course/course.db")
    entries = netgolf("course standings course sign --final --json").json["entries"]
    keys = "student", "rank", "mark", "verdict", "parameters", "train", "test", "private", "file"
    assert [[entry.get(key) for key in keys] for entry in entries] == [
        [entry.get(key) for key in keys] for entry in json.loads(Path("standings.json").read_text())
    ]
    assert "submission 3 disqualified: copied" in entries[0]["flags"]
    assert dump("course/course.v1.db") == before
    assert Path("course/course.v1.db").stat().st_mode & 0o077 == 0
    own = (
        "SELECT id, student, received, digest, file, declared, disqualified, private, grade FROM submissions"
    )
    for query in own, "SELECT id, name, email, token_hash FROM students", "SELECT * FROM course":
        assert dump("course/course.db", query) == dump("course/course.v1.db", query)
    new_course("new", [private_task], [])
    schema = "SELECT name, sql FROM sqlite_schema ORDER BY name"
    assert dump("course/course.db", schema) == dump("new/course.db", schema)
    assert netgolf("course regrade course sign --json").json["changed"] == 0


def test_its_grades_are_parsed_and_written_again_key_for_key():
    stored = [text for [text] in dump("course/course.db", "SELECT grade FROM submissions ORDER BY id")]
    with Course("course") as course:
        records = [one.grade.to_record() for one in course.store.submissions()]
    assert {record.pop(key) for record in records for key in ("nonzero", "macs")} == {None}
    assert [json.dumps(record, separators=(",", ":")) for record in records] == stored


def test_a_row_from_a_server_that_was_started_before_the_migration_counts():
    columns = "task, student, received, file, bytes, declared, task_version, verdict, merit, grade"
    with closing(sqlite3.connect("course/course.db")) as old, Course("course") as course:
        with old:
            old.execute(
                f"INSERT INTO submissions (digest, {columns}) "
                f"SELECT 'new', {columns} FROM submissions WHERE id = 4"
            )
        assert [one.id for one in course.submissions_of("b@x.edu")] == [3, 4, 5]


def test_a_migration_that_fails_changes_nothing(monkeypatch):
    before = dump("course/course.db")
    monkeypatch.setitem(migrations.MIGRATIONS, 2, migrations.MIGRATIONS[2] + "SELECT * FROM nowhere;\n")
    with pytest.raises(OSError, match="nowhere"):
        Course("course")
    assert dump("course/course.db") == before


def test_its_tokens_sign_in_and_its_disqualified_network_stays_so(own_class):
    live = replace(own_class("course"), task="sign")
    live.server.start()
    tokens = {
        row["id"]: row["token"] for row in csv.DictReader(Path("course/tokens.csv").read_text().splitlines())
    }
    bob = replace(live.stranger, token=tokens["b@x.edu"])
    cookies = live.stranger.request(
        "POST", "/sign-in", data={"token": bob.token}, allow_redirects=False
    ).cookies
    assert "Bob Byrne" in live.stranger.get("/", cookies=cookies).text
    assert [(one["verdict"], one["outdated"]) for one in bob.history()] == [
        ("disqualified", False),
        ("pass", False),
    ]
    data = bob.get("/api/submissions/3/file").content
    assert bob.send(data, "m.onnx", columns="x,y", scaling="none").json()["repeated"]
    assert (
        bob.send(data, "m.onnx", columns="x,y", scaling="none", epochs=3).json()["verdict"] == "disqualified"
    )
    Path("m.onnx").write_bytes(data)
    write_model(read_model("m.onnx"), "m.h5")
    assert (
        bob.send(Path("m.h5").read_bytes(), columns="x,y", scaling="none").json()["verdict"] == "disqualified"
    )


def test_its_output_folders_are_replaced_and_only_edited_files_are_kept(netgolf):
    pseudonyms = Path("marks/pseudonyms.csv").read_text()
    netgolf("course marks course sign --out marks --force")
    assert not Path("marks/edited").exists()
    assert Path("marks/pseudonyms.csv").read_text() == pseudonyms
    netgolf("course publish course --out site --force")
    assert not any(re.search("Ardent|Byrne", path.read_text()) for path in Path("site").rglob("*.*"))
    assert {path.suffix for path in Path("site").rglob("*.*")} == {".html", ".css"}
    [kept] = Path("course/edited").rglob("*.*")
    assert kept.read_text().endswith("edited")


def test_on_read_only_media_it_can_be_read_and_copied_but_not_changed(on_own_disk):
    done = on_own_disk("""
        read_only course
        netgolf course standings course sign
        netgolf course backup course --out copy
        for change in "reissue course a@x.edu" "serve course --port 0"; do ! netgolf course $change; done
    """)
    assert "Ann Ardent" in done.stdout
    assert done.stderr.count("course is read-only") == 2
    assert dump("copy/course.db", "SELECT count(*) FROM submissions") == [(4,)]


@pytest.mark.parametrize("change", [("$.inputs.scaling", "standard"), ("$.parameters", 1)])
def test_a_grade_that_would_now_differ_is_kept_and_named_until_the_regrade(netgolf, change):
    with closing(sqlite3.connect("course/course.db")) as database, database:
        database.execute("UPDATE submissions SET grade = json_set(grade, ?, ?) WHERE id = 4", change)
    for _ in range(2):
        assert "graded submissions 4 otherwise" in netgolf("course standings course sign").stderr
    netgolf("course regrade course sign")
    assert "otherwise" not in netgolf("course standings course sign").stderr
