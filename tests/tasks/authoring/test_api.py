import datetime
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from netgolf.tasks import Choices, TableHints, UnusableTask, copy_task, load_task, new_task, task_from_data
from netgolf.tasks.authoring.threshold import propose_threshold
from netgolf.tasks.tables.dataframes import read_rows
from netgolf.tasks.tables.reader import read_table
from sklearn.linear_model import LinearRegression

SET = Choices(threshold="80%")


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    mass, pain = random.normal(70, 9, 200).round(2), random.choice(["Mild", "None", "Severe"], 200)
    ill = mass + 9 * (pain == "Severe") + random.normal(0, 4, 200) > 76
    columns = {
        "body mass": np.where(np.arange(200) % 31 == 7, np.nan, mass),
        "pain": pain,
        "size": random.choice(["5-9", "10-14", "15-19"], 200),
        "ill": np.where(ill, "yes", "no"),
    }
    return pd.DataFrame(columns)


def made_from(frame, choices=SET, hints=None, target="ill"):
    frame.to_csv("t.csv", index=False)
    new = new_task("t.csv", target, "tasks/t.toml", choices, hints, replace=True)
    assert np.array_equal(load_task("tasks/t.toml").table, new.task.table, equal_nan=True)
    return new


def meaning(task):
    about = task.definition
    return about.columns, about.metric, about.split, about.data.values_sha256


def test_columns_are_typed_and_the_split_is_stratified(frame):
    task = made_from(frame).task
    assert [column.categories for column in task.definition.columns.values()] == [
        (), ("Mild", "None", "Severe"), ("5-9", "10-14", "15-19"), ("no", "yes")
    ]  # fmt: skip
    assert task.definition.columns["size"].ordinals == (5, 10, 15)
    assert [len(rows) for rows in task.rows.values()] == pytest.approx([120, 40, 40], abs=1)
    for part in task.rows:
        assert task.targets(part).mean() == pytest.approx((frame["ill"] == "yes").mean(), abs=0.025)
    assert task.encoder(task.form()).fills[0] == frame["body mass"].iloc[task.rows["train"]].median()


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", na_rep="?", encoding="utf-8-sig"),
        lambda frame, path: frame.to_csv(
            path, sep="\t", na_rep="NA", index_label="No.", lineterminator="\r\n"
        ),
        lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
        lambda frame, path: frame.astype({"body mass": "float32"}).to_parquet(path, index=True),
        lambda frame, path: frame.assign(
            pain=[" MILD " * (i == 5 and p == "Mild") or p for i, p in enumerate(frame.pain)]
        ).to_csv(path),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_task(frame, save):
    save(frame, "saved.xlsx")
    new_task("saved.xlsx", "ILL", "saved.toml", SET)
    assert meaning(load_task("saved.toml")) == meaning(made_from(frame).task)
    assert len(load_task("saved.toml").table) == 200


def test_a_data_frame_gives_the_same_task_without_touching_the_disk(frame, tmp_path):
    task = task_from_data(frame.drop(columns="ill"), frame["ill"].set_axis(range(200, 0, -1)), SET).task
    assert task.has_data
    assert task.baseline() > 0.5
    assert not list(tmp_path.iterdir())
    assert meaning(task) == meaning(made_from(frame).task)
    columns = list(task.definition.columns.values())
    np.testing.assert_array_equal(read_rows(frame.iloc[:, ::-1], columns), task.table)


@pytest.mark.parametrize(
    ("targets", "metric", "expected"),
    [
        ([0.5, 2.5], None, ("accuracy", ("0.5", "2.5"))),
        ([10, 9, 1], None, ("accuracy", ("1", "9", "10"))),
        ([10, 9, 1], "rmse", ("rmse", ())),
        (range(30), None, ("rmse", ())),
        ([True, False], "balanced_accuracy", ("balanced_accuracy", ("False", "True"))),
    ],
)
def test_classes_are_told_from_amounts(targets, metric, expected):
    inputs = np.random.default_rng(0).normal(size=(60, 2))
    task = task_from_data(inputs, np.resize(targets, 60), Choices(metric, threshold=1)).task
    assert (task.metric.name, task.target.categories, task.columns) == (*expected, ("x0", "x1"))


