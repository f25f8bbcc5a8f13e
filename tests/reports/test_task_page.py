import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from netgolf.reports import task_page
from netgolf.tasks import load_task


def test_figures_and_correlations_are_those_of_pandas_on_the_training_rows(netgolf):
    netgolf("task export iris rows")
    rows, page = pd.read_csv("rows/train.csv"), task_page(load_task("iris"))
    shown = [float(cell) for cell in re.findall(r'transparent\)">([^<]+)', page)]
    assert shown == pytest.approx(rows.corr().to_numpy()[np.tril_indices(5, -1)], abs=0.0051)
    first = page.split("Summary figures")[-1].split("</tr>")[1]
    column = rows.iloc[:, 0]
    assert [float(cell) for cell in re.findall(r'"number">([^<]+)', first)] == pytest.approx(
        [0, column.mean(), column.std(ddof=0), *column.quantile([0, 0.25, 0.5, 0.75, 1])], rel=1e-3
    )
    for histogram in re.findall("<figure>.*?</figure>", page, re.DOTALL):
        assert sum(map(int, re.findall(r'height="(\d+)"', histogram))) == len(rows)
    assert page.count("<figure>") == 5


def test_a_public_page_shows_no_single_rows_of_a_users_table_unless_the_task_allows_it(make_task):
    inputs = np.random.default_rng(0).normal(size=(300, 2))
    inputs[0, 0] = 4321
    own, allowed = (
        make_task(inputs, inputs[:, 1] > 0, test=9, threshold=1, extra=extra)
        for extra in ("", "plot_rows = true")
    )
    assert not re.search("4,?321|<path", task_page(own, public=True))
    for page in task_page(own), task_page(allowed, public=True):
        assert "4,321" in page
        assert page.count("h0") == 291
    assert "<path" in task_page(load_task("iris"), public=True)


def test_a_wide_regression_with_gaps_and_a_constant_column_gets_a_page_of_modest_size(make_task):
    inputs = np.random.default_rng(0).normal(size=(500, 90))
    inputs[:, 3], inputs[::2, 4], inputs[:-5, 5] = 1, np.nan, np.nan
    make_task(inputs, inputs[:, 77], test=9, threshold=1, classes=0, extra='title = "<i>x"')
    Path("made.csv").write_text(Path("made.csv").read_text().replace("nan", ""))
    page = task_page(load_task("made.toml"))
    assert "<figcaption>x77<" in page
    assert not re.search(r"\bnan\b|<i>", page)
    assert len(page) < 400_000


def test_a_task_without_its_table_still_has_its_rules():
    assert "at least 85.00%" in task_page(load_task("pima"))


def table_task(frame, *, test=10, private=0, extra=""):
    """A task on a frame whose target is y. Its last rows are the test rows, and then the private ones."""
    frame.to_csv("table.csv", index=False)
    last, words = len(frame) - private, frame.select_dtypes(exclude="number")
    lines = [
        f'target = "y"\nmetric = "{"accuracy" if "y" in words else "rmse"}"\nthreshold = 0.5\n{extra}',
        f'data.file = "table.csv"\nsplit.test = ["{last - test}-{last - 1}"]',
        f"split.private = {list(range(last, len(frame)))}",
        *(f"columns.{name} = {{}}" for name in frame if name not in words),
        *(f"columns.{name}.categories = {sorted(words[name].dropna().unique())}" for name in words),
    ]
    Path("table.toml").write_text("\n".join(lines))
    return load_task("table.toml")


def random_frame(seed):
    random = np.random.default_rng(seed)
    rows, scale = int(random.choice([25, 70, 200, 900])), int(random.integers(-4, 8))
    frame = pd.DataFrame(
        {
            "tenths": random.normal(3, 0.6, rows).round(1),
            "scaled": [float(f"{n}e{scale}") for n in random.integers(-30, 200, rows)],
            "far": random.normal(-71.06, 0.01, rows).round(4),
            "skewed": random.lognormal(5, 2, rows).round(2),
            "halves": random.integers(2, 9, rows) / 2,
            "sparse": np.where(random.random(rows) < 0.007, random.integers(1, 900, rows), 0),
            "kind": [f"kind{n:02}" for n in 30 - np.minimum(random.geometric(0.2, rows), 30)],
            "y": random.choice(["a", "b", "c"], rows) if seed % 2 else random.lognormal(12, 1, rows).round(),
        }
    )
    for name in "tenths", "kind":
        frame.loc[random.random(rows) < 0.1, name] = np.nan
    return frame


