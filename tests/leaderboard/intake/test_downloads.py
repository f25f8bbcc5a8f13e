import os
import random
import re
import shutil
import subprocess
import sys
import tracemalloc
import unicodedata
import zipfile
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
from netgolf.leaderboard import UnusableInput, grading, rank
from netgolf.leaderboard.gradescope.autograder import results_for
from netgolf.leaderboard.intake import archives, gradescope_metadata as gradescope_export, unpacking
from netgolf.leaderboard.intake.archives import BLOCK_BYTES
from netgolf.leaderboard.intake.attempts import intake_of
from netgolf.leaderboard.intake.unpacking import Unpacker
from netgolf.submissions import grade


def sizes(results):
    return {one.student.name: one.grade.parameters for one in results.standings}


def outcomes(results):
    return {handled.path: handled.outcome for handled in results.files}


def test_a_plain_class_has_a_file_or_a_folder_for_each_student(sign_task, model_bytes, zipped, download):
    files = {
        "ann.lee.h5": model_bytes(2),
        "ann.lee.onnx": model_bytes(1, suffix=".onnx"),
        "ann.lee.pdf": b"%PDF",
        "bo/week 2/model.keras": model_bytes(2, suffix=".keras"),
        "bo/scaler.pkl": b"\x80\x04",
        "cy.zip": zipped({"mine/in.zip": zipped({"m.h5": model_bytes(3)}), "__MACOSX/mine/._m.h5": b"x"}),
        "di.keras.zip": model_bytes(4, suffix=".keras"),
        "ed/renamed.txt": model_bytes(5),
        "flo/model.pkl": b"\x80\x04",
        "gus/report.pdf": b"%PDF",
        "README.txt": b"",
    }
    files = {f"Golf/all/{name}": content for name, content in files.items()}
    files |= {"__MACOSX/Golf/._ann.h5": b"x", "Golf/.DS_Store": b"x"}
    results = rank(sign_task(), download(files))
    assert sizes(results) == {"ann.lee": 5, "bo": 9, "cy": 13, "di": 17, "ed": 21, "flo": None, "gus": None}
    flo, gus = results.standings[-2:]
    assert "pickle" in flo.grade.reason
    assert (gus.flags, gus.mark, flo.mark) == (("missing",), None, None)
    told = outcomes(results)
    assert set(files) <= set(told)
    assert told["Golf/all/cy.zip/mine/in.zip/m.h5"] == "counts"
    assert told["Golf/all/ann.lee.h5"] == "graded, but another counts"
    assert {Path(path).name for path, outcome in told.items() if outcome.startswith("passed over")} == {
        *("ann.lee.pdf", "scaler.pkl", "report.pdf", "README.txt")
    }


def test_a_lone_folder_with_one_model_is_a_student(sign_task, model_bytes, download):
    assert sizes(rank(sign_task(), download({"ann/model.h5": model_bytes()}))) == {"ann": 3}


def test_names_with_numbers_are_not_taken_for_those_of_canvas(sign_task, model_bytes, download):
    files = {"ann_8_16_relu.h5": model_bytes(), "bo_8_16_relu.h5": model_bytes(1)}
    assert sizes(rank(sign_task(), download(files))) == {"ann_8_16_relu": 3, "bo_8_16_relu": 5}


def test_canvas(sign_task, model_bytes, zipped, download):
    files = {
        "leeann_11_501_model-1.h5": model_bytes(1, weights=(0, 5)),
        "leeann_11_502_model-2.toml": b'columns = ["x1", "x0"]',
        "leeann_LATE_12_503_net_2_3_final.h5": model_bytes(2),
        unicodedata.normalize("NFD", "núñez_josé_13_504_work.zip"): zipped({"a/m.h5": model_bytes(3)}),
        "webbwill_LATE_14_link.html": b"<a>",
        "LATE_anon_Xy3Zq_505_m.h5": model_bytes(4),
        "emailed.h5": model_bytes(5),
    }
    results = rank(sign_task(), download({f"submissions/{name}": data for name, data in files.items()}))
    assert [
        (one.student.name, one.student.id, one.rank, one.entry.days_late) for one in results.standings
    ] == [
        *[("leeann (11)", "11", 1, 0), ("leeann (12)", "12", 2, 1), ("núñez_josé", "13", 3, 0)],
        *[("anonymous Xy3Zq", "Xy3Zq", 4, 1), ("emailed", "emailed", 5, 0), ("webbwill", "14", None, 0)],
    ]


