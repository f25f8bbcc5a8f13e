import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("script", "data", "pattern", "reported", "leeway"),
    [
        ("pima", "pima", r"epoch kept ([\d.]+)%", [75, 77, 85.5, 85.5, 81], 4),
        ("heart_failure", "heart-failure", r'"survives" scores ([\d.]+)%', [92.22, 67.78, 67.78], 0),
        ("heart_disease", None, r"([\d.]+)% on the test rows", [85.25] * 5, 1.7),
        ("iris", None, r"(\d+)% of test rows", [5] * 5, 7),
    ],
)
def test_an_example_comes_near_its_tutorial(
    script, data, pattern, reported, leeway, builtin, capsys, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    if data:
        builtin(data)
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"))
    printed = capsys.readouterr().out
    assert [float(figure) for figure in re.findall(pattern, printed)] == pytest.approx(reported, abs=leeway)
    assert any(any(folder.iterdir()) for folder in Path.cwd().glob(f"{script.replace('_', '-')}-*"))