@pytest.mark.parametrize("rows", [300, 6000])
def test_identical_rows_stay_together_and_a_long_split_is_packed(rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(random.normal(size=(rows // 2, 2)), columns=["x", "ill"]).sample(
        rows, replace=True, random_state=0
    )
    task = made_from(frame.assign(id=range(rows))).task
    sides = [set(task.values(part, ["x"])[:, 0]) for part in task.rows]
    assert sum(map(len, sides)) == frame["x"].nunique()
    assert len(task.rows["test"]) == pytest.approx(rows / 5, rel=0.15)
    assert Path("tasks/t.toml").stat().st_size < 4000


def test_rows_that_repeat_by_nature_can_be_parted():
    inputs = np.random.default_rng(0).integers(0, 2, (400, 2))
    either = inputs[:, 0] ^ inputs[:, 1]
    assert "--part-repeats" in task_from_data(inputs, either, SET).notes[-1]
    task = task_from_data(inputs, either, Choices(part_repeats=True)).task
    assert [len(np.unique(task.values(part, task.columns), axis=0)) for part in task.rows] == [4, 4, 4]
    assert task.threshold > 0.9


def test_columns_that_would_spoil_the_task_are_pointed_out(frame):
    random = np.random.default_rng(1)
    new = made_from(
        frame.assign(
            PatientID=random.permutation(10**5)[:200],
            name=[f"Person {number}" for number in range(200)],
            ward=3,
            seen=pd.date_range("2020-01-01", periods=200),
            bill=(frame["ill"] == "yes") * 1000 + random.uniform(0, 900, 200),
            clock=1.7e9 + random.uniform(0, 600, 200),
        )
    )
    assert new.task.columns == ("body mass", "pain", "size", "bill", "clock")
    starts = ["bill gives the target away", "clock varies", "name looks like an id", "seen holds dates"]
    starts += ["PatientID looks like an id", "ward is constant"]
    assert [note[: len(start)] for note, start in zip(new.notes, starts, strict=True)] == starts
    assert "ward" in made_from(frame.assign(ward=3), Choices(threshold=1, keep=("Ward",))).task.columns


def test_lopsided_classes_are_offered_balanced_accuracy(frame):
    frame["ill"] = np.where(np.arange(200) % 10, "no", "yes")
    notes = " ".join(made_from(frame).notes)
    assert "--metric balanced_accuracy" in notes
    assert "any model can pass" in notes
    assert made_from(frame, Choices("balanced_accuracy", 0.8)).task.baseline() == Fraction(1, 2)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("body mass", "heavy", r"'heavy' \(line 62, column body mass\) is not a number.*--missing"),
        ("body mass", "1. Mai", r"'1. Mai' \(line 62, column body mass\) is a date"),
        ("size", "Oct-14", r"'Oct-14' \(line 62, column size\) is a date"),
        ("size", datetime.date(2014, 10, 1), r"\(line 62, column size\) is a date"),
        ("size", 41913, r"\(line 62, column size\) is a date"),
        ("ill", "yes.", r"'yes.' \(line 62, column ill\) may be 'yes'"),
        ("ill", "?", "line 62 has no ill"),
    ],
)
def test_a_stray_cell_is_reported_with_its_row(frame, column, cell, message):
    frame = frame.astype(object)
    frame.loc[60, column] = cell
    with pytest.raises(UnusableTask, match=message):
        made_from(frame)
    assert not Path("tasks").exists()


def test_numbers_with_a_unit_or_among_words_become_categories_only_if_asked(frame):
    with pytest.raises(UnusableTask, match="number with a unit"):
        made_from(frame.assign(fee=np.resize(["$5", "$12", "$7.50"], 200)))
    frame["doors"] = np.resize(["2", "4", "more"], 200)
    with pytest.raises(UnusableTask, match="--categories 'doors'"):
        made_from(frame)
    asked = made_from(frame, Choices(threshold=1, categories=("doors",))).task
    assert asked.definition.columns["doors"].categories == ("2", "4", "more")
    assert made_from(frame, hints=TableHints(missing=["more"])).task.missing["doors"] == 66


def test_a_table_without_a_header_is_not_given_its_first_row_for_one(frame):
    frame.assign(ill=np.arange(200) % 2).to_csv("t.csv", index=False, header=False)
    for target in "ill", "1", "Severe":
        with pytest.raises(UnusableTask, match="--header-line 0"):
            new_task("t.csv", target, "t.toml", SET)
    new_task("t.csv", "column4", "t.toml", SET, TableHints(header_line=0))
    assert len(load_task("t.toml").table) == 200


def test_a_changed_table_is_noticed(frame):
    made_from(frame)
    frame.loc[3, "body mass"] += 0.01
    frame.to_csv("t.csv", index=False)
    with pytest.raises(UnusableTask, match=r"a value .* differs.*task new"):
        load_task("tasks/t.toml").baseline()


def test_the_proposed_threshold_is_near_the_noise_and_blind_to_other_rows():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(600, 2))
    task = task_from_data(inputs, 5 * np.abs(inputs[:, 0]) + random.normal(size=600)).task
    assert 0.95 < task.threshold < 1.3
    table = task.table.copy()
    table[np.r_[task.rows["test"], task.rows["private"]]] = 0
    assert propose_threshold(task.with_table(table)).threshold == task.threshold


