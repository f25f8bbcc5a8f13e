import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from netgolf.common import progress
from netgolf.nas import search
from netgolf.tasks import load_task

SET_UP = """
from pathlib import Path
from netgolf.engine import Hidden, Settings
from netgolf.leaderboard import rank
from netgolf.nas import MinimalNetClassifier, Recipe, search, train
from netgolf.common import progress
from netgolf.submissions import write_model
from netgolf.tasks import load_task
from sklearn.model_selection import cross_val_score
progress.FRAMES_A_SECOND = 1e9  # so that the quickest machine draws some
task = load_task("iris")
Path("class").mkdir()
"""
CELLS = {
    "trials": "found = search(task, trials=20); write_model(found.network, 'class/jo.onnx'); found",
    "epoch": "train(task, Recipe(task.form(), Hidden.parse('2:tanh'), Settings(50), 0))",
    "graded 1 of 1": "rank(task, 'class')",
    "networks": "cross_val_score(MinimalNetClassifier(0.4, trials=5), task.table[:, :4], task.table[:, 4])",
}


class Recorder(NotebookClient):
    def process_message(self, msg, cell, cell_index):
        if msg["msg_type"] == "update_display_data":
            cell.metadata.setdefault("frames", []).append(msg["content"]["data"]["text/html"])
        return super().process_message(msg, cell, cell_index)


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    sources = [SET_UP, *CELLS.values(), "_ = search(task, trials=5, verbose=False)"]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    Recorder(book, resources={"metadata": {"path": str(tmp_path_factory.mktemp("notebook"))}}).execute()
    return dict(zip([*CELLS, "silent"], book.cells[1:], strict=True))


@pytest.mark.parametrize("status", CELLS)
def test_a_notebook_cell_shows_one_live_bar_and_then_a_short_result(cells, status):
    bar, result = cells[status].outputs
    assert any("<progress" in frame and status in frame for frame in cells[status].metadata.frames)
    assert bar.data["text/html"] == ""
    assert len(result.data["text/plain"]) < 600


def test_a_notebook_can_be_told_to_show_none(cells):
    assert cells["silent"].outputs == []


def test_a_script_is_silent_unless_it_asks(capfd, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", -1)
    search(load_task("iris"), trials=2)
    assert capfd.readouterr() == ("", "")
    search(load_task("iris"), trials=2, verbose=True)
    out, err = capfd.readouterr()
    assert (out, "100% 2 trials" in err) == ("", True)


def test_the_bar_brings_in_nothing_slow():
    code = "import sys, netgolf.leaderboard; print({'matplotlib', 'numba', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
