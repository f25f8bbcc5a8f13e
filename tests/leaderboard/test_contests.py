"""rank_by, size and references, from model files to marks and pages."""

import csv
import json
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.leaderboard import Student, rank, standings_of, standings_table
from netgolf.leaderboard.gradescope.autograder import results_for
from netgolf.leaderboard.gradescope.bundle import write_autograder
from netgolf.leaderboard.grading import grade_file
from netgolf.submissions import write_model
from netgolf.tasks import UnusableTask, copy_task, load_task

BY_REFERENCES = 'marks.by = "references"\n'
REFERENCES = """
[[references]]
name = "TA's <b>baseline"
file = "secret-wide.h5"
mark = 70
[[references]]
name = "par"
file = "secret-par.h5"
mark = 90
"""


@pytest.fixture
def task_with(make_task):
    """The class is whether x0 is above 0. The last 40 rows are for testing, and 0.1 apart on x0."""

    def make(extra=""):
        x0 = np.tile(np.arange(-1.95, 2, 0.1), 3)
        inputs = np.column_stack([x0, np.random.default_rng(0).normal(size=len(x0))])
        return make_task(inputs, x0 > 0, test=40, threshold=0.8, extra=extra)

    return make


def save(path, units=0, wrong=0, used=None):
    """It has 3 parameters, or 4 * units + 1, and gets `wrong` of each 40 rows wrong. Unused units are 0."""
    live = np.float32(np.arange(units or 1) < (used or units or 1))
    layers = [Dense(np.float32([[5], [0]]) * live, -0.5 * wrong * live)]
    if units:
        layers += [Activate("tanh"), Dense(live[:, None], np.zeros(1, "f4"))]
    Path(path).parent.mkdir(exist_ok=True)
    write_model(Network.stack([*layers, Activate("sigmoid")]), path, replace=True)
    Path(f"{path}.toml").write_text('scaling = "none"')
    return Path(path)


@pytest.fixture(autouse=True)
def files(home):
    save("secret-wide.h5", 4)
    save("secret-par.h5", 2)
    save("class/tiny.h5", 0, wrong=6)
    save("class/two.h5", 2, wrong=2)
    save("class/three.h5", 3, wrong=2)
    save("class/pruned.h5", 6, used=1)
    save("class/poor.h5", 1, wrong=14)


def outcome(results):
    return [(one.student.name, one.rank, one.mark) for one in results.standings]


@pytest.mark.parametrize(
    ("keys", "order", "marks"),
    [
        ("", "tiny two three pruned", [100, 86.67, 73.33, 60]),
        ('rank_by = "score"', "pruned two three tiny", [100, 86.67, 73.33, 60]),
        ('rank_by = "score"\nmarks.by = "ratio"', "pruned two three tiny", [100, 90, 90, 70]),
        ('rank_by = "score"\nlimits.parameters = 13', "two three tiny", [100, 80, 60]),
        ('size = "nonzero"\nmarks.by = "ratio"', "pruned tiny two three", [100, 100, 73.33, 68.89]),
        ('size = "macs"\nmarks.by = "ratio"', "tiny two three pruned", [100, 73.33, 68.89, 64.44]),
        (BY_REFERENCES + REFERENCES, "tiny two three pruned", [90, 90, 70, 60]),
        ('rank_by = "score"\n' + BY_REFERENCES + REFERENCES, "pruned two three tiny", [90, 60, 60, 60]),
    ],
)
def test_ranks_and_marks_follow_the_contest(task_with, keys, order, marks):
    ranked = [one for one in outcome(rank(task_with(keys), "class")) if one[1]]
    assert ranked == list(zip(order.split(), range(1, 5), marks, strict=False))