@pytest.mark.parametrize("joint", ["_/", "/", "_"])
def test_moodle(sign_task, model_bytes, download, joint):
    files = {
        f"Zoë O'Neil_71_assignsubmission_file{joint}my_model.h5": model_bytes(),
        f"Zoë O'Neil_71_assignsubmission_onlinetext{joint}onlinetext.html": b"<p>",
        f"李 明_72_assignsubmission_file{joint}m.h5": model_bytes(1),
        f"Al Text_73_assignsubmission_onlinetext{joint}onlinetext.html": b"<p>",
    }
    assert sizes(rank(sign_task(), download(files))) == {"Zoë O'Neil": 3, "李 明": 5, "Al Text": None}


def test_blackboard_with_several_attempts_and_a_deadline(sign_task, model_bytes, download):
    first, second = (f"HW_2_a_lee_attempt_2030-01-0{day}-09-00-00" for day in (1, 4))
    files = {
        f"{first}.txt": b"Name: Ann (Annie) Lee (a_lee)\r\nAssignment: HW_2\r\n",
        f"{first}_m.h5": model_bytes(2),
        f"{second}.txt": f"Name: Ann (Annie) Lee (a_lee)\r\n\tOriginal filename: n é.toml\r\n"
        f"\tFilename: {second}_n20e9.toml\r\n\tOriginal filename: n é.h5\r\n\t"
        f"Filename: {second}_x.h5".encode(),
        f"{second}_x.h5": model_bytes(1, weights=(0, 5)),
        f"{second}_n20e9.toml": b'columns = ["x1", "x0"]',
        "HW_2_b_o_attempt_2030-01-01-10-00-00_m.h5": model_bytes(3),
    }
    results = rank(sign_task(), download(files), deadline=datetime(2030, 1, 2, 12))
    assert not any(handled.is_passed_over for handled in results.files)
    ann, bo = results.standings
    assert (ann.student.name, ann.student.id, bo.student.id) == ("Ann (Annie) Lee", "a_lee", "b_o")
    assert (ann.grade.parameters, ann.entries, ann.entry.days_late, bo.entry.days_late) == (5, 2, 2, 0)


def test_gradescope(sign_task, model_bytes, download):
    metadata = (
        "---\nsubmission_81:\n  :submitters:\n  - :name: Zoë O'Neil\n    :email: z@example.edu\n"
        "  :score: 1.0\n  :results:\n    tests:\n    - :name: units\n"
        "submission_82:\n  :id: 82\n  :submitters:\n  - :name: 'Al: Bo'\n    :email: a@example.edu\n"
        "  - :name: Cy\n    :email: c@example.edu\n  :score: 0.0\n"
    )
    files = {
        "assignment_5_export/submission_metadata.yml": metadata.encode(),
        "assignment_5_export/submission_81/m.h5": model_bytes(),
        "assignment_5_export/submission_82/m.h5": model_bytes(1),
    }
    assert [(one.student.name, one.student.id) for one in rank(sign_task(), download(files)).standings] == [
        ("Zoë O'Neil", "z@example.edu"),
        ("Al: Bo & Cy", "a@example.edu & c@example.edu"),
    ]


def test_gradescope_partners_without_addresses_each_get_feedback(sign_task, model_bytes, zipped):
    metadata = "submission_1:\n  :submitters:\n  - :name: Al\n  - :name: Cy\n"
    zipped({"submission_metadata.yml": metadata, "submission_1/m.h5": model_bytes()}, "class.zip")
    rank(sign_task(), "class.zip").write("out")
    assert sorted(path.read_text().split()[2] for path in Path("out/feedback").iterdir()) == ["Al", "Cy"]


def test_a_student_with_an_empty_folder_is_listed(sign_task, model_bytes, zipped):
    zipped({"ann/": b"", "ann/m.h5": model_bytes(), "bo/": b"", "cy/": b"", "cy/.DS_Store": b""}, "class.zip")
    shutil.unpack_archive("class.zip", "class")
    for source in "class.zip", "class":
        assert sizes(rank(sign_task(), source)) == {"ann": 3, "bo": None, "cy": None}


@pytest.mark.parametrize("charset", ["utf-8", "cp437"])
def test_accented_names_survive_a_zip_that_does_not_say_how_it_spells_them(
    sign_task, model_bytes, zipped, charset
):
    name = "José.h5".encode(charset)
    stand_in = "Q" * len(name)
    Path("class.zip").write_bytes(zipped({stand_in: model_bytes()}).replace(stand_in.encode(), name))
    assert sizes(rank(sign_task(), "class.zip")) == {"José": 3}


