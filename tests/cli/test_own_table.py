import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.engine import Activate, Dense
from netgolf.submissions import Model, write_model
from sklearn.metrics import balanced_accuracy_score, f1_score


def test_a_table_becomes_a_task_whose_model_answers_in_its_words(netgolf):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"id": range(120), "Größe": random.uniform(1, 9, 120).round(2)})
    frame["skin"] = random.choice(["rough", "smooth"], 120)
    frame["fruit"] = np.where(frame["Größe"] + 2 * (frame["skin"] == "rough") > 8, "Melone", "Äpfel")
    frame.to_csv("fruit.csv", sep=";", decimal=",", index=False, encoding="cp1252")
    new = "task new fruit.csv --target fruit --out fruit.toml --metric balanced_accuracy"
    assert "--charset" in netgolf(new, status=2).stderr
    assert "--charset: expected" in netgolf(f"{new} --charset x", status=2).stderr
    assert "cross-validation" in netgolf(f"{new} --charset cp1252 --json").json["proposal"]
    assert "--force" in netgolf(f"{new} --charset cp1252", status=2).stderr
    assert "id looks like" in netgolf(f"{new} --charset cp1252 --threshold 70% --force").stdout
    graded = netgolf("train fruit.toml --hidden 4:tanh --epochs 600 --out m.h5 --json").json

    frame.drop(columns="fruit").iloc[:, ::-1].rename(columns=str.upper).to_excel("new.xlsx")
    answers = pd.read_csv(io.StringIO(netgolf("predict m.h5 new.xlsx").stdout))["prediction"]
    assert answers.tolist() == netgolf("predict m.h5 fruit.csv --charset cp1252 --json").json["predictions"]
    assert (answers == frame["fruit"]).mean() > 0.85

    netgolf("task export fruit.toml handout --for-students")
    train, _, *limits = netgolf("grade handout/fruit.toml m.h5 --json").json["checks"]
    assert [train, graded["checks"][1], *limits] == graded["checks"]
    netgolf("task export fruit.toml mine --with-private")
    test = pd.read_csv("mine/test.csv")["fruit"]
    given = netgolf("predict m.h5 mine/test.csv --json").json["classes"]
    assert graded["test"] == pytest.approx(balanced_accuracy_score(test, given))
    assert (
        "test.csv would reach"
        in netgolf("task export fruit.toml mine --for-students --force", status=2).stderr
    )


def test_a_regressions_grade_stands_beside_the_mean_and_linear_regression(netgolf, make_task):
    x = np.array([0, 1, 2, 3, 4, 10.0])
    task = make_task(x[:, None], 2 * x, test=2, threshold=9, classes=0, extra="within = [4, 7.5]")
    write_model(Model.stack([Dense(np.ones((1, 1), "f4"), None), Activate("linear")]), "m.h5")
    Path("m.toml").write_text('scaling = "none"\ntarget_scaling = "none"')
    errors = netgolf("grade --json", task.source, "m.h5").json["errors"]
    assert errors["model"] == {"rmse": 58**0.5, "mae": 7, "within": {"4": 0.5, "7.5": 0.5}}
    assert (errors["mean"]["mae"], errors["mean"]["within"]) == (11, {"4": 0, "7.5": 0.5})
    assert errors["linear"]["rmse"] == pytest.approx(0, abs=1e-9)
    assert "within 7.5" in netgolf("grade", task.source, "m.h5").stdout


def test_a_task_is_shown_as_a_page_that_replaces_no_file(netgolf):
    netgolf("task show iris --html iris.html")
    assert "petal_width" in Path("iris.html").read_text(encoding="utf-8")
    netgolf("task show iris --html iris.html", status=2)