def test_a_regressions_baselines_are_scikit_learns(frame):
    frame = frame.dropna().assign(
        clock=lambda rows: 1e9 + np.arange(len(rows)) % 7, twice=lambda rows: rows["clock"] * 2
    )
    task = task_from_data(frame, "body mass", Choices(threshold=5)).task
    train, test = task.inputs(task.form(encoding="onehot", scaling="standard"), "train", "test")
    off = LinearRegression().fit(train, task.targets("train")).predict(test) - task.targets("test")
    errors = task.baseline_errors
    assert (errors["linear"].rmse, errors["linear"].mae) == pytest.approx(
        (np.sqrt(np.mean(off**2)), np.abs(off).mean())
    )
    assert errors["mean"].rmse == task.baseline()


def test_the_students_copy_has_the_public_rows_and_no_others(frame):
    frame = frame.rename(columns={"pain": '=pain "now"'}).replace({"Mild": "=1+1", "Severe": 'a,"b"'})
    task = made_from(frame, Choices(threshold="50%", hide_test=False)).task
    file, *_ = copy_task(task, "handout")
    copy = load_task(file)
    assert (copy.name, copy.threshold, len(copy.table)) == (
        "t",
        task.threshold,
        200 - len(task.rows["private"]),
    )
    for part in "train", "test":
        np.testing.assert_array_equal(copy.table[copy.rows[part]], task.filled(part))
    whole, table = copy_task(task, "server", private=True)
    assert '"=1+1' not in table.read_text()
    assert meaning(load_task(whole)) == meaning(task)
    with pytest.raises(UnusableTask, match="replace the task itself"):
        copy_task(task, "tasks", replace=True)


def test_the_order_of_the_columns_moves_neither_the_split_nor_the_threshold(frame):
    one, other = (made_from(table, Choices()).task for table in (frame, frame.iloc[:, ::-1]))
    assert one.columns == other.columns[::-1]
    assert (one.definition.split, one.threshold) == (other.definition.split, other.threshold)


@pytest.mark.parametrize("column", ["body mass", "pain"])
def test_a_formulas_error_in_a_workbook_is_refused_unless_it_is_said_to_be_missing(frame, column):
    gaps = frame[column].isna().sum()
    frame.assign(**{column: frame[column].astype(object).mask(frame.index == 3, "#DIV/0!")}).to_excel(
        "t.xlsx"
    )
    assert openpyxl.load_workbook("t.xlsx").active.cell(5, 2 + list(frame).index(column)).data_type == "e"
    with pytest.raises(UnusableTask, match=rf"'#DIV/0!' \(row 5, column {column}\) is a formula's error"):
        new_task("t.xlsx", "ill", "t.toml", SET)
    new = new_task("t.xlsx", "ill", "t.toml", SET, TableHints(missing=("#DIV/0!",)))
    assert new.task.missing[column] == gaps + 1


def test_a_column_that_tells_far_more_than_all_the_others_is_pointed_out():
    random = np.random.default_rng(0)
    causes = pd.DataFrame(random.normal(size=(400, 4)), columns=list("abcd"))
    died = causes.sum(axis=1) + random.normal(0, 3, 400) > 0
    followed = causes.assign(days=random.normal(200 - 90 * died, 40))
    assert task_from_data(causes, died, SET).notes == ()
    (note,) = task_from_data(followed, died, SET).notes
    assert note.startswith("days may give the target away")


def test_a_column_of_ticks_and_empty_cells_has_two_categories(frame):
    ticked = np.arange(200) % 3 > 0
    task = made_from(frame.assign(smokes=np.where(ticked, "x", ""))).task
    assert task.table[:, -1].tolist() == ticked.tolist()
    new = pd.DataFrame({"smokes": ["X", None, "?"]})
    assert read_rows(new, [task.definition.columns["smokes"]]).tolist() == [[1], [0], [0]]


def test_a_task_shows_itself_in_one_line(frame):
    assert (
        repr(task_from_data(frame, "ill", SET).task) == "<Task data: ill from 3 columns, to accuracy 80.00%>"
    )