def test_an_onnx_file_finds_its_weights_beside_it(sign_task, model_bytes, download):
    import onnx

    model = onnx.load_from_string(model_bytes(40, suffix=".onnx"))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.onnx.data", size_threshold=0)
    files = {
        f"ann_11_50{n}_{name}": Path(name).read_bytes() for n, name in enumerate(["m.onnx", "m.onnx.data"])
    }
    assert sizes(rank(sign_task(), download(files))) == {"ann": 161}


def test_a_model_is_searched_for_the_name_of_its_weights_without_being_held_in_memory(download):
    model = bytes(16 * BLOCK_BYTES - 5) + b"m.onnx.data"  # across the end of a block
    source = download({"ann/m.onnx": model, "ann/m.onnx.data": b"1", "ann/other.data": b"2"})
    with intake_of(Path(source)) as intake, Unpacker(intake.attempts[0].student) as unpacker:
        (found,) = unpacker.models_among(intake.attempts[0].files)
        tracemalloc.start()
        try:
            with unpacker.laid_out(found) as path:
                assert {one.name for one in path.parent.iterdir()} == {"m.onnx", "m.onnx.data"}
            assert tracemalloc.get_traced_memory()[1] < len(model) / 2
        finally:
            tracemalloc.stop()


def test_a_bad_zip_costs_only_its_own_student(sign_task, model_bytes, zipped, monkeypatch, tmp_path):
    monkeypatch.setattr(unpacking, "MAX_FILE_BYTES", 2**20)
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 2**21)
    monkeypatch.setattr(unpacking, "MAX_ZIPPED_FILES", 20)
    good = deep = zipped({"m.h5": model_bytes()})
    for _ in range(3):
        deep = zipped({"in.zip": deep})
    files = {
        "good.zip": good,
        "cut.zip": good[:-30],
        "flipped.zip": good[:200] + bytes(50) + good[250:],
        "deep.zip": deep,
        "huge.zip": zipped({"m.h5": bytes(2**20 + 1)}),
        "many.zip": zipped({f"{number}.txt": b"" for number in range(21)}),
        "sum.zip": zipped({f"{number}.h5": bytes(2**20) for number in range(3)}),
        "odd.zip": zipped({"m.h5": model_bytes()}, compression=zipfile.ZIP_BZIP2),
        "climber.zip": zipped({"../../out.h5": model_bytes(), f"{tmp_path}/root.h5": model_bytes()}),
    }
    zipped(files, "class.zip")
    task = sign_task()
    before = set(tmp_path.rglob("*.h5"))
    results = rank(task, "class.zip")
    reasons = {one.student.name: one.grade.reason for one in results.standings}
    assert (reasons.pop("good"), reasons.pop("climber")) == (None, None)
    assert set(tmp_path.rglob("*.h5")) == before
    wanted = {"cut": "cut off", "flipped": "damaged", "deep": "nested 3", "huge": "1 MiB", "many": "20 files"}
    for name, words in (wanted | {"odd": "compression"}).items():
        assert words in reasons[name]
    assert "limit of 2 MiB" in outcomes(results)["sum.zip/2.h5"]


def test_no_damage_to_a_students_zip_stops_the_class(sign_task, zipped):
    whole, chance, files = (
        zipped({"a/m.h5": b"x" * 40, "é.zip": zipped({"m.toml": b""})}),
        random.Random(0),
        {},
    )
    for number in range(300):
        files[f"{number}.zip"] = damaged = bytearray(whole)
        for _ in range(3):
            damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 255, chance.randrange(256)])
    zipped(files, "class.zip")
    standings = rank(sign_task(), "class.zip").standings
    assert len(standings) == 300
    assert not [one.grade.reason for one in standings if "netgolf failed" in one.grade.reason]


def test_a_fault_in_grading_one_file_does_not_stop_the_rest(sign_task, model_bytes, download, monkeypatch):
    real = grading.fingerprint
    monkeypatch.setattr(
        grading, "fingerprint", lambda *given: real(*given) if given[2].hidden_layers else 1 / 0
    )
    results = rank(sign_task(), download({"ann.h5": model_bytes(), "bo.h5": model_bytes(1)}))
    assert sizes(results) == {"bo": 5, "ann": None}
    assert results.standings[1].grade.verdict == "ungraded"
    assert "ZeroDivisionError" in results.standings[1].grade.reason


