from pathlib import Path

import pytest
from netgolf.leaderboard import Entry, Results, Standing, Student, UnusableInput, rank
from netgolf.leaderboard.gradebooks import filled, read_gradebook

CANVAS = (
    "\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Quiz (4),Made (5),Current Score\r\n"
    ",,,,,Manual Posting,Manual Posting,\r\n"
    "    Points Possible,,,,,10.00,20.00,(read only)\r\n"
    '"Lee, Ann",11,007,alee@example.edu,A,9.00,{},90.00\r\n'
    '"Lee, Ann",12,008,alee2@example.edu,A,EX,{},\r\n'
    '"Núñez, José",13,009,jn@example.edu,"B",,{},\r\n'
)
MOODLE = (
    'Identifier,"Full name","Email address",Status,Group,Grade,"Maximum Grade","Feedback comments"\n'
    '"Participant 71","Zoë Ek",z@example.edu,Submitted,"Team A",{},50.00,"Two\nlines"\n'
    '"Participant 72","Al Bo",a@example.edu,Submitted,"Team A",{},50.00,\n'
    '"Participant 5","Cy Do",c@example.edu,"No submission","Team B",{},50.00,\n'
)
GERMAN = (
    'ID;"Vollständiger Name";Status;Bewertung;Bestwertung;"Bewertung kann geändert werden"\n'
    'Teilnehmer/in71;"Zoë Ek";Abgegeben;{};10,00;Ja\n'
    'Teilnehmer/in72;"Al Bo";Abgegeben;{};10,00;Ja\n'
)


def fill(task, text, marks, system="", column=None):
    """`marks` are by (id, name). Returns the filled text, and the ids of those who were not matched."""
    Path("export.csv").write_bytes(text.encode())
    book = read_gradebook(Path("export.csv"), task, column)
    standings = [
        Standing(Entry(Student(*who, system), {}, "m.h5"), None, mark) for who, mark in marks.items()
    ]
    unmatched = Results(task, standings, gradebook=book).unmatched
    return filled(book, task, standings).decode(), [one.student.id for one in unmatched]


def test_canvas_goes_by_id_and_all_else_stays_as_it_was(sign_task):
    marks = {("12", "leeann"): 87.5, ("11", "leeann"): 0, ("13", "núñezjosé"): None, ("99", "gone"): 60}
    assert fill(sign_task(), CANVAS.format("", "", "3.00"), marks, "Canvas") == (
        CANVAS.format(0, 17.5, "3.00"),
        ["99"],
    )


def test_files_named_by_hand_match_a_name_or_login_that_only_one_row_has(sign_task):
    marks = {(name, name): mark for name, mark in {"ann_lee": 100, "ALEE2": 50, "josé-núñez": 60}.items()}
    assert fill(sign_task(), CANVAS.format("", "", ""), marks) == (CANVAS.format("", 10, 12), ["ann_lee"])
    twice = {("jn", "jn"): 100, ("009", "009"): 50}
    assert fill(sign_task(), CANVAS.format("", "", ""), twice) == (CANVAS.format("", "", ""), ["jn", "009"])


def test_no_assignment_is_guessed_at(sign_task):
    task, marks = sign_task('name = "golf"'), {("13", "x"): 50}
    with pytest.raises(UnusableInput, match=r"--column with one of Quiz \(4\), Made \(5\)"):
        fill(task, CANVAS, marks)
    with pytest.raises(UnusableInput, match="isn't clear"):
        fill(task, "Student,ID,Section,Quiz (4)\nAnn,13,A,7\n", marks)
    with pytest.raises(UnusableInput, match="no column 'Mad'"):
        fill(task, CANVAS, marks, column="Mad")
    assert fill(task, CANVAS.format("", "", ""), marks, "Canvas", "made")[0] == CANVAS.format("", "", 10)


def test_an_export_without_assignments_gains_one(sign_task):
    text = "Student,ID,Section{}\nPoints Possible,,{}\nAnn,13,A{}\nBo,14,A{}\n"
    assert fill(sign_task(), text.format(*[""] * 4), {("13", "x"): 50}, "Canvas")[0] == text.format(
        ",made", ",100", ",50", ","
    )


def test_moodle_goes_by_participant_and_a_team_by_its_name(sign_task):
    task, blank = sign_task(), MOODLE.format("", "", "")
    assert fill(task, blank, {("72", "Al Bo"): 75}, "Moodle") == (MOODLE.format("", 37.5, ""), [])
    assert fill(task, blank, {("5", "Team A"): 80}, "Moodle") == (MOODLE.format(40, 40, ""), [])


def test_a_translated_worksheet_keeps_its_decimal_comma(sign_task):
    assert fill(sign_task(), GERMAN.format("", ""), {("71", "Zoë Ek"): 87.5}, "Moodle")[0] == GERMAN.format(
        "8,75", ""
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,email\nAnn,a@example.edu\n", "neither Canvas"),
        (MOODLE.replace("50.00", "Good"), "by points"),
        (CANVAS.replace("20.00", "0.00"), "give it points"),
        (CANVAS.replace("20.00", ""), "give it points"),
    ],
)
def test_a_sheet_that_cannot_take_marks_is_refused(sign_task, text, cause):
    with pytest.raises(UnusableInput, match=f"export.csv: .*{cause}"):
        fill(sign_task(), text, {})


def test_the_gradebook_gives_full_names_and_those_who_handed_in_nothing(sign_task, model_bytes, zipped):
    zipped({"leeann_12_501_m.h5": model_bytes(), "núñezjosé_13_502_m.h5": model_bytes(1)}, "class.zip")
    Path("export.csv").write_bytes(CANVAS.format("", "", "").encode())
    results = rank(sign_task(), "class.zip", gradebook="export.csv")
    assert [(one.student.name, one.mark) for one in results.standings] == [
        *[("Lee, Ann (12)", 100), ("Núñez, José", 60), ("Lee, Ann (11)", None)]
    ]
    results.write("out")
    assert Path("out/gradebook-filled.csv").read_bytes() == CANVAS.format("", 20, 12).encode()