def test_a_size_that_was_never_measured_ranks_last(task_with):
    task = task_with('size = "macs"\nmarks.by = "ratio"')
    old, new = (grade_file(task, Path(f"class/{one}.h5"), Student(one, one)) for one in ("tiny", "three"))
    old = replace(old, grade=replace(old.grade, macs=None))
    assert [(one.student.id, one.mark) for one in standings_of(task, [old, new])] == [
        ("three", 100),
        ("tiny", 60),
    ]


@pytest.mark.parametrize("by", ["rank", "ratio"])
def test_references_are_shown_and_move_no_rank_or_mark(task_with, by):
    alone = outcome(rank(task_with(f'marks.by = "{by}"'), "class"))
    results = rank(task_with(f'marks.by = "{by}"' + REFERENCES), "class")
    assert outcome(results) == alone
    listed = [(one["name"], one["parameters"], one["mark"]) for one in results.to_json()["references"]]
    assert listed == [("par", 9, None), ("TA's <b>baseline", 17, None)]
    table = standings_table(results.task, results.standings)
    assert re.findall(r"tiny|two|three|pruned|\[par|\[TA", table) == [
        "tiny",
        "two",
        "[par",
        "three",
        "[TA",
        "pruned",
    ]


def test_the_site_names_references_but_never_their_files(task_with):
    site = rank(task_with(BY_REFERENCES + REFERENCES), "class").write("out", real_names=True)
    chart, table = site.read_text().split("<table")
    assert ">TA&#39;s &lt;b&gt;baseline</text>" in chart
    assert re.findall(r'scope="row">(?:<a [^>]*>)?(\w+)', table) == [
        "tiny",
        "two",
        "par",
        "three",
        "TA",
        "pruned",
    ]
    assert not any("secret" in path.read_text() for path in site.parent.rglob("*.*"))
    feedback = Path("out/feedback/three.txt").read_text()
    assert "par (9 parameters, test accuracy 100.00%): not matched" in feedback


def test_the_pages_and_the_csv_give_what_is_ranked(task_with):
    site = rank(task_with('rank_by = "score"\nsize = "macs"'), "class").write("out", real_names=True)
    assert "<dt>Best test accuracy</dt><dd>100.00%<small>pruned" in site.read_text()
    assert (
        "The best test score, and then the fewest multiplications." in site.with_name("task.html").read_text()
    )
    assert "<dt>Multiplications</dt><dd>18<" in next(site.parent.glob("entries/pruned*")).read_text()
    assert next(csv.DictReader(Path("out/marks.csv").read_text("utf-8-sig").splitlines()))["macs"] == "18"
    assert (
        "Your entry has 18 multiplications, test accuracy 100.00%."
        in Path("out/feedback/pruned.txt").read_text()
    )


def test_sorting_by_rank_puts_references_back_in_their_places(task_with, page):
    page.goto(rank(task_with(REFERENCES), "class").write("out").absolute().as_uri())
    before = page.locator("tbody th").all_inner_texts()
    for heading in "Student", "Rank":
        page.get_by_role("button", name=heading).click()
    assert page.locator("tbody th").all_inner_texts() == before


def test_the_lowest_error_wins_a_regression(make_task):
    inputs = np.tile([[1.0, 0], [-1, 1]], (10, 1))
    keys = 'rank_by = "score"\nmarks.by = "ratio"'
    task = make_task(inputs, inputs[:, 0], test=10, threshold=0.5, classes=0, extra=keys)
    Path("fits").mkdir()
    for name, slope in ("near", 1.125), ("far", 1.3125):
        write_model(Network.stack([Dense(np.float32([[slope], [0]]), np.zeros(1, "f4"))]), f"fits/{name}.h5")
        Path(f"fits/{name}.toml").write_text('scaling = "none"\ntarget_scaling = "none"')
    assert outcome(rank(task, "fits")) == [("near", 1, 100), ("far", 2, 80)]


