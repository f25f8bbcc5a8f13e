from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from netgolf.tasks import UnusableTask, export, load_task
from netgolf.tasks.tables.reader import read_table


def task_from(text, name="mine.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return load_task(name)


def test_extends_changes_a_few_keys_and_keeps_the_rest():
    task_from('extends = "iris"\nthreshold = "90.1%"\nlimits.units = 9', "course/base.toml")
    task = task_from(
        'extends = "base.toml"\nlimits.epochs = 7\nsplit.private = [0, "5-6"]', "course/week2.toml"
    )
    assert (task.name, task.threshold) == ("week2", Fraction(901, 1000))
    assert (task.limits.units, task.limits.epochs, task.limits.hidden_layers) == (9, 7, 5)
    assert [len(rows) for rows in task.rows.values()] == [97, 50, 3]
    assert [path.name for path in export(task, "public")] == ["train.csv", "test.csv"]
    assert export(task, "all", private=True)[2].read_text().count("\n") == 4


@pytest.mark.parametrize("rows", [100, 20, 2000])
@pytest.mark.parametrize("percent", [55, 70, 85, 95])
def test_a_threshold_is_met_exactly_on_it(percent, rows):
    task, right = task_from(f'extends = "iris"\nthreshold = 0.{percent}'), rows * percent // 100
    assert task.metric.meets(Fraction(right, rows), task.threshold)
    assert not task.metric.meets(Fraction(right, rows) - Fraction(1, 10**30), task.threshold)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("threshold = 85", 'threshold: expected a share such as 0.85 or "85%"'),
        ("threshold = nan", "threshold: input should be a finite number"),
        ("treshold = 0.9", "treshold: there is no such key"),
        ("limits.units = 0", "limits.units: input should be greater than or equal to 1"),
        ('target = "specie"', "did you mean 'species'"),
        ('metric = "rmse"', "rmse needs a target of numbers"),
        ('split.test = ["9-2"]', "split.test.0: expected a row number or a range"),
        ('split.test = ["0-999999999999"]', "the last row is 149"),
        ('split.test = ["0-149"]', "no training row is left"),
        ("split = {test = [4], private = [4]}", "split.private: row 4 is listed twice"),
        ("limits.unit = 9", r"limits.unit: there is no such key \(did you mean 'units'"),
        ('limits.units = "9"', "limits.units: expected a whole number"),
        ('split.test = ["packed:eJw="]', "split.test.0: these packed rows are damaged"),
        ('data = { file = "x", charset = "klingon" }', "data.charset: expected an encoding"),
        ("within = [5]", "within: distances go with rmse"),
        ("format = 2", "reads format 1, not 2"),
        ("threshold = 1e-999999999", "threshold: expected a share"),
        ("treshold = 0.9", "did you mean 'threshold'"),
        ("[limits]\nthreshold = 0.9", r"move it above the first \[heading\]"),
        ('ignore = "sepal_width"', "ignore: expected a list in square brackets"),
        ('target = "SPECIES"', "did you mean 'species'"),
        ('columns.species.aliases = ["kind"]', "replaces all 5 inherited columns"),
        (
            'data.file = "x"\ncolumns = {a = {}, species = {aliases = ["A"]}}',
            "two go by the name or alias 'a'",
        ),
        (
            'data.file = "x"\ncolumns = {a.categories = [1, 2, "3+"], species = {}}',
            "columns.a: .* give codes",
        ),
        ("threshold = ", "not valid TOML"),
        ('data.file = "gone.csv"', "needs its table at .*gone.csv"),
    ],
)
def test_a_mistake_is_reported_with_its_key(text, message):
    with pytest.raises(UnusableTask, match=message):
        task_from(f'extends = "iris"\n{text}').baseline()


def test_an_unknown_or_circular_task_is_refused():
    with pytest.raises(UnusableTask, match="did you mean 'pima'"):
        load_task("prima")
    with pytest.raises(UnusableTask, match="extending itself"):
        task_from('extends = "mine.toml"')
    with pytest.raises(UnusableTask, match=r"mine\.toml: extends: there is no task 'irs'"):
        task_from('extends = "irs"')


def test_ignoring_one_more_column_does_not_bring_back_one_that_was_ignored():
    columns = task_from('extends = "heart-failure"\nignore = ["age"]').columns
    assert set(load_task("heart-failure-with-time").columns) - set(columns) == {"age", "time"}


@pytest.mark.parametrize(
    ("keys", "cells", "exported"),
    [
        ("categories = [1, 2, 3]", ["2", "3", "2"], [2, 3]),
        ('categories = [0, 1, "many"]', ["1", "many", "0"], [1, 2]),
        ('categories = [1, 2, "3+"], codes = [1, 2, 3]', ["2", "3+", "1"], [2, 3]),
    ],
)
def test_exported_categories_that_look_like_numbers_read_back_as_themselves(keys, cells, exported):
    Path("t.csv").write_text("x,y\n" + "".join(f"{cell},1\n" for cell in cells))
    task = task_from(
        f'target = "y"\nmetric = "rmse"\nthreshold = 1\ndata.file = "t.csv"\nsplit.test = [2]\n'
        f"[columns]\nx = {{ {keys} }}\ny = {{}}"
    )
    train, _ = export(task, "out")
    assert train.read_text().split()[1:] == [f"{code},1" for code in exported]
    assert read_table(train, [task.definition.columns["x"]]).tolist() == task.values("train", ["x"]).tolist()


def test_a_column_without_any_value_is_refused(make_task):
    task = make_task(np.array([[1, np.nan]] * 4), [0, 1] * 2, test=1, threshold=1)
    with pytest.raises(UnusableTask, match="column x1 is empty"):
        task.baseline()