def test_empty_columns_share_one_note(frame):
    notes = made_from(frame.assign(spare="", other="?")).notes
    assert "These are empty, and are left out: spare, other." in notes


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["AS", "EU", "NA"], ("AS", "EU", "(blank)")),
        (["AS", "EU", "NA", ""], ("AS", "EU", "NA", "(blank)")),
        (["'as is'", "'new'", "?"], ("as is", "new", "(blank)")),
    ],
)
def test_among_words_missing_cells_are_a_category_of_their_own(frame, cells, categories):
    task = made_from(frame.assign(zone=np.resize(cells, 200))).task
    assert task.definition.columns["zone"].categories == categories
    assert task.table[:, -1].tolist() == np.resize(range(len(cells)), 200).tolist()


def test_a_class_called_na_must_be_asked_for(frame):
    frame["ill"] = np.resize(["EU", "NA", "SA"], 200)
    with pytest.raises(UnusableTask, match="If 'NA' is a class, give --categories 'ill'"):
        made_from(frame)
    task = made_from(frame, Choices(threshold=1, categories=("ill",))).task
    assert (task.target.categories, task.table[:3, -1].tolist()) == (("EU", "NA", "SA"), [0, 1, 2])


@pytest.mark.parametrize(
    "codes",
    [
        {"0": 0, "1": 1, "2": 2, "3+": 3},
        {"<1": 0, "1": 1, "2": 2, "10": 10, ">10": 11},
        {"1": 1, "2": 2, "3-5": 3, "6 or more": 6},
    ],
)
def test_a_scale_with_an_open_end_holds_ordered_categories(frame, codes):
    new = made_from(frame.assign(visits=np.resize(list(codes), 200)))
    column = new.task.definition.columns["visits"]
    assert f"read as ordered categories: visits ({', '.join(codes)})." in " ".join(new.notes)
    assert list(zip(column.categories, column.ordinals, strict=True)) == list(codes.items())
    assert read_rows(pd.DataFrame({"visits": [12]}), [column]).tolist() == [[len(codes) - 1]]
    with pytest.raises(UnusableTask, match="is not a number"):
        made_from(frame.assign(visits=np.resize([*codes, "20", "21", "22"], 200)))


@pytest.mark.parametrize("cells", [["<0.2", "0.2", "0.3", "0.4"] * 50, ["8-9", *"1234" * 49, *"123"]])
def test_a_detection_limit_or_a_lone_range_makes_no_scale(frame, cells):
    with pytest.raises(UnusableTask, match=rf"'{cells[0]}' \(line 2, column level\) is not a number"):
        made_from(frame.assign(level=cells))


@pytest.mark.parametrize(
    "codes",
    [
        {"<0.2": 0.1, "0.2": 0.2, "0.3": 0.3, ">0.3": 0.4},
        {"under 5,000": 4999, "5,000-19,999": 5000, "20,000+": 20000},
    ],
)
def test_a_ranges_code_lies_within_it(frame, codes):
    task = made_from(frame.assign(level=np.resize(list(codes), 200)), Choices(None, 1, ("level",))).task
    column = task.definition.columns["level"]
    assert list(zip(column.categories, column.ordinals, strict=True)) == list(codes.items())


def test_bins_of_pandas_keep_their_names_and_order(frame):
    frame["body mass"] = pd.cut(frame["body mass"], [9, 65, 75, 200])
    task, saved = task_from_data(frame, "ill", SET).task, made_from(frame).task
    column = task.definition.columns["body mass"]
    assert column.categories == ("(9, 65]", "(65, 75]", "(75, 200]")
    for table in task.table, saved.table, read_table(Path("t.csv"), [column]):  # there it is (9.0, 65.0]
        np.testing.assert_array_equal(table[:, 0], frame["body mass"].cat.codes.replace(-1, np.nan))
    assert read_rows(pd.DataFrame({"body mass": [65, 65.5]}), [column]).tolist() == [[0], [1]]


def test_rs_row_names_and_aligned_columns_give_the_same_values(frame):
    wanted = made_from(frame).task.table
    frame.to_csv("r.csv", index_label=False, na_rep="NA")
    np.testing.assert_array_equal(new_task("r.csv", "ill", "r.toml", SET).task.table, wanted)
    Path("a.txt").write_text(frame.to_string(header=False, index=False))
    new_task("a.txt", "column4", "a.toml", SET, TableHints(header_line=0))
    np.testing.assert_array_equal(load_task("a.toml").table, wanted)


def test_categories_may_be_put_in_another_order(frame):
    before, file = made_from(frame).task.table, Path("tasks/t.toml")
    file.write_text(file.read_text().replace('"Mild", "None"', '"None", "Mild"'))
    assert load_task(file).table[:, 1].tolist() == [[1, 0, 2][int(at)] for at in before[:, 1]]
    file.write_text(file.read_text().replace('"None"', '"Absent", "None"'))
    with pytest.raises(UnusableTask, match="set their order with codes"):
        load_task(file).baseline()
