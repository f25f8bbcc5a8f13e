"""Scripts in the styles that students write. Each measures its own score, and netgolf must find the same."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.submissions import Grade, grade
from netgolf.tasks import copy_task, load_task

FOLDER = Path(__file__).with_name("students")
HEADING = r"(?m)^# %% ([\w-]+)(, with advice)?: (.*)\n"
SCRIPTS = [
    pytest.param(task, bool(advice), code, id=f"{path.stem}: {title}")
    for path in sorted(FOLDER.glob("*.py"))
    for parts in [iter(re.split(HEADING, path.read_text())[1:])]
    for task, advice, title, code in zip(parts, parts, parts, parts, strict=True)
]


def made_up(name):
    """A table like Pima's, with zeros for what was not measured, or one of prices."""
    chance = np.random.default_rng(0)
    if name == "prices":
        table = pd.DataFrame(
            chance.uniform([30, 1, 0], [200, 6, 80], (400, 3)), columns=["area", "rooms", "age"]
        )
        table["y"] = table @ [3, 20, -1] + chance.normal(0, 15, 400)
        keys = 'metric = "rmse"\nthreshold = 20\ncolumns.y = {}'
    else:
        z = chance.normal(size=(600, 5)).clip(-2.4, 2.4)
        columns = ["pregnancies", "glucose", "insulin", "bmi", "age"]
        table = pd.DataFrame(z * [1.2, 30, 50, 7, 6] + [4, 120, 150, 32, 36], columns=columns).round()
        table[["glucose", "insulin"]] *= chance.random((600, 2)) > [0.15, 0.4]
        table["y"] = (z @ [0.3, 2, 1, 1, 0.3] + chance.normal(size=600) > 0.5).astype(int)
        keys = 'metric = "accuracy"\nthreshold = 0.8\ncolumns.y.categories = [0, 1]'
    table.to_csv("table.csv", index=False)
    lines = ['target = "y"', 'data.file = "table.csv"', 'split.test = ["0-199"]']
    lines += [*(f"columns.{column} = {{}}" for column in table.columns[:-1]), keys]
    Path(f"{name}.toml").write_text("\n".join(lines))
    return load_task(Path(f"{name}.toml").absolute())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "needs_advice", "code"), SCRIPTS)
def test_a_script_gets_its_own_score(name, needs_advice, code, image_task, follow, monkeypatch):
    own = (
        image_task(3, hide_test=False)
        if name == "bars"
        else made_up(name)
        if name in ("diabetes", "prices")
        else None
    )
    task = load_task(copy_task(own or load_task(name), "hand-out")[0].absolute())
    monkeypatch.chdir("hand-out")
    exec((FOLDER / "start.py").read_text() + code, variables := {"task": task})

    if known := variables.get("known"):
        # These models are so little trained that they do better when fed otherwise, which misleads a guess.
        assert needs_advice
        assert variables["result"].guessed
        assert all(key in " ".join(variables["result"].notes) for key in known), str(variables["result"])
        variables["result"] = grade(task, variables["model"], **known)
    elif needs_advice:
        assert variables["result"].verdict == "invalid"
        given = follow(reason := variables["result"].reason, variables)
        if isinstance(given, list):
            variables["model"] = given
        exec(ast.unparse(ast.parse(code).body[-2:]), variables)  # measuring, and grading
        if written := re.search(r"hand in (model\.\w+)", reason):
            variables["result"] = grade(task, written[1])
    result: Grade = variables["result"]
    assert result.test is not None, result.reason
    assert float(result.test) == pytest.approx(float(variables["score"]), rel=1e-5), str(result)
    assert task.metric.to_error(result.train) < task.metric.to_error(task.baseline("train")), (
        "it learnt nothing"
    )


def test_every_cell_is_a_script():
    assert len(SCRIPTS) == sum(path.read_text().count("# %%") for path in FOLDER.glob("*.py")) > 30