def cities(netgolf):
    rows = "".join(
        f'{n},{n * 7 % 31 / 2},{n * 3 % 11 / 2},"{"東京, 日本" if n % 2 else "Łódź"}"\n' for n in range(40)
    )
    Path("t.csv").write_text(f'id,"mass, kg",size,city\n{rows}', encoding="utf-8")
    netgolf("task new t.csv --target city --threshold 60% --out t.toml")


def test_any_label_and_column_name_survives_a_local_code_page(netgolf):
    cities(netgolf)
    netgolf("train t.toml --hidden none --out m.h5 --columns", 'size, "mass, kg"')
    command = [sys.executable, "-m", "netgolf.cli", "predict", "m.h5", "t.csv"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    answers = pd.read_csv(io.BytesIO(output))["prediction"].tolist()
    assert answers == netgolf("predict m.h5 t.csv --json").json["predictions"]


def test_a_copy_that_lacks_a_column_is_told_which_although_its_width_fits(netgolf):
    cities(netgolf)
    pd.read_csv("t.csv").drop(columns="size").to_csv("copy.csv", index=False)
    assert "has no size" in netgolf("task add-data t.toml copy.csv", status=2).stderr


def test_predict_answers_every_row_in_the_labels_as_they_are_with_one_note_for_unseen_words(netgolf):
    rows = "".join(f"{n / 7},{['low', 'low', '5-9'][n % 3]},{'+-'[n < 20]}\n" for n in range(40))
    Path("t.csv").write_text(f"x,kind,y\n{rows}")
    netgolf("task new t.csv --target y --threshold 60% --out t.toml")
    netgolf("train t.toml --hidden none --epochs 500 --out m.h5")
    Path("new.csv").write_text("x,kind\n-9,low\n-9,teal\n20,pink\n")
    result = netgolf("predict m.h5 new.csv")
    _, known, unseen, last = result.stdout.splitlines()
    assert (known, known[:2], last[:2]) == (unseen, "-,", "+,")
    assert "'teal', 'pink' in kind" in result.stderr
    for cell, cause in ("9-May", "but a date"), ("Total", "a row of totals"):
        Path("new.csv").write_text(f"kind,x\nlow,1\n{cell},2\n")
        assert cause in netgolf("predict m.h5 new.csv", status=2).stderr


def test_predict_scores_the_rows_that_have_a_target_by_the_models_own_metric(netgolf):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=150).round(3), "shop": np.arange(150) // 5})
    frame["loan"] = np.where(frame["x"] + random.normal(size=150) > 0.7, "bad", "good")
    frame.to_csv("t.csv", index=False)
    made = netgolf(
        "task new t.csv --target loan --out t.toml --metric f1 --threshold 0.3 --group shop --json"
    ).json
    assert (made["positive"], made["group"], made["columns"]) == ("bad", "shop", ["x"])
    netgolf("train t.toml --hidden none --epochs 200 --out m.h5")

    frame.loc[:9, "loan"] = None
    frame.to_csv("some.csv", index=False)
    for options in "", "--task t.toml":
        found = netgolf(f"predict m.h5 some.csv --json {options}").json
        score = f1_score(frame["loan"][10:], found["predictions"][10:], pos_label="bad")
        assert (found["score"]["score"], found["score"]["rows"]) == (pytest.approx(score), 140)
    shown = netgolf("predict m.h5 some.csv")
    assert "On the 140 rows with a target: F1 for 'bad' 0." in shown.stderr
    assert len(pd.read_csv(io.StringIO(shown.stdout))) == 150

    frame[["x", "loan"]][10:].to_csv("bare.csv", index=False, header=False)
    assert netgolf("predict m.h5 bare.csv --json").json["score"] == found["score"]
    for unknown in frame.drop(columns="loan"), frame.assign(loan="?"):
        unknown.to_csv("new.csv", index=False)
        assert netgolf("predict m.h5 new.csv").stderr == ""
    frame.assign(loan="pending").to_csv("new.csv", index=False)
    assert "No score: " in netgolf("predict m.h5 new.csv").stderr
