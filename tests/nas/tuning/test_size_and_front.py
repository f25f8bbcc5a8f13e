"""A budget on size, and the files of the whole front."""

from pathlib import Path

import numpy as np
import pytest
from netgolf.nas import replay
from netgolf.submissions import grade, read_model


@pytest.fixture
def task_with(make_task):
    """One column and a bias score about 80%, and only all three score above 95%."""
    inputs = np.random.default_rng(0).normal(size=(300, 3))
    return lambda threshold, extra="": make_task(
        inputs, inputs @ [2, 1, 1] > 1, test=100, threshold=threshold, extra=extra
    )


@pytest.mark.parametrize(("measure", "size"), [("parameters", 4), ("macs", 3)])
def test_a_size_is_spent_on_the_best_score(task_with, netgolf, measure, size):
    task = task_with(0.72, f'size = "{measure}"')
    found = netgolf(f"search made.toml --trials 20 --size {size} --out m.h5 --json").json
    assert (found["verdict"], found["rank_by"], found[measure]) == ("pass", "score", size)
    assert grade(task, "m.h5").test >= 0.98
    assert replay(task, read_model("m.h5")).matches


def test_a_size_too_small_to_pass_gives_the_best_within_it(task_with, netgolf):
    task = task_with(0.99, "limits.parameters = 9")
    said = " ".join(netgolf("search made.toml --trials 20 --size 2 --out m.h5", status=1).output.split())
    assert "a larger --size" in said
    assert "within 2 parameters" in said
    assert (graded := grade(task, "m.h5")).parameters == 2
    assert graded.test > 0.75


def test_a_size_does_not_lift_the_tasks_own_limit(task_with, netgolf):
    task_with(0.72, "limits.parameters = 3")
    assert netgolf("search made.toml --trials 20 --size 50 --out m.h5 --json").json["parameters"] <= 3


@pytest.mark.parametrize("out", ["m.h5", "m.onnx"])
def test_every_network_on_the_front_grades_as_listed_and_replays(task_with, netgolf, out):
    task = task_with(0.95)
    front = netgolf(f"search made.toml --trials 25 --front new/front --out {out} --json").json["front"]
    assert len(front) > 1
    assert {Path(point["file"]) for point in front} == set(Path("new/front").iterdir())
    for point in front:
        graded = grade(task, point["file"])
        assert graded.parameters == point["parameters"]
        assert float(min(graded.train, graded.test)) == pytest.approx(point["score"])
        assert replay(task, read_model(point["file"])).matches


def test_a_front_replaces_no_file_unasked_and_deletes_none(task_with, netgolf):
    task_with(0.95)
    Path("front").mkdir()
    for name in "m-4.h5", "m-999.h5":
        Path("front", name).write_text("mine")
    line = "search made.toml --trials 12 --out m.h5 --front"
    assert "--force" in netgolf(line, "front", status=2).output
    assert "needs a folder" in netgolf(line, "made.csv", status=2).output
    assert (Path("front/m-4.h5").read_text(), Path("m.h5").exists()) == ("mine", False)
    assert "also holds m-999.h5" in netgolf(line, "front", "--force").output
    assert (read_model("front/m-4.h5").parameters, Path("front/m-999.h5").read_text()) == (4, "mine")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [('activations = ["tanh"]', "allow relu: choose from tanh"), ('layers = ["pooling"]', "no dense layers")],
)
def test_train_refuses_what_the_task_forbids(task_with, netgolf, limit, cause):
    task_with(0.7, f"limits.{limit}")
    assert cause in netgolf("train made.toml --hidden 3 --epochs 1 --out m.h5", status=2).output
    assert not Path("m.h5").exists()
