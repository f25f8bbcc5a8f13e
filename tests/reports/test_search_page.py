import html
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from netgolf.cli import progress
from netgolf.nas import search
from netgolf.tasks import load_task


def report(netgolf, line):
    found = netgolf(f"search {line} --out m.h5 --report page.html --json --force").json
    return found, Path("page.html").read_text(encoding="utf-8")


def cost_rows(page):
    """(parameters, threshold, whether it is highlighted)"""
    rows = re.findall(r'<tr( class="marked")?>\s*<td>([\d.]+)%</td><td>(\d+)</td>', page)
    return [(int(size), float(threshold) / 100, bool(marked)) for marked, threshold, size in rows]


def tiles(page):
    return dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)<", page))


def test_the_report_agrees_with_the_json_and_loads_nothing(netgolf):
    found, page = report(netgolf, "iris --trials 30")
    for (size, threshold, marked), point in zip(cost_rows(page), found["front"], strict=True):
        assert (size, marked) == (point["parameters"], size == found["parameters"])
        assert -1e-12 < point["score"] - threshold < 1e-4
    shown = [float(score.rstrip("%")) / 100 for score in tiles(page).values()]
    assert shown == pytest.approx([found["train"], found["test"], found["baseline"]], abs=1e-4)
    assert f"<code>{found['file']}</code>" in page
    right = re.findall(r'<td class="marked">(\d+)', page)
    assert sum(map(int, right)) == round(found["test"] * 50)
    assert not re.search(r'(src|href)="[^#]|url\([^#]|<script|<link', page)


def test_every_column_is_named_in_full_and_every_layer_has_its_activation(netgolf, make_task):
    inputs = np.random.default_rng(0).normal(size=(400, 40))
    make_task(inputs, abs(inputs[:, 0]) > 0.7, test=100, threshold=0.7, extra="limits.all_columns = true")
    question = "How far do you agree with the statement in question "
    for file, name in (Path("made.csv"), rf"{question}\1"), (Path("made.toml"), rf'"{question}\1"'):
        file.write_text(re.sub(r"\bx(\d+)", name, file.read_text()))
    found, page = report(netgolf, "made.toml --trials 100")
    names = [html.unescape(name) for name in re.findall("<li>(.*?)</li>", page)]
    assert names == [*(f"{question}{n}" for n in range(40)), "y = 1"]
    layers = re.findall(r'<td>(\w+)</td><td>(?:yes|no)</td>\s*<td class="number">(\d+)</td>.*?>(\d+)<', page)
    hidden = [(layer["activation"], str(layer["units"])) for layer in found["recipe"]["hidden"]]
    assert hidden
    assert [layer[:2] for layer in layers] == [*hidden, ("sigmoid", "1")]
    assert sum(int(layer[2]) for layer in layers) == found["parameters"]
    assert page.count("<circle cx") == 40 + sum(found["hidden_layers"]) + 1


def test_the_highlighted_row_is_the_winner_even_where_another_of_its_size_scores_better():
    result = search(load_task("iris"), trials=10)
    replace(result, front=[replace(result.history[-1][1], error=0)]).write_report("page.html")
    size, own = result.grade.parameters, float(min(result.grade.train, result.grade.test))
    assert cost_rows(Path("page.html").read_text(encoding="utf-8")) == [
        (size, pytest.approx(own, abs=1e-4), True),
        (size, 1, False),
    ]


def test_the_front_has_nothing_that_the_winners_grade_beats():
    result = search(load_task("iris"), trials=10)
    _, best = result.history[-1]
    own = float(min(result.grade.train, result.grade.test))
    larger = replace(best, parameters=best.parameters + 1, error=1 - own + 0.01)
    assert replace(result, front=[larger]).to_json()["front"] == [
        {"parameters": best.parameters, "score": own}
    ]


def test_the_front_has_no_miss_that_the_baseline_matches(netgolf, make_task):
    # With nine rows in ten of one class, one weight and no bias does far worse than always giving it.
    inputs = np.random.default_rng(0).normal(size=(400, 2))
    make_task(inputs, inputs[:, 0] > 1.3, test=100, threshold=0.98)
    found, _ = report(netgolf, "made.toml --trials 40")
    assert min(point["score"] for point in found["front"]) > found["baseline"]


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_a_regression_stands_beside_the_linear_model(netgolf, make_task, metric):
    inputs = np.random.default_rng(0).normal(size=(120, 1))
    make_task(inputs, 3e5 * abs(inputs[:, 0]), test=40, threshold=1e5, classes=0)
    Path("made.toml").write_text(Path("made.toml").read_text().replace("rmse", metric))
    found, page = report(netgolf, "made.toml --trials 10")
    assert tiles(page)["Linear regression"] == f"{found['errors']['linear'][metric]:,.0f}"
    assert ">linear regression</text>" in page


def test_a_report_leaves_most_of_the_time_to_the_search(netgolf, monkeypatch):
    given = []
    monkeypatch.setattr("netgolf.cli.search.time", SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr(progress, "load_trainer", lambda **_: 0)
    monkeypatch.setattr("netgolf.nas.tuning.driver.seconds_to_grade", lambda task: 0)
    monkeypatch.setattr(
        progress, "search", lambda task, seconds, **_: given.append(seconds) or search(task, trials=2)
    )
    report(netgolf, "iris --time 10")
    assert 8.5 < given[0] < 10


def test_a_regression_gets_residuals_and_its_names_stay_text(make_task):
    inputs = np.random.default_rng(0).normal(size=(60, 1))
    task = make_task(inputs, 5 * inputs[:, 0], test=20, threshold=1, classes=0, extra='name = "<script>"')
    name = "<b>$x_$</b>"
    Path("made.csv").write_text(Path("made.csv").read_text().replace("x0", name))
    Path("made.toml").write_text(Path(task.source).read_text().replace("x0", f'"{name}"'))
    search(load_task("made.toml"), trials=10).write_report("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "true minus predicted" in page
    assert "&lt;b&gt;$x_$&lt;/b&gt;" in page
    assert not re.search("<script|<b>", page)


@pytest.mark.parametrize(("threshold", "passes"), [(0.6, True), (1, False)])
def test_the_history_and_the_page_call_the_result_what_its_grade_does(make_task, threshold, passes):
    inputs = np.random.default_rng(0).normal(size=(400, 2))
    task = make_task(inputs[:, :1], inputs[:, 0] > 0.3 * inputs[:, 1], test=100, threshold=threshold)
    result = search(task, trials=4)
    seconds, best = result.history[-1]
    result = replace(result, history=[(seconds, replace(best, passes=not passes))])
    found = result.to_json()
    assert (found["verdict"] == "pass", found["history"][-1]["passes"]) == (passes, passes)
    result.write_report("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert ("winner" in page, "nearest miss" in page) == (passes, not passes)
