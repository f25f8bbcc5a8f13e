import hashlib
import io
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from netgolf.tasks import TableHints, UnusableTask, load_task, store

TABLE = b"x,y\n1,10\n2,20\n3,30\n"


def zipped(table):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("about.txt", "notes")
        archive.writestr("table.csv", table)
    return buffer.getvalue()


@pytest.fixture
def server():
    """A real HTTP server on loopback, and a task in remote.toml that downloads from it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(self.server.body)))
            self.end_headers()
            self.wfile.write(self.server.body[: self.server.cut])

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.body, running.status, running.cut, running.requests = zipped(TABLE), 200, None, 0
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        Path("remote.toml").write_text(f"""
            target = "y"
            metric = "rmse"
            threshold = 1
            columns = {{ x = {{}}, y = {{}} }}
            split.test = [2]
            [data]
            url = "http://127.0.0.1:{running.server_port}/table.zip"
            member = "table.csv"
            wanted = "table.csv"
            sha256 = "{hashlib.sha256(TABLE).hexdigest()}"
        """)
        yield running
        running.shutdown()


def test_a_table_is_downloaded_once(server):
    assert not load_task("remote.toml").has_data
    for _ in range(2):
        assert load_task("remote.toml").table.tolist() == [[1, 10], [2, 20], [3, 30]]
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"cut": 50}, "failed .*broke off"),
        ({"status": 404}, "failed .*HTTP status 404"),
        ({"body": zipped(TABLE + b"4,40\n")}, "wrong hash"),
        ({"body": b"<html>Log in to the hotel's network</html>"}, "wrong hash"),
    ],
)
def test_a_bad_download_leaves_nothing_and_names_the_way_out(server, home, fault, cause):
    vars(server).update(fault)
    with pytest.raises(
        UnusableTask, match=f"{cause}.*needs table.csv.*netgolf task add-data remote.toml FILE"
    ):
        load_task("remote.toml").baseline()
    assert not [path for path in home.rglob("*") if path.is_file()]
    Path("mine.csv").write_bytes(TABLE)
    load_task("remote.toml").add_data("mine.csv")
    assert load_task("remote.toml").baseline() == 15


def test_a_task_without_its_data_says_which_file_and_which_command():
    with pytest.raises(UnusableTask, match=r"pima\.csv.*netgolf task add-data pima FILE"):
        load_task("pima").baseline()


def test_both_heart_failure_tasks_share_one_copy(builtin):
    builtin("heart-failure")
    assert load_task("heart-failure-with-time").has_data


def test_an_edited_table_is_read_again_and_a_damaged_cache_is_rebuilt(make_task, home):
    rows = np.arange(6.0)[:, None]
    assert make_task(rows, rows, test=2, threshold=1, classes=0).table[1, 0] == 1
    task = make_task(rows[::-1], rows, test=2, threshold=1, classes=0)
    assert task.table[1, 0] == 4
    for path in home.glob("parsed/*"):
        path.unlink()
        path.write_bytes(b"")
    assert load_task(task.source).table[1, 0] == 4


def test_a_large_table_is_parsed_once_and_again_after_an_edit(make_task, home, monkeypatch):
    monkeypatch.setattr(store, "WORTH_CACHING", 0)
    rows = np.arange(6.0)[:, None]
    source = make_task(rows, rows**2, test=2, threshold=1, classes=0).source
    errors = load_task(source).baseline_errors
    with monkeypatch.context() as patch:
        for name in "store.open_table", "store.read_table", "task.linear_answers":
            patch.delattr(f"netgolf.tasks.{name}")
        assert load_task(source).baseline_errors == errors
    edited = make_task(rows, rows * 100, test=2, threshold=1, classes=0)
    assert edited.baseline_errors["linear"].rmse == pytest.approx(0, abs=1e-9)
    assert len(list(home.glob("parsed/*.npy"))) == 2


def test_a_supplied_table_keeps_the_hints_that_it_came_with(server, home):
    Path("remote.toml").write_text(
        Path("remote.toml").read_text() + f'values_sha256 = "{store.values_hash(np.array([[1, 1250]] * 3))}"'
    )
    Path("mine.csv").write_text("x;y\n" + "1;1.250\n" * 3, encoding="utf-16")
    load_task("remote.toml").add_data("mine.csv", TableHints(charset="utf-16", decimal=","))
    shutil.rmtree(home / "parsed")
    assert load_task("remote.toml").table[0].tolist() == [1, 1250]


def test_a_scaler_fitted_a_few_columns_at_a_time_is_the_same_to_the_bit(make_task, monkeypatch):
    monkeypatch.setattr("netgolf.tasks.tables.limits.CELLS_AT_ONCE", 1)
    rows = np.random.default_rng(0).normal(size=(500, 7))
    task = make_task(rows, rows[:, 0], test=100, threshold=1, classes=0)
    expected = (rows[400:] - rows[:400].mean(axis=0)) / rows[:400].std(axis=0)
    assert np.array_equal(task.inputs(task.form(scaling="standard"), "test")[0], expected)


def test_a_copy_that_lacks_a_column_is_told_which():
    Path("copy.csv").write_text("sepal_length,sepal_width,petal_length,species\n1,2,3,setosa\n")
    with pytest.raises(UnusableTask, match="has no petal_width"):
        load_task("iris").add_data("copy.csv")


def test_netgolf_home_may_start_with_a_tilde(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("NETGOLF_HOME", "~/golf")
    load_task("iris").baseline()
    assert (tmp_path / "me/golf/parsed").is_dir()


def test_shipped_tasks_need_no_writable_cache(home):
    home.write_text("a file where the folder should be")
    assert len(load_task("iris").table) == 150


def test_a_copy_of_a_large_table_and_its_cache_is_not_parsed_again(make_task, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "WORTH_CACHING", 0)
    rows = np.arange(6.0)[:, None]
    table = make_task(rows, rows**2, test=2, threshold=1, classes=0).table
    shutil.copytree(tmp_path, "copy", ignore=shutil.ignore_patterns("copy"), copy_function=shutil.copyfile)
    monkeypatch.setenv("NETGOLF_HOME", "copy/home")
    monkeypatch.delattr(store, "read_table")
    assert np.array_equal(load_task("copy/made.toml").table, table)
