"""Marks set by hand, handing in for a student, and the table of all marks."""

import csv
from datetime import UTC, datetime
from pathlib import Path

import pytest
from netgolf.leaderboard.course.admin.create import new_course
from netgolf.leaderboard.lms.roster import read_roster


@pytest.fixture(autouse=True)
def course(home, sign_task, model_bytes, netgolf):
    Path("roster.csv").write_text(
        "name,email,team\nAl,a@x.edu,Red\nBea,b@x.edu,Red\nCal,c@x.edu,\nDot,d@x.edu,\n"
    )
    tasks = [sign_task().redefined(name=name) for name in ("one", "two")]
    new_course("golf", tasks, read_roster("roster.csv"), time_zone="Asia/Tokyo")
    settings = Path("golf/course.toml")
    terms = "deadline = 2020-01-31 23:59:00\nlate_penalty = 10\nlate_days = 0\ndaily_quota = 1"
    settings.write_text(settings.read_text().replace("daily_quota = 20", terms))
    Path("small.h5").write_bytes(model_bytes())
    Path("large.h5").write_bytes(model_bytes(2))
    for line in "one Al small.h5", "one Cal large.h5", "two Cal small.h5":
        netgolf(f"course hand-in golf {line} --received 2020-01-31T12:00")


def column(path, name):
    return [row[name] for row in csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


def totals(netgolf):
    return [one["total"] for one in netgolf("course all-marks golf --json").json["students"]]


def test_hand_in_takes_the_scaling_of_pixels_as_grade_does(netgolf):
    declared = "small.h5 --mean 0.5 --std 0.5 --json"
    at_home = netgolf(f"grade golf/tasks/two.toml {declared}", status=1).json
    by_hand = netgolf(f"course hand-in golf two Dot {declared} --received 2020-01-31T12:00", status=1).json
    assert by_hand["reason"] == at_home["reason"]
    assert "images" in by_hand["reason"]


def test_the_time_given_decides_how_late_a_model_is(netgolf):
    line = "course hand-in golf two Dot small.h5 --json --scaling none --columns x0,x1 --epochs 5 --received"
    late = netgolf(line, "2020-02-01 00:00").json
    assert (late["days_late"], late["received"], late["inputs"]["scaling"]) == (
        1,
        "2020-01-31T15:00:00+00:00",
        "none",
    )
    assert (totals(netgolf)[3], netgolf(line, "2020-02-01 00:00").json["repeated"]) == (90, True)
    netgolf(line, "2020-01-31 23:59")
    assert totals(netgolf)[3] == 100
    assert "yet to come" in netgolf(line, "2999-01-01 09:00", status=2).stderr
    assert "not a clear time" in netgolf(line, "31/1/20 09:00", status=2).stderr
    assert "no time of day" in netgolf(line, "2020-01-31", status=2).stderr


def test_it_uses_no_quota_and_the_student_sees_who_did_it(live, ann, netgolf):
    netgolf(
        "course hand-in", live.folder, live.task, ann.member.id, "small.h5", "--received", datetime.now(UTC)
    )
    assert ann.send(Path("large.h5").read_bytes()).json()["quota_left"] == 19
    assert [(one["by_instructor"], one["best"]) for one in ann.history()] == [(True, True), (False, False)]


def test_an_override_reaches_every_output_and_can_be_undone(netgolf):
    before = netgolf("course standings golf one --json").json
    changes = {"red --team": 70, "Bea": 40.5, "Dot": 0}
    for who, mark in changes.items():
        netgolf(f"course override golf one {who} --mark {mark} --reason", f"=why {mark}")
    table = netgolf("course standings golf one")
    assert "mark set to 70 in place of 100: =why 70; mark of Bea set to 40.5 in place of 100" in table.stdout
    assert "No mark" not in table.stderr
    Path("book.csv").write_text("Student,ID,Section\nAl,1,\nBea,2,\nCal,3,\nDot,4,\n")
    entries = netgolf("course marks golf one --out out --gradebook book.csv --json").json["entries"]
    assert [(one["rank"], one["override"]) for one in entries] == [
        (1, "=why 70"),
        (2, None),
        (None, "=why 0"),
    ]
    assert (
        column("out/marks.csv", "mark")
        == column("out/gradebook-filled.csv", "one")
        == ["70", "40.5", "60", "0"]
    )
    al, bea, _, dot = (path.read_text() for path in sorted(Path("out/feedback").iterdir()))
    assert "Mark: 70 of 100\nYour instructor set this mark by hand: =why 70\n" in al
    assert ("why 40.5" in al, "why 40.5" in bea, "Mark: 0 of 100" in dot) == (False, True, True)
    assert not any("=why" in path.read_text() for path in Path("out/site").rglob("*.html"))
    for who in changes:
        netgolf(f"course override golf one {who} --undo")
    assert netgolf("course standings golf one --json").json == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Al --mark 50", "--reason"),
        ("Al --mark 101 --reason x", "out of 100"),
        ("Al --mark nan --reason x", "out of 100"),
        ("Cal --team --mark 1 --reason x", "in no team"),
        ("red --mark 55 --reason x", "Red is a team, not a student: add --team"),
        ("Al --undo", "no mark set by hand"),
    ],
)
def test_an_override_that_makes_no_sense_is_refused(netgolf, line, message):
    assert message in netgolf(f"course override golf one {line}", status=2).stderr


def test_one_table_has_every_students_marks_for_every_task(netgolf):
    netgolf("course override golf two Bea --mark 55 --reason ill")
    netgolf("course all-marks golf --out all.csv")
    assert Path("all.csv").read_text("utf-8-sig").splitlines() == [
        "student,id,one,two,total,notes",
        "Al,a@x.edu,100,,100,",
        "Bea,b@x.edu,100,55,155,two set by hand: ill",
        "Cal,c@x.edu,60,100,160,",
        "Dot,d@x.edu,,,0,",
    ]
    netgolf("course all-marks golf --out all.csv", status=2)