def test_a_download_that_cannot_be_used_is_refused_with_the_cause(
    sign_task, model_bytes, zipped, monkeypatch
):
    task = sign_task()
    Path("cut.zip").write_bytes(zipped({"a.h5": model_bytes(), "b.h5": b""}, "two.zip")[:-30])
    zipped({"notes.txt": b""}, "none.zip")
    for source, cause in {"cut.zip": "cut off", "none.zip": "no model file", "gone": "not a folder"}.items():
        with pytest.raises(UnusableInput, match=cause):
            rank(task, source)
    with pytest.raises(UnusableInput, match="leave out the deadline"):
        rank(task, "two.zip", deadline=datetime(2030, 1, 1))
    monkeypatch.setattr(archives, "MAX_FILES", 1)
    with pytest.raises(UnusableInput, match="limit of 1 files"):
        rank(task, "two.zip")


SWAPPED, STRAIGHT = b'columns = ["x1", "x0"]', b'columns = ["x0", "x1"]'


def test_a_model_on_canvas_takes_the_declaration_that_was_meant_for_it(sign_task, model_bytes, download):
    swapped = model_bytes(weights=(0, 5))
    files = {"ann_1_10_model.h5": swapped, "ann_1_11_model.toml": STRAIGHT, "ann_1_12_model-1.toml": SWAPPED}
    files |= {"bo_2_20_m.h5": swapped, "bo_2_21_m.toml": SWAPPED}
    files |= {"bo_2_22_m-1.h5": model_bytes(1), "bo_2_23_m-1.toml": STRAIGHT}
    files |= {"cy_3_30_n-8.h5": model_bytes(1), "cy_3_31_n-4.h5": swapped}
    files |= {"cy_3_32_n-4.toml": SWAPPED, "cy_3_33_n-8.toml": STRAIGHT}
    results = rank(sign_task(), download(files))
    assert [(one.rank, one.grade.parameters) for one in results.standings] == [(1, 3)] * 3
    assert [handled.path for handled in results.files if handled.is_passed_over] == ["ann_1_11_model.toml"]


@pytest.mark.parametrize(
    ("beside", "declared"),
    [
        ({"MODEL.toml": SWAPPED, "other.h5": b""}, True),
        ({"NET.Toml": SWAPPED, "Model.toml": STRAIGHT}, True),
        ({"inputs.toml": SWAPPED, "pyproject.toml": b"[project]", "task.toml": b"split=1\ncolumns=1"}, True),
        ({"inputs.toml": SWAPPED, "last.weights.h5": b""}, True),
        ({"inputs.toml": SWAPPED, "more.toml": SWAPPED}, False),
        ({"inputs.toml": SWAPPED, "other.h5": b""}, False),
        ({"model.toml": SWAPPED, "model.h5": b""}, False),
    ],
)
def test_the_same_declaration_is_found_at_home_and_at_hand_in(
    sign_task, model_bytes, zipped, beside, declared
):
    task = sign_task()
    files = beside | {"net.h5": model_bytes(weights=(0, 5))}
    zipped({f"ann/{name}": data for name, data in files.items()} | {"bo/": b""}, "c.zip")
    shutil.unpack_archive("c.zip")
    verdicts = grade(task, "ann/net.h5").verdict, rank(task, "c.zip").standings[0].grade.verdict
    assert verdicts == ("pass" if declared else "fail",) * 2


def test_a_download_is_recognised_wherever_it_lies(sign_task, model_bytes, zipped):
    task, ann, bo = sign_task(), model_bytes(), model_bytes(1)
    for names in (
        ("ann_1_10_m.h5", "bo_2_20_m.h5"),
        ("ann_1_assignsubmission_file/m.h5", "bo_2_assignsubmission_file/m.h5"),
        ("HW_ann_attempt_2030-01-01-09-00-00_m.h5", "HW_bo_attempt_2030-01-01-09-00-00_m.h5"),
    ):
        files = dict(zip(names, (ann, bo), strict=True))
        unpacked = {f"all/{name}": data for name, data in files.items()}
        for layout in (
            {"all.zip": zipped(files)},
            unpacked | {"all.zip": zipped(files)},
            {f"one/{name}": data for name, data in files.items()} | {f"two/x/{names[1]}": bo},
            unpacked | {"solution.h5": ann},
        ):
            zipped(layout, "class.zip")
            assert sizes(results := rank(task, "class.zip")) == {"ann": 3, "bo": 5}
        assert results.notices()[0].endswith("outside the download's folder, all/: solution.h5")


