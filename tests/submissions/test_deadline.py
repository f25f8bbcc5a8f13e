"""What a grade may cost in time and in memory. The clock here moves by a second for each row predicted."""

import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.leaderboard.entries import Student
from netgolf.leaderboard.gradescope.autograder import results_for
from netgolf.leaderboard.grading import grade_file
from netgolf.submissions import Declaration, deadline, grade, read_model, write_model
from netgolf.submissions.grading import grader

UNSCALED = Declaration(scaling="none")


def network(*widths):
    shapes = zip((1, *widths), (*widths, 1), strict=True)
    return Network.stack([*(Dense(np.ones(shape, "f4"), None) for shape in shapes), Activate("sigmoid")])


@pytest.fixture
def clock(monkeypatch):
    clock, real = SimpleNamespace(rows=0), Network.predict

    def predict(self, rows, precision=None):
        clock.rows += 0 if precision else len(rows)  # only tiny networks are run again in other precisions
        return real(self, rows, precision)

    monkeypatch.setattr(Network, "predict", predict)
    monkeypatch.setattr(deadline, "time", SimpleNamespace(thread_time=lambda: clock.rows))
    return clock


@pytest.fixture
def task_of(make_task):
    return lambda rows, extra="": make_task(
        np.ones((rows, 1)), np.ones(rows), test=2, threshold=1, extra=extra
    )


@pytest.mark.parametrize(
    ("widths", "extra", "rule"),
    [([257], "", "units"), ([1] * 6, "", "hidden_layers"), ([2], "limits.parameters = 3", "parameters")],
)
def test_a_model_over_a_limit_on_size_fails_without_being_run(task_of, clock, netgolf, widths, extra, rule):
    task = task_of(4, extra)
    Path("in").mkdir()
    write_model(model := network(*widths), "in/m.h5")
    result = netgolf("grade made.toml in/m.h5 --json", status=1).json
    assert (result["verdict"], result["parameters"], result["hidden_layers"]) == (
        "fail",
        model.parameters,
        widths,
    )
    assert result["train"] is result["test"] is result["inputs"] is None
    assert [check["rule"] for check in result["checks"] if check["status"] == "fail"] == [rule]
    assert [check["status"] for check in result["checks"][:2]] == ["unverified"] * 2
    assert "was not run" in netgolf("grade made.toml in/m.h5", status=1).output
    assert "was not run" in results_for(task, Path("in"))["output"]
    assert clock.rows == 0


def test_guessing_and_scoring_share_one_deadline(task_of, clock):
    assert grade(task_of(10), network(), UNSCALED).verdict == "pass"
    assert "more than the limit of 10 s" in grade(task_of(11), network(), UNSCALED).reason
    assert grade(task_of(10), network()).verdict == "invalid"


def test_a_slow_model_is_cut_off_within_its_rows_by_a_limit_that_grows_with_them(task_of, clock):
    result = grade(task_of(5000, "limits.units = 50_000"), network(50_000), UNSCALED)
    assert (result.verdict, "limit of 15 s" in result.reason) == ("invalid", True)
    assert clock.rows < 50


def test_private_rows_and_the_fingerprint_change_no_verdict(task_of, clock, monkeypatch):
    write_model(network(), "m.h5")
    limit, ann = grader.time_limit(task_of(8)), Student("ann", "Ann")
    task = task_of(1008, 'split.private = ["0-999"]')
    assert grader.time_limit(task) == limit
    graded = grade_file(task, Path("m.h5"), ann, UNSCALED)
    assert (graded.grade.verdict, graded.private) == ("pass", 1)
    assert graded.fingerprint
    monkeypatch.setattr(
        "netgolf.leaderboard.grading.fingerprint",
        lambda task, model, result: result.pipeline.outputs(model, np.ones((100, 1))),
    )
    graded = grade_file(task_of(8), Path("m.h5"), ann, UNSCALED)
    assert (graded.grade.verdict, graded.fingerprint) == ("pass", None)


def zipped(path):
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile("z.keras", "w", zipfile.ZIP_DEFLATED) as small:
        for name in whole.namelist():
            small.writestr(name, whole.read(name))
    return "z.keras"


def with_side_file(path):
    onnx.save(onnx.load(path), "side.onnx", save_as_external_data=True, location="side.data")
    return "side.onnx"


@pytest.mark.parametrize(("name", "shrink"), [("m.h5", str), ("m.keras", zipped), ("m.onnx", with_side_file)])
def test_large_models_are_graded_in_turn_and_hold_up_no_others(name, shrink):
    write_model(large := network(1100, 1100), name)
    write_model(network(256, 256, 256), small := f"small-{name}")
    path = shrink(name)
    with ThreadPoolExecutor(2) as pool:
        with deadline.within(1000):
            read_model(path)
            second = pool.submit(read_model, path)
            assert pool.submit(read_model, small).result(120).hidden_layers == [256] * 3
            assert not wait([second], 1).done
        assert second.result().parameters == large.parameters
