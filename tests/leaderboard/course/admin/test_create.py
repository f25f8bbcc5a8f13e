"""Rosters, course.toml and a new course's folder."""

import csv
import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from netgolf.leaderboard import UnusableInput
from netgolf.leaderboard.course.course import Course
from netgolf.leaderboard.course.settings import read_settings
from netgolf.leaderboard.lms.roster import read_roster

ROSTERS = {
    "plain": ("Name ; Email\nZoë Li; zoe@x.edu\n\nZoë Li;ZOE@x.edu", "zoe@x.edu", "Zoë Li"),
    "Canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Golf (7)\n,,,,,Manual Posting\n"
        '    Points Possible,,,,,20\n"Li, Zoë",41,s9,zli,A,',
        "zli",
        "Li, Zoë",
    ),
    "Moodle worksheet": (
        "Identifier,Full name,Email address\nParticipant 7,Zoë Li,z@x.edu",
        "z@x.edu",
        "Zoë Li",
    ),
    "Moodle list": (
        "\ufeffFirst name,Last name,ID number,Email address\nZoë,Li,,z@x.edu",
        "z@x.edu",
        "Zoë Li",
    ),
    "Blackboard": ("Last Name\tFirst Name\tUsername\tStudent ID\nLi\tZoë\tzli\t41", "zli", "Zoë Li"),
    "Canvas, with its Test Student": (
        'Student,ID,Section\n"Li, Zoë",41,A\n"Student, Test",99,A',
        "41",
        "Li, Zoë",
    ),
    "Canvas in French": (
        "Étudiant,ID,ID d'utilisateur SIS,Identifiant SIS,Section,Golf (7)\n    Points possibles,,,,,20\n"
        f'"Li, Zoë",41,s9,zli,A,\n"test, Étudiant",99,,{"0a" * 20},A,',
        "41",
        "Li, Zoë",
    ),
    "Moodle worksheet in German": (
        "ID,Vollständiger Name,E-Mail-Adresse,Status\nTeilnehmer/in7,Zoë Li,z@x.edu,Keine Abgabe",
        "z@x.edu",
        "Zoë Li",
    ),
    "Moodle list in Spanish": (
        "Nombre,Apellido(s),Número de ID,Institución,Dirección de correo\nZoë,Li,,UPM,z@x.edu",
        "z@x.edu",
        "Zoë Li",
    ),
    "Moodle list in Japanese": ("姓,名,メールアドレス\n山田,花子,z@x.edu", "z@x.edu", "山田 花子"),
    "a number before the names": ("Matricule,Nom,Prénom,Courriel\n7,Li,Zoë,z@x.edu", "z@x.edu", "Li Zoë"),
    "a login after the name": (
        "Id.,Nom complet,Utilisateur,Courriel\nP7,Zoë Li,zli,z@x.edu",
        "z@x.edu",
        "Zoë Li",
    ),
    "a last name headed Name": ("Name;Vorname;E-Mail\nLi;Zoë;z@x.edu", "z@x.edu", "Zoë Li"),
    "a first name beside a whole one": ("Name,First name,Email\nZoë Li,Zoë,z@x.edu", "z@x.edu", "Zoë Li"),
    "control characters": ("name,email\nZo\x1b[32më\tLi\x9b,\u202az@x.edu\u202c", "z@x.edu", "Zoë Li"),
    "a tutor's address": ("name,username,tutor\nZoë Li,zli,t@x.edu", "zli", "Zoë Li"),
}


def settings_of(text):
    Path("course.toml").write_text(text)
    return read_settings(Path("course.toml"))


@pytest.mark.parametrize(("text", "whose", "name"), ROSTERS.values(), ids=ROSTERS)
def test_a_roster_is_read_as_its_system_exports_it(text, whose, name):
    Path("roster.csv").write_text(text, encoding="utf-8")
    assert [(member.id, member.name) for member in read_roster("roster.csv")] == [(whose, name)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("who,where\nAnn,Oslo", "its headings are who, where"),
        ("Ann,a@x.edu\nBob,b@x.edu", "add a row of headings"),
        ("Nom,Courriel,Tuteur\nAnn,a@x.edu,t@x.edu", "its headings are Nom"),
        ("name,ID\nAnn,\nBob,2", "line 2: 'Ann' has no address"),
        ("name,email\nAnn,a@x.edu\nBob,", "line 3: 'Bob' has no address"),
        ("name,email\nAnn,a@x.edu\nByrne, Bob,b@x.edu", "line 3: .* needs quotes"),
        ("name,email\nAnn,a@x.edu\nBob,A@x.edu", "line 3: 'Ann' and 'Bob' both have"),
        ("name,email\n", "no student"),
    ],
)
def test_a_roster_that_leaves_a_student_in_doubt_is_refused(text, words):
    Path("roster.csv").write_text(text)
    with pytest.raises(UnusableInput, match=words):
        read_roster("roster.csv")


