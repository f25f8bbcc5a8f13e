import re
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
