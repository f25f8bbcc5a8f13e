import re
from pathlib import Path

import numpy as np
from netgolf.nas import search
from netgolf.tasks import load_task


def test_the_report_has_the_front_the_columns_and_the_confusion_matrix_and_loads_nothing(netgolf):
    found = netgolf("search iris --trials 30 --out m.h5 --report page.html --json").json
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 4
    listed = re.findall(r"<td>([\d.]+)%</td><td>(\d+)</td>", page)
    for (threshold, size), point in zip(listed, found["front"], strict=True):
        assert int(size) == point["parameters"]
        assert -1e-12 < point["score"] - float(threshold) / 100 < 1e-4
    assert all(f">{column}</text>" in page for column in found["inputs"]["columns"])
    right = re.findall(r'<td class="marked">(\d+)', page)
    assert sum(map(int, right)) == round(found["test"] * 50)
    assert not re.search(r'(src|href)="[^#]|url\([^#]|<script|<link', page)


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
