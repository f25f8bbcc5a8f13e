"""A score that may not be its author's says so first, with advice that gives the author's."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from netgolf.submissions import Declaration, Grade, grade, write_model
from netgolf.submissions.grading.grader import BLAMES_THE_GUESS, may_be_misfed
from netgolf.tasks import load_task
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler

RANDOM = np.random.default_rng(0)
TRUE = RANDOM.normal(size=(500, 3)).clip(-2.5, 2.5)
ILL = TRUE @ [2, 1, 1] + RANDOM.normal(size=500) > 0
WHOLE = (TRUE * [20, 5, 8] + [120, 30, 50]).round()
WITH_ZEROS = WHOLE * (RANDOM.random((500, 3)) > [0.2, 0, 0])


def fitted(inputs, truth=ILL):
    """As arrays, with its author's training score."""
    model = LogisticRegression(C=1e4, max_iter=1000).fit(inputs[:400], truth[:400])
    layers = [(model.coef_.T, model.intercept_, "sigmoid" if len(model.coef_) == 1 else "softmax")]
    return layers, pytest.approx(model.score(inputs[:400], truth[:400]))


def standard(inputs):
    return StandardScaler().fit(inputs[:400]).transform(inputs)


def top(result):
    return str(result).split("\n\n")[0]


def filled():
    inputs = WITH_ZEROS.copy()
    inputs[inputs[:, 0] == 0, 0] = np.median([one for one in inputs[:400, 0] if one])
    return inputs


@pytest.mark.parametrize(("threshold", "told"), [(0.6, "were fed as zeros"), (0.99, "by the median")])
def test_an_undeclared_fill_is_told_first_with_lines_that_work(make_task, threshold, told):
    task = make_task(WITH_ZEROS, ILL, test=100, threshold=threshold)
    model, measured = fitted(standard(filled()))
    write_model(model, "net.onnx")
    result = grade(task, "net.onnx")
    assert told in top(result)
    assert str(result).count(told) == 1
    assert top(Grade.from_record(result.to_record())) == top(result)
    assert result._repr_html_().index(told) < result._repr_html_().index("<table")
    lines = re.findall(r"`(.*?)`", result.doubts[0])[:2]
    Path("net.toml").write_text("\n".join(lines))
    assert "MODEL.toml" not in top(grade(task, model))
    typed = Declaration.from_text(**dict(line.split(" = ") for line in lines))
    assert typed == Declaration.beside(Path("net.onnx"))
    assert Declaration.from_text(missing="[]").missing == ()
    for again in grade(task, "net.onnx"), grade(task, model, **eval(f"dict({', '.join(lines)})")):
        assert (again.train, again.doubts) == (measured, ())


def test_a_scaler_that_was_fitted_on_the_zeros_leaves_no_doubt(make_task):
    task, scaler = make_task(WITH_ZEROS, ILL, test=100, threshold=0.99), MinMaxScaler().fit(WITH_ZEROS[:400])
    model, measured = fitted(scaler.transform(WITH_ZEROS))
    assert ((result := grade(task, model, scaler=scaler)).train, result.doubts) == (measured, ())


def test_a_barely_trained_model_is_given_no_fill_that_it_never_saw(make_task):
    task = make_task(WITH_ZEROS, ILL, test=100, threshold=0.99)
    kernel = np.array([0.5, 0.1, 0.1])
    result = grade(task, [(kernel, 0, "sigmoid")], scaling="standard")
    assert grade(task, [(kernel, 0, "sigmoid")], scaling="standard", missing=["x0"]).train > result.train
    assert result.train == pytest.approx(np.mean((standard(WITH_ZEROS) @ kernel > 0)[:400] == ILL[:400]))


@pytest.mark.parametrize("truth", [ILL, np.digitize(TRUE @ [2, 1, 1] + RANDOM.normal(size=500), [-1, 1])])
def test_only_a_scaling_that_fits_loosely_is_doubted(make_task, truth):
    task = make_task(WHOLE, truth, test=100, threshold=0.99, classes=len(set(truth)))
    assert grade(task, fitted(standard(WHOLE), truth)[0]).doubts == ()
    scaler = MinMaxScaler((-1, 1)).fit(WHOLE[:400])
    model, measured = fitted(scaler.transform(WHOLE) + np.array([0.5, 0, 0]), truth)
    assert "scaler=scaler" in top(grade(task, model))
    declared = {"offset": -(scaler.min_ + np.array([0.5, 0, 0])) / scaler.scale_, "scale": 1 / scaler.scale_}
    assert ((result := grade(task, model, **declared)).train, result.doubts) == (measured, ())


def test_dummies_that_were_scaled_too_are_suspected(make_task):
    colour = np.digitize(TRUE[:, 1], [0, 1.3])
    amount = TRUE[:, 0] + 3 * (colour == 1) + TRUE[:, 2] / 9
    source = Path(make_task(np.c_[WHOLE[:, 0], colour], amount, test=100, threshold=0.3, classes=0).source)
    source.write_text(source.read_text().replace("x1 = {}", 'x1.categories = ["red", "green", "blue"]'))
    inputs = np.c_[WHOLE[:, 0], np.eye(3)[colour]]
    scaler = StandardScaler().fit(inputs[:400])
    model = LinearRegression().fit(scaler.transform(inputs[:400]), amount[:400])
    assert "one-hot columns were left" in top(grade(load_task(source), model, scaling="standard"))
    assert grade(load_task(source), model, scaler=scaler).verdict == "pass"


def test_a_target_on_a_scale_of_its_own_is_named(make_task):
    task = make_task(WHOLE, WHOLE @ [30, 9, 9], test=100, threshold=1, classes=0)
    kernel = np.array([30, 9, 9]) / 1000
    assert "on another scale" in top(grade(task, [(kernel, 0, "linear")], scaling="none"))
    assert grade(task, [(kernel * 1000, 0, "linear")], scaling="none").verdict == "pass"


def test_standings_blame_only_a_doubtful_guess(make_task, netgolf):
    task = make_task(WHOLE, ILL, test=100, threshold=0.99)
    Path("class").mkdir()
    write_model(fitted(standard(WHOLE))[0], "class/honest.onnx")
    write_model(fitted(WHOLE - 500)[0], "class/shifted.onnx")
    lines = netgolf(f"rank {task.source} class").stdout.splitlines()
    assert ["shifted" in line for line in lines if "inputs guessed" in line] == [True]
    honest = grade(task, "class/honest.onnx")
    assert not may_be_misfed(task, replace(honest, reason=f"{BLAMES_THE_GUESS} (as 0.1.0 always said)"))