@pytest.mark.parametrize(
    ("paths", "students"),
    [
        ("class/ann.h5", "ann"),
        ("ann/src/m.h5", "ann"),
        ("ann/first.h5 ann/second.h5", "ann"),
        ("Downloads/hw3/ann/best.h5", "ann"),
        ("golf/ann.h5 golf/bo.h5", "ann bo"),
    ],
)
def test_a_tiny_class_is_named_as_well_as_can_be_and_the_instructor_told(
    sign_task, model_bytes, download, paths, students
):
    results = rank(sign_task(), download(dict.fromkeys(paths.split(), model_bytes())))
    assert list(sizes(results)) == students.split()
    assert results.notices()[0].startswith(f"The class was taken to be {students.replace(' ', ', ')}.")


def test_a_plain_class_may_be_zipped_twice_or_lie_beside_its_zip(sign_task, model_bytes, zipped, download):
    files = {"ann.h5": model_bytes(), "bo.h5": model_bytes(1)}
    assert sizes(rank(sign_task(), download({"all.zip": zipped(files)}))) == {"ann": 3, "bo": 5}
    both = {"all.zip": zipped(files), **{f"all/{name}": data for name, data in files.items()}}
    assert sizes(rank(sign_task(), download(both))) == {"ann": 3, "bo": 5}


def test_a_students_own_numbered_files_are_no_canvas_download(sign_task, model_bytes, download):
    files = {f"ann/net_{units}_{2 * units}_relu.h5": model_bytes(units) for units in (1, 2, 3)}
    files |= {"bo/m.h5": model_bytes(), "cy/.DS_Store": b""}
    assert sizes(rank(sign_task(), download(files))) == {"bo": 3, "ann": 5, "cy": None}


def test_one_canvas_id_under_two_names_is_one_student(sign_task, model_bytes, download):
    files = {"doe_1_10_m.h5": model_bytes(2), "roe_1_30_m.h5": model_bytes(), "bo_2_20_m.h5": model_bytes(1)}
    results = rank(sign_task(), download(files))
    assert sizes(results) == {"roe": 3, "bo": 5}
    assert "id 1: roe, doe" in results.notices()[0]


def test_a_penalty_never_silently_does_nothing(sign_task, model_bytes, zipped):
    task = sign_task("marks.late_penalty = 10")
    for name, remedy in {
        "HW_ann_attempt_2030-01-01-09-00-00_m.h5": "--deadline",
        "Ann_1_assignsubmission_file/m.h5": "--gradebook",
    }.items():
        zipped({name: model_bytes()}, "class.zip")
        with pytest.raises(UnusableInput, match=f"late penalty.*{remedy}"):
            rank(task, "class.zip")
    zipped({"ann_LATE_1_10_m.h5": model_bytes(), "bo.h5": model_bytes()}, "class.zip")
    assert re.fullmatch(r"No late penalty.*\(1\): bo", rank(task, "class.zip").notices()[0])


def test_gradescopes_metadata_is_read_as_yaml_within_limits(sign_task, model_bytes, zipped, monkeypatch):
    def ranked(metadata, **options):
        zipped({"submission_metadata.yml": metadata, "submission_1/m.h5": model_bytes()}, "class.zip")
        return rank(sign_task(), "class.zip", **options)

    metadata = (
        "submission_1:\n  :history:\n  - :created_at: &1 2030-01-02 02:00:00.000000000 -08:00\n"
        '    :submitters:\n    - :name: Old\n  :submitters:\n  - :name: "Zo\\xEB\n      Ek"\n'
        "  :created_at: *1\n  :score: !!python/object:no.Such {}\n"
    )
    deadline = datetime(2030, 1, 1, 9, tzinfo=UTC).astimezone().replace(tzinfo=None)
    results = ranked(metadata, deadline=deadline)
    assert [(one.student.name, one.entry.days_late) for one in results.standings] == [("Zoë Ek", 2)]
    assert outcomes(results)["submission_metadata.yml"].startswith("read")
    monkeypatch.setattr(gradescope_export, "MAX_METADATA_BYTES", 2**20)
    for text, cause in {"a: [": "line", "[" * 200: "nested", " " * 2**21: "1 MiB"}.items():
        with pytest.raises(UnusableInput, match=f"submission_metadata.yml can't be read.*{cause}"):
            ranked(text)


