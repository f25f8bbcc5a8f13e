from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from netgolf.tasks import UnusableTask, builtin_names, export, load_task
from netgolf.tasks.store import values_hash
from netgolf.tasks.tables.reader import read_table
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def test_there_are_seven_tables_with_credit_and_the_courses_limits():
    tables = [task for task in map(load_task, builtin_names()) if not task.image_shape]
    assert len(tables) == 7
    for task in tables:
        assert task.definition.credit
        assert list(task.limits.model_dump(exclude_none=True).values()) == [5, 256, 5000, 200_000, False]


@pytest.mark.parametrize(
    ("name", "shape", "threshold", "baseline", "logistic"),
    [
        ("pima", (668, 8), 85, 0.630, (0.780, 0.800)),
        ("breast-cancer", (228, 9), 85, 0.707, (0.746, 0.690)),
        ("heart-failure", (209, 11), 80, 0.678, (0.770, 0.722)),
        ("heart-failure-with-time", (209, 12), 85, 0.678, (0.852, 0.833)),
        ("heart-disease", (242, 13), 85, 0.525, (0.864, 0.852)),
    ],
)
def test_a_task_gives_its_known_baselines(builtin, name, shape, threshold, baseline, logistic):
    task = builtin(name)
    train, test = task.inputs(task.form(scaling="standard"), "train", "test")
    model = LogisticRegression().fit(train, task.targets("train"))
    assert (train.shape, task.threshold) == (shape, Fraction(threshold, 100))
    assert float(task.baseline()) == pytest.approx(baseline, abs=5e-4)
    scores = model.score(train, task.targets("train")), model.score(test, task.targets("test"))
    assert scores == pytest.approx(logistic, abs=5e-4)


def test_iris_is_scikit_learns_table_and_split():
    task, (rows, species) = load_task("iris"), load_iris(return_X_y=True)
    _, test = train_test_split(np.arange(150), test_size=0.33, random_state=42, stratify=species)
    assert np.array_equal(task.table, np.column_stack([rows, species]))
    assert list(task.rows["test"]) == sorted(test)


@pytest.mark.parametrize(("scaling", "reference"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_scaling_is_fitted_on_the_training_rows(scaling, reference):
    task = load_task("heart-disease")
    train, test = task.inputs(task.form(), "train", "test")
    np.testing.assert_allclose(
        task.inputs(task.form(scaling=scaling), "test")[0], reference().fit(train).transform(test), atol=1e-12
    )


def test_onehot_spreads_yes_no_columns_too_and_leaves_them_unscaled(builtin):
    task = builtin("heart-failure-with-time")
    frame = pd.read_csv(export(task, "out", task.form(encoding="onehot", scaling="standard"))[0])
    assert frame.shape == (209, 18)
    assert (frame["sex=0"] + frame["sex=1"] == 1).all()
    assert frame["age"].mean() == pytest.approx(0, abs=1e-12)


def test_export_writes_ordinal_codes_and_fills_missing_cells():
    train, test = export(load_task("breast-cancer"), "out")
    assert train.read_text().splitlines()[1] == "40,0,15,0,1,3,1,0,0,1"
    assert [pd.read_csv(path).dropna().shape for path in (train, test)] == [(228, 10), (58, 10)]
    with pytest.raises(FileExistsError):
        export(load_task("iris"), "out")


def test_pima_is_recognised_in_each_of_its_usual_forms(builtin, tmp_path):
    table = builtin("pima").table
    kaggle = (
        "Pregnancies,Glucose,BloodPressure,SkinThickness,Insulin,BMI,DiabetesPedigreeFunction,Age,Outcome"
    )
    for header in "", kaggle, "a,b,c,d,e,f,g,h,i":
        np.savetxt("copy.csv", table, "%.10g", ",", header=header, comments="")
        (task := load_task("pima")).add_data("copy.csv")
        assert np.array_equal(task.table, table)
    for wrong, cause in (table[::-1], "order of the rows"), (table[1:], "767 rows, not 768"):
        np.savetxt("copy.csv", wrong, "%.10g", ",")
        with pytest.raises(UnusableTask, match=cause):
            load_task("pima").add_data("copy.csv")
    assert np.array_equal(load_task("pima").table, table)


def test_song_year_reads_its_real_rows(shared):
    path, about = shared / "data/song_year_first_1176.txt", load_task("song-year").definition
    values = read_table(path, list(about.columns.values()), [list(about.columns)])
    assert np.array_equal(values, np.loadtxt(path, delimiter=","))
    assert values_hash(values[: about.data.hashed_rows]) == about.data.values_sha256
    assert about.split.test == (range(463_715, 515_345),)
