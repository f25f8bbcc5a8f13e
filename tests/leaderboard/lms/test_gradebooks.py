import csv
import io
from datetime import datetime
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from netgolf.leaderboard import Entry, Results, Standing, Student, UnusableInput, rank
from netgolf.leaderboard.lms.gradebooks import filled, read_gradebook
from netgolf.leaderboard.lms.student_matching import class_list
from netgolf.submissions import Grade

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
    students = class_list({Student(*who, system) for who in marks}, book)
    standings = [
        Standing(Entry(students[Student(*who, system)], Grade.unmeasured(task, None), "m.h5"), None, mark)
        for who, mark in marks.items()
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
    assert fill(sign_task(), CANVAS.format("", "", ""), {("jose_nunez",) * 2: 50})[0] == CANVAS.format(
        "", "", 10
    )


def test_no_assignment_is_guessed_at(sign_task):
    task, marks = sign_task('name = "golf"'), {("13", "núñezjosé"): 50}
    with pytest.raises(UnusableInput, match=r"--column with one of Quiz \(4\), Made \(5\)"):
        fill(task, CANVAS, marks)
    with pytest.raises(UnusableInput, match="isn't clear"):
        fill(task, "Student,ID,Section,Quiz (4)\nAnn,13,A,\n", marks)
    with pytest.raises(UnusableInput, match="no column 'Mad'"):
        fill(task, CANVAS, marks, column="Mad")
    assert fill(task, CANVAS.format("", "", ""), marks, "Canvas", "made")[0] == CANVAS.format("", "", 10)


def test_an_export_without_assignments_gains_one(sign_task):
    text = "Student,ID,Section{}\nPoints Possible,,{}\nAnn,13,A{}\nBo,14,A{}\n"
    assert fill(sign_task(), text.format(*[""] * 4), {("13", "ann"): 50}, "Canvas")[0] == text.format(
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


def test_an_id_counts_only_with_its_name_or_in_blind_marking(sign_task):
    task, blank = sign_task(), MOODLE.format("", "", "")
    assert fill(task, blank, {("72", "Team Red"): 80}, "Moodle") == (blank, ["72 (Team Red)"])
    for name in "Team A-Al Bo", "Bo Al", "Participant":
        assert fill(task, blank, {("72", name): 80}, "Moodle") == (MOODLE.format("", 40, ""), [])
    blind = "Identifier,Status,Grade,Maximum Grade\nParticipant 72,Submitted,{},10\n"
    assert fill(task, blind.format(""), {("72", "Hidden"): 80}, "Moodle") == (blind.format(8), [])
    blank = CANVAS.format("", "", "")
    assert fill(task, blank, {("13", "leeann"): 50}, "Canvas") == (blank, ["13 (leeann)"])
    assert fill(task, blank, {("11", "smithann"): 50}, "Canvas") == (CANVAS.format(10, "", ""), [])


@pytest.fixture
def ranked(sign_task, zipped):
    def run(files, export, extra="", **options):
        zipped(files, "class.zip")
        Path("export.csv").write_bytes(export.encode())
        return rank(sign_task(extra), "class.zip", gradebook="export.csv", **options)

    return run


def marks_in(results):
    return {one.student.name: one.mark for one in results.standings}


def test_a_team_with_a_participants_id_neither_takes_their_row_nor_hides_them(ranked, model_bytes):
    export = MOODLE.replace("Team A", "Red/1")
    results = ranked({"Red1_5_assignsubmission_file/m.h5": model_bytes()}, export.format("", "", ""))
    assert marks_in(results) == {"Red1": 100, "Cy Do": None}
    assert filled(results.gradebook, results.task, results.standings).decode() == export.format(50, 50, "")


def test_each_of_a_gradescope_pair_gets_the_mark(ranked, model_bytes):
    metadata = "submission_1:\n  :submitters:\n  - :name: Z\n    :email: z@example.edu\n  - :name: %s\n"
    files = {"submission_1/m.h5": model_bytes(), "submission_metadata.yml": metadata % "Al Bo"}
    results = ranked(files, MOODLE.format("", "", ""))
    assert (marks_in(results), results.unmatched) == ({"Z & Al Bo": 100, "Cy Do": None}, [])
    assert filled(results.gradebook, results.task, results.standings).decode() == MOODLE.format(50, 50, "")
    assert ranked(files | {"submission_metadata.yml": metadata % "Who"}, MOODLE.format("", "", "")).unmatched


def test_a_file_added_by_hand_joins_its_student_or_is_refused_if_two_have_the_name(ranked, model_bytes):
    files = {"leeann_11_501_m.h5": model_bytes(1), "núñezjosé_13_502_m.h5": model_bytes(2)}
    files |= {"Jose Nunez.h5": model_bytes()}
    export = CANVAS.format("", "", "")
    results = ranked(files, export)
    assert marks_in(results) == {"Núñez, José": 100, "Lee, Ann (11)": 60, "Lee, Ann (12)": None}
    assert marks_in(rank(results.task, "class.zip")) == {"núñezjosé": 100, "leeann": 60}
    with pytest.raises(UnusableInput, match=r"'Ann Lee'.*\(11\).*\(12\).*11\.h5"):
        ranked(files | {"Ann Lee.h5": model_bytes()}, export)
    assert marks_in(ranked(files | {"11.h5": model_bytes()}, export))["Lee, Ann (11)"] == 100


def test_an_excused_student_stays_so_and_the_instructor_is_told_what_was_filled(ranked, model_bytes):
    export = CANVAS + '"Student, Test",14,,x,A,,,\r\n"Do, Cy",15,,cy,A,,,\r\n'
    files = {f"leeann_{number}_50{number}_m.h5": model_bytes() for number in (11, 12)}
    results = ranked(files | {"núñezjosé_13_9_m.h5": model_bytes()}, export.format("EX", "3.00", "20.00"))
    assert filled(results.gradebook, results.task, results.standings).decode() == export.format("EX", 20, 20)
    assert {
        'No mark, as no model was handed in (1): "Do, Cy"',
        "Marks in the gradebook (2): in the column 'Made (5)', out of 20.00.",
        'Left as excused (1): "Lee, Ann"',
        'Cells replaced (1): "Lee, Ann: 3.00 by 20"',
    } <= set(results.notices())


LATE_PENALTY = "marks.late_penalty = 10"
ZOES = "Zoë Ek_71_assignsubmission_file/m.h5"


@pytest.mark.parametrize(
    ("status", "mark"),
    [("", 100), (" - 2 days 3 hours late", 70), (" - 1 day late - Graded", 90), (" - 5 mins 1 sec late", 90)],
)
def test_an_english_worksheet_says_who_was_late(ranked, model_bytes, status, mark):
    export = MOODLE.replace("Submitted", f"Submitted{status}", 1).format("", "", "")
    assert marks_in(ranked({ZOES: model_bytes()}, export, LATE_PENALTY))["Zoë Ek"] == mark


@pytest.mark.parametrize(
    ("time", "mark"),
    [
        ("Friday, 1 March 2030, 12:30 AM", 100),
        ("Friday, March 1, 2030, 1:00 PM", 90),
        ("Sonntag, 3. März 2030, 09:00", 80),
        ("martes, 5 de marzo de 2030, 12:01", 50),
        ("2030年 03月 2日(土曜日) 09:00", 90),
        ("perjantai, 1. maaliskuuta 2030, 09:00", None),
        ("01/03/2030 09:00", None),
    ],
)
def test_a_deadline_is_held_against_the_worksheets_time_or_that_is_refused(ranked, model_bytes, time, mark):
    export = (
        f"ID;Name;Status;Bewertung;Bestwertung;Änderbar;Abgabe\nTeilnehmer71;Zoë Ek;Da;;10,00;Ja;{time}\n"
    )
    run = partial(ranked, {ZOES: model_bytes()}, export, LATE_PENALTY)
    if mark:
        assert marks_in(run(deadline=datetime(2030, 3, 1, 12))) == {"Zoë Ek": mark}
    else:
        with pytest.raises(UnusableInput, match=r"time of submission .* can't be read"):
            run(deadline=datetime(2030, 3, 1, 12))
    with pytest.raises(UnusableInput, match=r"late penalty.*--deadline"):
        run()


def test_a_row_with_one_students_address_is_no_namesakes(sign_task):
    marks = {("a@example.edu", "Al Bo"): 80, ("other@example.edu", "Al Bo"): 60}
    assert fill(sign_task(), MOODLE.format("", "", ""), marks) == (
        MOODLE.format("", 40, ""),
        ["other@example.edu"],
    )


def test_a_roster_s_number_is_not_taken_for_another_student_s_canvas_id(sign_task):
    marks = {("13", "Bea Moss"): 100, ("12", "Ann Lee"): 50}
    assert fill(sign_task(), CANVAS.format("", "", ""), marks) == (
        CANVAS.format("", 10, ""),
        ["13 (Bea Moss)"],
    )


@pytest.mark.parametrize(
    ("maximum", "top", "share"),
    [
        *[("100", "100", "87.5"), ("100.000", "100", "87.5"), ("100,0000", "100", "87,5")],
        *[("5.0", "5", "4.38"), ("10,000", "10", "8,75"), ("3.00000", "3", "2.625")],
        *[("9.9960", "9.996", "8.7465"), ("1,200.00", "1200", "1050"), ("1\u00a0200,0", "1200", "1050")],
    ],
)
def test_marks_are_scaled_to_a_maximum_of_any_decimals_and_never_pass_it(sign_task, maximum, top, share):
    task, cells = sign_task(), [f'"{one}"' if "," in one else one for one in (top, share)]
    moodle, canvas = MOODLE.replace("50.00", f'"{maximum}"'), CANVAS.replace("20.00", f'"{maximum}"')
    for text, system, marks in (
        (moodle, "Moodle", {("71", "Zoë Ek"): 100, ("72", "Al Bo"): 87.5}),
        (canvas, "Canvas", {("11", "leeann"): 100, ("12", "leeann"): 87.5}),
    ):
        assert fill(task, text.format("", "", ""), marks, system)[0] == text.format(*cells, "")


def test_a_mark_that_was_rounded_up_stays_within_the_maximum(sign_task):
    task = sign_task("marks.best = 99.996")
    text = CANVAS.replace("20.00", "5000.00")
    assert fill(task, text.format("", "", ""), {("11", "leeann"): 100}, "Canvas")[0] == text.format(
        5000, "", ""
    )


def test_what_may_be_thousands_is_refused_unless_moodle_itself_writes_it_so(sign_task):
    task, marks = sign_task(), {("71", "Zoë Ek"): 87.5}
    for text in CANVAS.replace("20.00", "2.000"), MOODLE.replace("50.00", '"2,000"'):
        with pytest.raises(UnusableInput, match=r"thousands: write it as 2000 or as 2\.0000"):
            fill(task, text, {})
    text = GERMAN.replace("10,00", "1,000")
    assert fill(task, text.format("", ""), marks, "Moodle")[0] == text.format("0,875", "")


def worksheet(marks, *, blind, identity, dates, teams, workflow):
    """Moodle's columns in its own order, under headings that netgolf doesn't know."""
    times = ["2030年 03月 1日(金曜日) 09:00", "2030年 03月 3日(日曜日) 09:00", "-", "-"]
    columns = [
        (True, "識別子", [f"参加者{number}" for number in (71, 72, 5, 6)]),
        (not blind, "フルネーム", ["Zoë Ek", "Al Bo", "Cy Do", "Di Fu"]),
        (identity and not blind, "ID", ["2030"] * 4),
        (identity and not blind, "部署", ["Art", "Art", "Red", "Red"]),
        (True, "ステータス", ["提出済み", "提出済み - 2 日遅延", "未提出", "未提出"]),
        (dates, "終了日時", ["2030年 01月 1日(火曜日) 00:00"] * 4),
        (teams, "グループ", ["Red", "デフォルトグループ", "C+", "C-"]),
        (workflow == "allocated", "評定者", ["Eve Gu", "", "Eve Gu", ""]),
        (True, "評点", marks),
        (True, "最大評点", ["20.000"] * 4),
        (workflow, "採点ワークフロー状態", ["未採点"] * 4),
        (True, "評定は変更可能です", ["Yes"] * 4),
        (True, "最終更新日時 (提出)", times),
        (True, "最終更新日時 (評定)", ["2031年 01月 1日(水曜日) 00:00"] * 4),
        (True, "フィードバックコメント", ["1"] * 4),
    ]
    shown = ([heading, *cells] for wanted, heading, cells in columns if wanted)
    csv.writer(text := io.StringIO()).writerows(zip(*shown, strict=True))
    return text.getvalue()


def test_a_worksheets_columns_are_found_under_every_setting(sign_task):
    task, either = sign_task(), (False, True)
    for blind, identity, dates, teams, workflow in product(*[either] * 4, (False, True, "allocated")):
        sheet = partial(
            worksheet, blind=blind, identity=identity, dates=dates, teams=teams, workflow=workflow
        )
        whose = ("72", "Red") if teams else ("71", "参加者" if blind else "Zoë Ek")
        assert fill(task, sheet([""] * 4), {whose: 50}, "Moodle") == (sheet([10, "", "", ""]), [])
        book = read_gradebook(Path("export.csv"), task)
        assert book.students[3].name == ("参加者5" if blind else "Cy Do")
        assert [time[:12] for time in book.handed_in.values()] == ["2030年 03月 1日", "2030年 03月 3日"]


def test_a_team_takes_neither_a_like_named_teams_rows_nor_a_hidden_participants(sign_task):
    sheet = partial(worksheet, blind=True, identity=False, dates=False, teams=True, workflow=False)
    marks = {("1", "C+"): 50, ("71", "Renamed"): 100}
    assert fill(sign_task(), sheet([""] * 4), marks, "Moodle") == (sheet(["", "", 10, ""]), ["71 (Renamed)"])


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_those_in_no_group_get_the_mark_of_moodles_default_team(ranked, model_bytes, joint):
    sheet = partial(worksheet, blind=False, identity=True, dates=False, teams=True, workflow=True)
    files = {
        f"{team}_assignsubmission_file{joint}m.h5": model_bytes() for team in ("Red_5", "デフォルトグループ")
    }
    results = ranked(files, sheet([""] * 4), LATE_PENALTY, deadline=datetime(2030, 3, 1, 12))
    assert marks_in(results) == {"Red": 100, "デフォルトグループ": 80, "Cy Do": None, "Di Fu": None}
    assert filled(results.gradebook, results.task, results.standings).decode() == sheet([20, 16, "", ""])
    assert any("To upload again, tick 'Allow updating" in notice for notice in results.notices())


@pytest.mark.parametrize(
    "groups", [("owls", "planners"), ("red_2030", "blue_2030"), ("team_1", "team_2"), ("lab_12", "7_LATE")]
)
def test_a_canvas_group_is_marked_by_the_member_whom_its_file_names(ranked, model_bytes, groups):
    files = {f"{groups[0]}_13_501_m.h5": model_bytes(), f"{groups[1]}_11_502_m.h5": model_bytes(1)}
    results = ranked(files, CANVAS.format("", "", ""))
    assert filled(results.gradebook, results.task, results.standings).decode() == CANVAS.format(12, "", 20)
    [notice] = (notice for notice in results.notices() if "The rest of each group still need marks" in notice)
    assert f"{groups[0]} (Núñez, José)" in notice
    assert f"{groups[1].removesuffix('_LATE')} (Lee, Ann (11))" in notice


def test_a_students_file_that_begins_with_a_number_is_no_groups(ranked, model_bytes):
    files = {"leeann_11_12_2030_m.h5": model_bytes(), "leeann_12_502_2031_m.h5": model_bytes(1)}
    results = ranked(files, CANVAS.format("", "", ""))
    assert filled(results.gradebook, results.task, results.standings).decode() == CANVAS.format(20, 12, "")
    assert not results.assumed


def test_no_control_character_in_a_name_reaches_the_marks_or_the_gradebook(ranked, model_bytes):
    export = MOODLE.format("", "", "").replace("Cy Do", "Cy\x1b \u202eDo").replace("Al Bo", "Al\x9b\tBo")
    files = {"Al\x07 Bo_72_assignsubmission_file/m.h5": model_bytes(), "E\x1bd.h5": model_bytes()}
    results = ranked(files, export)
    assert marks_in(results) == {"Al Bo": 100, "E\\x1bd": 100, "Zoë Ek": None, "Cy Do": None}
    written = filled(results.gradebook, results.task, results.standings).decode()
    assert written == MOODLE.format("", 50, "").replace('"Al Bo"', "Al Bo").replace('"Cy Do"', "Cy Do")