def test_checkpoints_do_not_crowd_out_the_model(sign_task, model_bytes, download, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_MODELS", 2)
    files = {f"ann/{name}": b"" for name in ("a.weights.h5", "b.weights.h5", "logs/a.h5", "logs/b.h5")}
    files |= {"ann/model.h5": model_bytes(), "bo/m.h5": model_bytes(1)}
    assert sizes(rank(sign_task(), download(files))) == {"ann": 3, "bo": 5}


def test_an_accented_model_is_graded_in_an_ascii_locale(sign_task, model_bytes, zipped):
    zipped({"ann/modèle.h5": model_bytes(weights=(0, 5)), "ann/modèle.toml": SWAPPED}, "class.zip")
    code = (
        "from netgolf.leaderboard import rank; from netgolf.tasks import load_task; "
        f"print(rank(load_task({str(sign_task().source)!r}), 'class.zip').standings[0].mark)"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=ascii_only).split() == [b"100.0"]


@pytest.mark.parametrize(
    ("paths", "students"),
    [
        (
            "red_26_1_90_m.h5 blue_26_2_91_m.h5 gold_3_92_26_m.h5",
            {"red_26": "1", "blue_26": "2", "gold": "3"},
        ),
        ("team_1_11_90_m.h5 team_2_12_91_m.h5", {"team_1": "11", "team_2": "12"}),
        ("red_26_1_90_m.h5 red_26_1_91_n.h5", {"red_26": "1"}),
        ("ann_1_90_26_m.h5 ann_1_91_27_m.h5 bo_2_92_26_m.h5", {"ann": "1", "bo": "2"}),
    ],
)
def test_a_canvas_group_whose_name_ends_in_a_number_keeps_it(sign_task, model_bytes, zipped, paths, students):
    zipped(dict.fromkeys(paths.split(), model_bytes()), "class.zip")
    assert {one.student.name: one.student.id for one in rank(sign_task(), "class.zip").standings} == students


def test_an_unzipped_keras_file_is_graded_as_its_zip_is(sign_task, model_bytes, unzipped, zipped, download):
    swapped = partial(unzipped, weights=(0, 5))
    files = {"ann.keras": model_bytes(1, suffix=".keras")}
    files |= swapped("bo.keras/", 1) | {"bo.toml": SWAPPED, "bo.keras/assets/words.txt": b""}
    files |= swapped("cy/net.keras/", 1) | {"cy/net.toml": SWAPPED} | unzipped("cy/big.keras/", 2)
    files |= swapped("di/", 1) | {"di/MODEL.toml": SWAPPED}
    files |= {"ed.zip": zipped(swapped("work/net/", 1) | {"work/net.toml": SWAPPED})}
    files |= {"flo.zip": zipped(dict(sorted(swapped("", 1).items()))), "flo.toml": SWAPPED}
    files |= unzipped("gus/") | {"gus/config.json": b'{"epochs": 3}'}
    results = rank(sign_task(), download(files))
    *passed, gus = results.standings
    assert [one.student.name for one in passed] == ["ann", "bo", "cy", "di", "ed", "flo"]
    assert {(one.rank, one.grade.parameters, one.grade.test) for one in passed} == {
        (1, 5, passed[0].grade.test)
    }
    assert "weights only" in gus.grade.reason
    assert outcomes(results)["bo.keras"] == outcomes(results)["cy/net.keras"] == "counts"
    assert {handled.student.name for handled in results.files if handled.is_passed_over} == {"gus"}


@pytest.mark.parametrize(
    "prefix",
    [
        *("class/ann.keras/", "ann/m.keras/", "ann_1_10_", "ann_1_10_m.keras/"),
        *("ann_1_assignsubmission_file/m.keras/", "ann_1_assignsubmission_file_"),
        *("HW_ann_attempt_2030-01-01-09-00-00_", "HW_ann_attempt_2030-01-01-09-00-00_m.keras/"),
    ],
)
def test_an_unzipped_keras_file_is_found_in_any_download(sign_task, unzipped, zipped, prefix):
    zipped(unzipped(prefix), "class.zip")
    assert sizes(rank(sign_task(), "class.zip")) == {"ann": 3}


@pytest.mark.parametrize("prefix", ["", "m.keras/"])
def test_gradescope_may_unzip_a_keras_file(sign_task, unzipped, download, prefix):
    assert results_for(sign_task(), Path(download(unzipped(prefix))))["leaderboard"][0]["value"] == 3