def bars_of(page):
    """For each histogram, each bar's label and its rows by colour, as the tooltips give them."""
    found = {}
    for name, figure in re.findall("<figcaption>(.*?)</figcaption>(.*?)</figure>", page, re.DOTALL):
        for label, group, count in re.findall(r"<title>(.*?); (.*?): ([\d,]+)<", figure):
            found.setdefault(name, {}).setdefault(label, {})[group] = int(number(count))
    return found


def number(text):
    return float(text.translate(str.maketrans({",": "", "M": "e6", "B": "e9"})))


def rows_under(labels, cells):
    """Which rows each label claims, going by its words alone."""
    if not pd.api.types.is_numeric_dtype(cells):
        return [cells.notna() & ~cells.isin(labels) if one == "any other" else cells == one for one in labels]
    numbers = [number(label.split()[-1]) for label in labels]
    if not labels[0].startswith("below"):
        return [cells == one for one in numbers]
    return [cells < numbers[0], *(cells.between(*ends, "left") for ends in pairwise([*numbers[1:], np.inf]))]


def colours_of(targets, page):
    if not pd.api.types.is_numeric_dtype(targets):
        return targets
    names = list(dict.fromkeys(re.findall(r'<li class="group-\d">y: (.*?)<', page)))
    return pd.cut(
        targets, [-np.inf, *(number(name.split()[-1]) for name in names[:-1]), np.inf], labels=names
    )


def row_of(name, page):
    row = re.search(f'"row">{name}</th>(.*?)</tr>', page.split("Summary figures")[-1], re.DOTALL)[1]
    return re.findall("<td[^>]*>(.*?)</td>", row)


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("seed", range(16))
def test_every_bar_has_the_rows_that_its_label_claims(seed, public):
    frame = random_frame(seed)
    page, rows = task_page(table_task(frame), public=public), frame[:-10]
    colours = pd.Series("rows", rows.index) if public else colours_of(rows.y, page)
    histograms = bars_of(page)
    if not public:
        assert list(histograms) == list(frame)
    elif len(rows) > 100:
        assert set(histograms) >= set(frame) - {"sparse"}
    for name, bars in histograms.items():
        for counts, claimed in zip(bars.values(), rows_under(list(bars), rows[name]), strict=True):
            assert counts == Counter(colours[claimed]), name
            assert claimed.sum() >= (10 if public else 1)
        assert sum(sum(counts.values()) for counts in bars.values()) == rows[name].count()
        assert len(bars) > 1 or rows[name].nunique() == 1
    assert not re.search(r"\de[+-]\d", page.split("</style>")[1])


def test_a_value_on_an_edge_is_in_the_bar_that_starts_there():
    bars = bars_of(task_page(load_task("iris")))["sepal_width"]
    assert [sum(bars[label].values()) for label in ("from 2.6", "from 2.8")] == [11, 15]


@pytest.mark.parametrize("seed", range(8))
def test_a_public_page_is_the_same_whatever_one_odd_row_holds(seed):
    pages = set()
    for outlier, name in (4e12, "Ada"), (9e13, "Zed"):
        frame = random_frame(seed).assign(lone=np.nan, flag="no", zeros=0.0, doctor=np.nan)
        frame = frame.astype({"doctor": object})
        frame.loc[0, ["tenths", "skewed", "far", "lone", "zeros"]] = outlier
        frame.loc[0, ["flag", "doctor"]] = name
        frame.loc[0, "kind"] = f"other {name}"
        pages.add(task_page(table_task(frame), public=True))
        assert name in task_page(table_task(frame))
    assert len(pages) == 1


def test_a_public_page_names_no_person_with_several_rows_nor_a_rare_class():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"who": [f"Person{n % 9}" for n in range(150)], "age": random.normal(50, 9, 150)})
    frame["y"] = ["leprosy", *random.choice(["ill", "well"], 149)]
    page = task_page(table_task(frame), public=True)
    assert not re.search("Person|leprosy", page)
    assert "0 = ill, 2 = well" in page
    assert [number(cell) for cell in row_of("age", page)[3:]] == list(
        frame.age[:-10].quantile([0.25, 0.5, 0.75]).round()
    )