def test_times_are_read_on_the_courses_clock():
    settings = settings_of(
        'time_zone = "America/New_York"\n[tasks.a]\nopens = 2030-01-10\ndeadline = 2030-07-01\n'
        'extensions = {ann = "2030-07-02 09:00", bob = 2030-07-03T09:00:00+02:00, cy = 2030-01-11}'
    )
    terms = settings.tasks["a"]
    assert terms.opens == datetime(2030, 1, 10, 5, tzinfo=UTC)
    assert terms.deadline == terms.deadline_for("cy") == datetime(2030, 7, 2, 3, 59, 59, 999_999, UTC)
    assert terms.deadline_for("ann") == datetime(2030, 7, 2, 13, tzinfo=UTC)
    assert terms.deadline_for("bob") == datetime(2030, 7, 3, 7, tzinfo=UTC)
    start, end = settings.day_of(datetime(2030, 3, 11, 1, tzinfo=UTC))  # the evening after the clocks change
    assert (start, end - start) == (datetime(2030, 3, 10, 5, tzinfo=UTC), timedelta(hours=23))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tasks.a]\ndeadline = 2030-01-31 23:59:00", "tasks.a.deadline: it has no time zone"),
        ('time_zone = "Paris"\n[tasks.a]', "no time zone 'Paris'"),
        ('time_zone = "Europe/Paris"\n[tasks.a]\ndeadline = 2030-10-27 02:30:00', "clocks change"),
        ('[tasks.a]\ndeadline = "01/02/2030"', "expected a time such as"),
        ("[tasks.a]\ndedline = 1", "did you mean 'deadline'"),
        ('time_zone = "UTC"\n[tasks.a]\nopens = 2030-02-01\ndeadline = 2030-01-01', "not after it opens"),
        ("[tasks.a]\ndeadline = 2030-01-31 23:59", "line 2.*needs its seconds"),
        ("format = 2\n[tasks.a]", "upgrade netgolf"),
    ],
)
def test_a_mistake_in_the_settings_is_named(text, words):
    with pytest.raises(UnusableInput, match=words):
        settings_of(text)


def test_a_new_course_gives_each_token_once_to_a_file_that_only_its_owner_reads(netgolf):
    Path("roster.csv").write_text("name,email\n=Ann(),a@x.edu\nBob,b@x.edu\n")
    line = "course new golf --task iris --task heart-disease --roster roster.csv --time-zone Asia/Tokyo"
    assert "already has a task iris" in netgolf(f"{line} --task iris", status=2).stderr
    assert not list(Path("golf").iterdir())
    printed = netgolf(line).output
    written = Path("golf/tokens.csv").read_text()
    rows = list(csv.DictReader(written.splitlines()))
    assert [row["name"] for row in rows] == ["'=Ann()", "Bob"]
    with Course("golf") as course:
        assert [course.store.holder_of_token(row["token"]).id for row in rows] == ["a@x.edu", "b@x.edu"]
    assert rows[0]["token"] not in printed + Path("golf/course.db").read_text("latin-1")
    if os.name == "posix":
        assert not any(
            Path("golf", own).stat().st_mode & 0o77 for own in ("tokens.csv", "course.db", "tasks", "files")
        )
    assert "never replaced" in netgolf(line, status=2).stderr
    assert Path("golf/tokens.csv").read_text() == written


def test_the_examples_in_a_new_course_file_work_once_uncommented(netgolf):
    Path("roster.csv").write_text("name,email\nAnn,ann@example.edu\n")
    netgolf("course new golf --task iris --roster roster.csv")
    path = Path("golf/course.toml")
    path.write_text(
        "\n".join(
            line.removeprefix("# ") if " = " in line else line for line in path.read_text().splitlines()
        )
    )
    netgolf("course add-task golf breast-cancer")
    _, _, everyone, extended, added = netgolf("course check golf").stdout.splitlines()
    assert "31 Jan 2030, 23:59:00 CET" in everyone
    assert "10 Feb 2030" in extended
    assert added.startswith("breast-cancer")


def test_a_roster_that_goes_by_another_id_does_not_enrol_the_class_twice(netgolf):
    Path("roster.csv").write_text("name,email\nAnn Ardent,ann@example.edu\n")
    netgolf("course new golf --task iris --roster roster.csv")
    Path("roster.csv").write_text('Student,ID,SIS Login ID\n"Byrne, Bob",1,bob\n"Ardent, Ann",2,ann\n')
    assert "goes by address" in netgolf("course add-student golf --roster roster.csv", status=2).stderr
    Path("roster.csv").write_text("name,email\nAnn Ardent,ann2@example.edu\n")
    netgolf("course add-student golf --roster roster.csv")
    with Course("golf") as course:
        assert {one.id for one in course.store.members()} == {"ann@example.edu", "ann2@example.edu"}


def test_two_extensions_for_one_student_are_refused(netgolf):
    Path("roster.csv").write_text("name,email\nAnn,ann@example.edu\n")
    netgolf("course new golf --task iris --roster roster.csv --time-zone UTC")
    with Path("golf/course.toml").open("a") as file:
        file.write('deadline = 2030-01-01\nextensions = {"ann@example.edu" = 2030-03-01, Ann = 2030-02-01}')
    assert "ann@example.edu has two extensions" in netgolf("course check golf", status=2).stderr


def test_without_the_extra_serve_says_how_to_install_it(netgolf, monkeypatch):
    monkeypatch.delitem(sys.modules, "netgolf.leaderboard.course.web.server", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[server]"' in netgolf("course serve golf", status=2).stderr
