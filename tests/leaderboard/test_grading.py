from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Dense, Network
from netgolf.leaderboard import Student, grade_cache, grading, rank
from netgolf.submissions import write_model


def write(name, seed):
    kernel = np.random.default_rng(seed).normal(size=(48, 3)).astype("f4")
    write_model(Network.stack([Dense(kernel, None)]), Path("class", name), replace=True)


@pytest.fixture
def graded(monkeypatch):
    """The names of the files that have been graded since it was last called."""
    names, real = [], grading.grade_file
    monkeypatch.setattr(grading, "grade_file", lambda *given: names.append(given[1].name) or real(*given))
    return lambda: sorted(names.pop() for _ in list(names))


def test_rank_grades_again_only_what_has_changed(image_task, graded, monkeypatch):
    task = image_task()
    for name, seed in ("ann.onnx", 0), ("bo.h5", 1), ("cy.keras", 1):
        write(name, seed)
    first = rank(task, "class").to_json()
    assert graded() == ["ann.onnx", "bo.h5", "cy.keras"]
    assert sum(any("same network" in flag for flag in one["flags"]) for one in first["entries"]) == 2
    assert (rank(task, "class").to_json(), graded()) == (first, [])

    write("ann.onnx", 2)
    Path("class/bo.toml").write_text("epochs = 3")
    rank(task, "class")
    assert graded() == ["ann.onnx", "bo.h5"]
    rank(task := image_task(seed=1), "class")
    assert len(graded()) == 3
    monkeypatch.setattr(grade_cache, "_grader", lambda: "another release")
    rank(task, "class")
    assert len(graded()) == 3


def test_a_damaged_cache_is_graded_anew(image_task, graded):
    task = image_task()
    write("ann.h5", 0)
    first = rank(task, "class").to_json()
    [kept] = grade_cache.GradeCache.of(task).folder.iterdir()
    kept.write_bytes(kept.read_bytes()[:50])
    assert (rank(task, "class").to_json(), graded()) == (first, ["ann.h5"] * 2)


@pytest.mark.parametrize(("seconds", "verdict"), [(1, "fail"), (1e-9, "queued")])
def test_a_model_is_queued_by_the_time_that_it_would_take(image_task, monkeypatch, seconds, verdict):
    monkeypatch.setattr(grading, "QUICK_SECONDS", seconds)
    write("ann.h5", 0)
    entry = grading.grade_file(image_task(), Path("class/ann.h5"), Student("a", "Ann"), if_quick=True)
    assert entry.grade.verdict == verdict
