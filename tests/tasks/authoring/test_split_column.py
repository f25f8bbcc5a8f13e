from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.tasks import Choices, UnusableTask, copy_task, load_task, new_task, task_from_data

ROWS = 240
DAYS = pd.Timestamp("1999-11-03") + pd.to_timedelta(np.arange(ROWS) // 2 * 5, "D")


@pytest.fixture
def frame():
    """Forty people with six rows each, in no order. `row` tells which row a copy's row was."""
    random = np.random.default_rng(0)
    who = random.permutation(np.arange(ROWS) // 6)
    height, born, own = random.normal(size=(3, 40)).round(3)
    columns = {"who": who * 7, "row": np.arange(ROWS) + 0.5, "height": height[who], "born": born[who]}
    table = pd.DataFrame(columns | {"day": DAYS, "y": own[who] + random.normal(0, 0.05, ROWS)})
    return table.sample(frac=1, random_state=0)


def made(frame, **choices):
    frame.to_csv("t.csv", index=False)
    new = new_task("t.csv", "y", "t.toml", Choices(**{"threshold": 0.9} | choices), replace=True)
    return load_task("t.toml"), " ".join(new.notes)


def cells(frame, name, task, part):
    return frame.set_index("row")[name].loc[task.values(part, ["row"])[:, 0]].to_numpy()


def every_division(frame, name, task):
    """The column's cells on the two sides of each way in which rows are held out."""
    train = cells(frame, name, task, "train")
    yield from (
        (train, cells(frame, name, task, part)) for part in ("test", "private") if len(task.rows[part])
    )
    yield from ((train[fitted], train[held]) for fitted, held in task.folds())
    held = task.held_out(0.2, np.random.RandomState(0))
    assert held.mean() == pytest.approx(0.2, abs=0.08)
    yield train[~held], train[held]
    if not task.validating:
        yield from every_division(frame, name, task.with_validation_rows())


@pytest.mark.parametrize(("option", "name"), [("group", "who"), ("time_order", "day")])
def test_no_group_or_time_is_on_both_sides_in_the_task_or_its_copies(frame, option, name):
    task, _ = made(frame, **{option: name})
    assert name not in task.definition.columns
    assert [len(rows) for rows in task.rows.values()] == pytest.approx([144, 48, 48], abs=6)
    copies = [load_task(copy_task(task, f"to{private}", private=private)[0]) for private in (False, True)]
    for one in task, *copies:
        assert [fold.held.tolist() for fold in one.folds()] == [fold.held.tolist() for fold in task.folds()]
        assert len(one.folds()) == 5
        for fitted, held in every_division(frame, name, one):
            assert not set(fitted) & set(held) if option == "group" else fitted.max() < held.min()


def test_the_threshold_for_new_groups_is_not_met_by_knowing_the_old_ones(frame):
    frame["person"] = [f"p{who}" for who in frame.pop("who")]
    frame["badge"] = frame["person"]
    by_lot, by_group = (made(frame, threshold=None, group=group)[0] for group in (None, "person"))
    assert by_lot.threshold < 0.7 * by_lot.baseline()
    assert by_group.threshold > 0.9 * by_group.baseline("train")


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d-%b-%y", "%B %d, %Y", "%Y%m%d",
        "%Y-%m-%dT%H:%M:%S.%f+01:00", "%a, %d %b %Y %H:%M:%S GMT", "%Y/%m/%d", "%d%b%Y", "%Y.%j",
    ],
)  # fmt: skip
def test_dates_split_alike_however_they_are_written(frame, form):
    usual = made(frame, time_order="day")[0].definition.split
    assert (
        made(frame.assign(day=frame["day"].dt.strftime(form)), time_order="day")[0].definition.split == usual
    )