@pytest.mark.parametrize("extra", ["", "plot_rows = true"])
def test_a_public_page_is_the_same_whatever_the_private_rows_hold(extra):
    frame = random_frame(1)
    before = task_page(table_task(frame, private=3, extra=extra), public=True)
    frame.loc[len(frame) - 3 :, ["halves", "skewed", "kind", "y"]] = np.nan, 1e9, "secret", "secret"
    assert task_page(table_task(frame, private=3, extra=extra), public=True) == before


def test_a_public_page_says_how_marks_are_given_only_when_asked():
    task = load_task("iris")
    words = task.marks_in_words()
    assert words not in task_page(task, public=True)
    assert words in task_page(task, public=True, show_marking=True)
    assert words in task_page(task)


def test_the_summary_gives_fills_the_commonest_category_first_and_the_digits_in_which_a_column_varies():
    frame = random_frame(7)
    page, rows = task_page(table_task(frame)), frame[:-10]
    commonest = rows.kind.value_counts().idxmax()
    missing, fill, shares = row_of("kind", page)
    assert (int(missing), fill, shares.split()[0]) == (rows.kind.isna().sum(), commonest, commonest)
    assert set(re.findall(r"kind\d+", shares)) == set(rows.kind.dropna())
    assert commonest in bars_of(page)["kind"]
    assert number(row_of("tenths", page)[1]) == rows.tenths.median()
    assert list(map(number, row_of("far", page)[4:])) == pytest.approx(
        list(rows.far.quantile([0, 0.25, 0.5, 0.75, 1])), abs=rows.far.std() / 100
    )
    assert "0 = a, 1 = b, 2 = c" in page


@pytest.mark.parametrize("of_classes", [True, False])
def test_columns_are_picked_however_classes_and_categories_are_numbered(of_classes):
    random = np.random.default_rng(0)
    places = np.arange(610) % 3
    frame = pd.DataFrame(random.normal(size=(610, 40)) + 0.2 * places[:, None]).add_prefix("weak")
    middle = (places == 1) + random.normal(0, 0.1, 610)
    words = np.array(["a", "b", "c"])[places]
    frame["telling"], frame["y"] = (middle, words) if of_classes else (words, middle)
    scatter = task_page(table_task(frame)).split("Scatter matrix")[1].split("</section>")[0]
    assert "telling" in scatter


def test_correlations_with_gaps_are_those_of_pandas():
    frame = random_frame(4).drop(columns=["kind", "sparse"])
    frame["tenths"] += frame.halves
    shown = [float(cell) for cell in re.findall(r'transparent\)">([^<]+)', task_page(table_task(frame)))]
    assert shown == pytest.approx(frame[:-10].corr().to_numpy()[np.tril_indices(6, -1)], abs=0.0051)


def test_a_public_histogram_does_not_show_where_a_lone_row_lies_between_the_others():
    crowds = [*np.linspace(0, 9, 55), *np.linspace(90, 99, 55)]
    frames = [pd.DataFrame({"x": [lone, *crowds], "y": ["a", "b", "a"] * 37}) for lone in (31, 68)]
    one, other = (bars_of(task_page(table_task(frame), public=True))["x"] for frame in frames)
    assert one == other


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("rows", [11, 12, 120])
def test_constant_empty_and_extreme_columns_get_a_page(rows, public):
    steps = np.arange(rows)
    columns = {"same": 0.1, "huge": steps * 1e30, "tiny": steps * 1e-30, "close": 1e15 + steps % 3, "y": 7.0}
    frame = pd.DataFrame(columns | {"late": np.where(steps > rows - 5, 1, np.nan)})
    page = task_page(table_task(frame), public=public).split("</style>")[1]
    assert not re.search(r"\b(nan|inf)\b", page)
    assert public or bars_of(page)["same"] == {"0.1": {"up to 7": rows - 10}}


def test_years_have_no_commas_and_a_fill_reads_as_its_median():
    frame = random_frame(7)
    frame["year"] = np.resize([1998, 1999, 2004], len(frame))
    frame["area"] = [np.nan, np.nan, *np.resize([20_000, 20_001, 0, 90_000], len(frame) - 2)]
    frame.loc[2 : 1 + (len(frame) - 12) % 4, "area"] = np.nan
    page = task_page(table_task(frame))
    assert row_of("year", page)[4::4] == ["1998", "2004"]
    assert row_of("year", page)[2] == f"{frame.year[:-10].mean():.2f}"
    assert list(bars_of(page)["year"]) == ["1998", "1999", "2004"]
    assert row_of("area", page)[1::5] == ["20,000.5", "20,000.5"]