def test_an_earlier_entry_gives_the_mark_if_lateness_costs_more_than_a_reference_brings(task_with):
    task, ann = task_with("marks.late_penalty = 15\n" + BY_REFERENCES + REFERENCES), Student("ann", "ann")
    early, late = (grade_file(task, Path(f"class/{one}.h5"), ann) for one in ("three", "two"))
    marks = [standings_of(task, [early, replace(late, days_late=days)])[0].mark for days in (0, 1, 2)]
    assert marks == [90, 75, 70]


def test_an_entry_that_fails_on_the_private_rows_matches_no_passing_reference(task_with):
    task = task_with('split.private = ["0-39"]\n' + BY_REFERENCES + REFERENCES)
    entry = replace(grade_file(task, Path("class/two.h5"), Student("ann", "ann")), private=0.5)
    assert [standings_of(task, [entry], final=final)[0].mark for final in (False, True)] == [90, 0]


def test_a_failing_reference_is_matched_by_any_pass_and_by_a_miss_as_near(task_with):
    save("secret-wide.h5", 4, wrong=14)
    save("class/poorer.h5", wrong=17)
    marks = {name: mark for name, _, mark in outcome(rank(task_with(BY_REFERENCES + REFERENCES), "class"))}
    assert (marks["pruned"], marks["poor"], marks["poorer"]) == (70, 70, 12.5)


def test_a_student_who_hands_in_a_reference_is_flagged(task_with):
    for seed, path in enumerate(["secret-par.h5", "class/honest.h5"]):
        first, second = np.random.default_rng(seed).normal(size=(2, 3, 3)).astype("f4")
        layers = Dense(first[:2], first[2]), Activate("tanh"), Dense(second[:, :1], second[0, 1:2])
        write_model(Network.stack([*layers, Activate("sigmoid")]), path, replace=True)
    shutil.copy("secret-par.h5", "class/thief.h5")
    shutil.copy("secret-par.h5.toml", "class/thief.h5.toml")
    shutil.copy("secret-wide.h5", "class/anybody.h5")
    assert "Same network as a reference (1): thief" in rank(task_with(REFERENCES), "class").notices()


@pytest.mark.parametrize(
    ("spoil", "keys", "words"),
    [
        (
            lambda path: save(path, 2, wrong=14),
            BY_REFERENCES,
            "reference 'par': it fails .* every pass would",
        ),
        (Path.unlink, "", "reference 'par': there is no file .*secret-par.h5"),
        (lambda path: path.write_text("notes"), "", "reference 'par': .*secret-par.h5 is invalid: "),
        (
            lambda path: save(path, 9),
            "limits.units = 8\n" + BY_REFERENCES,
            "reference 'par': it breaks a limit",
        ),
    ],
)
def test_a_bad_reference_is_named(task_with, spoil, keys, words):
    spoil(Path("secret-par.h5"))
    with pytest.raises(UnusableTask, match=words):
        rank(task_with(keys + REFERENCES), "class")


def test_the_students_copy_gives_no_marks_without_the_references(task_with):
    handout = load_task(copy_task(task_with(BY_REFERENCES + REFERENCES), "handout")[0])
    with pytest.raises(UnusableTask, match="use the instructor's task file"):
        rank(handout, "class")


def test_the_autograder_marks_by_its_own_copy_of_the_references(task_with):
    write_autograder(task_with('size = "nonzero"\n' + BY_REFERENCES + REFERENCES), "autograder.zip")
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall("source")
    for path in Path().glob("secret*"):
        path.unlink()
    [file] = Path("source/task").glob("*.toml")
    results = results_for(load_task(file), save("upload/model.h5", 3).parent)
    assert results["score"] == 70
    assert results["leaderboard"][0] == {"name": "nonzero parameters", "value": 6, "order": "asc"}
    assert "secret" not in json.dumps(results)


def test_gradescope_lists_the_score_first_if_that_is_ranked(task_with):
    columns = results_for(task_with('rank_by = "score"'), save("upload/model.h5", wrong=2).parent)[
        "leaderboard"
    ]
    assert columns[0] == {"name": "test accuracy", "value": 0.95, "order": "desc"}