@pytest.mark.parametrize(
    "times",
    [
        ["Q4 2019", "Q1 2020", "Q2 2020", "Q1 2021"],
        ["Nov-99", "Dec-99", "Jan-00", "Feb-00"],
        ["11.2019", "12.2019", "01.2020", "02.2020"],
        ["1/13/2020 12:30 AM", "1/13/2020 9:00 AM", "1/13/2020 12:05 PM", "1/13/2020 1:00 PM"],
        ["2020-01-01 12:00+05:00", "2020-01-01 08:00Z", "2020-01-01 04:00-05:00", "2020-01-02"],
        ["-3", "2,5", "9", "10"],
    ],
)
def test_times_are_put_in_order(frame, times):
    _, notes = made(frame.assign(day=times[::-1] * (ROWS // 4)), time_order="day")
    assert "train {0} to {1}, test {2} to {2}, private {3} to {3}.".format(*times) in notes


@pytest.mark.parametrize(
    ("days", "choices", "message"),
    [
        (["1/2/2020", "2/1/2020", "3/1/2020", "4/1/2020"], {}, "unclear which is the day"),
        (["2020-01-01", "2020-01-02", "2020-02-30", "2020-03-01"], {}, r"'2020-02-30' \(line 4, column day"),
        (["1", "2", "", "4"], {}, "line 4 has no day"),
        (["1", "2", "3", "3"], {}, "only 3 different times.*--private 0"),
        (["1", "2", "3", "4"], {"group": "who"}, "not both"),
        (["1", "2", "3", "4"], {"keep": ("day",)}, "nor kept as an input"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(frame, days, choices, message):
    with pytest.raises(UnusableTask, match=message):
        made(frame.assign(day=days * (ROWS // 4)), time_order="day", **choices)


def test_a_class_that_only_later_rows_have_is_refused(frame):
    frame["y"] = np.where(frame["row"] > 230, "new", np.where(frame["y"] > 0, "up", "down"))
    with pytest.raises(UnusableTask, match="no training row is of the class 'new'"):
        made(frame, time_order="day")


def test_groups_of_a_rare_class_reach_every_part(frame):
    sick = frame["who"] < 7 * 5
    for seed in range(4):
        choices = Choices(threshold=0.9, seed=seed)
        task = task_from_data(frame[["height", "born"]], sick, choices, groups=frame["who"].to_numpy()).task
        assert [task.targets(part).sum() for part in task.rows] == [18, 6, 6]


def test_a_recurring_id_and_dates_are_pointed_out(frame):
    notes = made(frame)[1]
    assert "who looks like an id that recurs: 40 values" in notes
    assert "--group who" in notes
    assert "--time-order day" in notes
    assert "--group" not in made(frame, group="who")[1]
    assert "--group" not in made(frame.drop(columns="born"))[1]
    assert "--group Patient" in made(frame.drop(columns="born").rename(columns={"who": "Patient"}))[1]
    assert "--group who" in made(frame.assign(who=[f"{row // 2}th" * 3 for row in range(ROWS)]))[1]


def test_an_id_that_numbers_series_is_pointed_out(frame):
    series = frame[["row", "y"]].assign(chick=np.arange(ROWS) // 6 + 1, age=np.arange(ROWS) % 6 * 2)
    assert "--group chick" in made(series)[1]
    assert "--group" not in made(series.drop(columns="age"))[1]


def test_in_time_order_a_trend_is_no_leak_but_a_copy_is(frame):
    frame = frame.sort_index()
    frame["y"] = np.sin(frame["row"] / 15)
    notes = made(frame.assign(echo=2 * frame["y"]), time_order="day")[1]
    assert ("row gives the target away" in notes, "echo gives the target away" in notes) == (False, True)


def test_naming_a_group_in_a_task_file_does_not_pass_for_splitting_by_it(frame):
    made(frame)
    Path("child.toml").write_text('extends = "t.toml"\nsplit.group = "who"')
    with pytest.raises(UnusableTask, match="task new --group"):
        load_task("child.toml")
