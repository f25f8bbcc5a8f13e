"""A file that crashes or hangs the reading process costs only its own grade."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.submissions import UnreadableModel, grade, read_model, reading, write_model

FAULTY_WORKER = """
import ctypes, os, re
from netgolf.submissions import worker

def parse(path, real=worker.parse_model):
    match path.stem:
        case "crash": ctypes.string_at(0)
        case "bug": raise KeyError
        case "hang": re.match("(a*)*b", "a" * 99)  # in C, holding Python's lock
        case "greedy": bytes(worker.MAX_MEMORY_BYTES)
        case "noisy": os.write(1, b"a library's warning")
    return real(path)

worker.parse_model = parse
worker.serve()
"""


def write(name, units=1):
    write_model(Network.stack([Dense(np.ones((1, units), "f4"), None), Activate("sigmoid")]), name)


@pytest.fixture
def started(monkeypatch):
    """The reading processes, whose parser here goes wrong as a file's name says."""
    processes, real = [], subprocess.Popen

    def start(command, **options):
        processes.append(real([sys.executable, "-c", FAULTY_WORKER], **options))
        return processes[-1]

    monkeypatch.setattr(reading, "_idle", [])
    monkeypatch.setattr(subprocess, "Popen", start)
    yield processes
    reading._close_all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("crash", "crashed the reader"),
        ("bug", "crashed the reader"),
        ("hang", "took more than the limit of 2 s"),
        pytest.param(
            "greedy",
            "more than the limit of 3 GiB",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap"),
        ),
    ],
)
def test_a_bad_file_costs_only_its_own_grade(make_task, started, monkeypatch, name, cause):
    task = make_task(np.ones((4, 1)), np.ones(4), test=2, threshold=1)
    write("good.h5")
    write(f"{name}.h5")
    assert grade(task, "good.h5").verdict == "pass"
    with monkeypatch.context() as patch:
        patch.setattr(reading, "MAX_SECONDS", 2 if name == "hang" else 600)
        result = grade(task, f"{name}.h5")
    assert result.verdict == "invalid"
    assert cause in result.reason
    assert grade(task, "good.h5").verdict == "pass"
    assert [process.poll() for process in started].count(None) == 1


def test_one_process_reads_many_files_whatever_they_hold_or_print(started):
    write("noisy.h5")
    for _ in range(3):
        assert read_model("noisy.h5").parameters == 1
        with pytest.raises(UnreadableModel, match="can't be read"):
            read_model("missing.h5")
    assert len(started) == 1


def test_a_process_that_died_while_idle_is_replaced(started):
    write("good.h5")
    read_model("good.h5")
    started[0].kill()
    started[0].wait()
    assert read_model("good.h5").parameters == 1


def test_threads_get_the_models_that_they_asked_for():
    for units in range(1, 9):
        write(f"{units}.h5", units)
    with ThreadPoolExecutor(2) as pool:
        models = pool.map(read_model, [f"{units}.h5" for units in range(1, 9)] * 5)
    assert [model.parameters for model in models] == [*range(1, 9)] * 5


def test_code_in_the_working_folder_is_not_imported(monkeypatch):
    write("good.h5")
    Path("h5py.py").write_text("raise SystemExit")
    monkeypatch.setattr(reading, "_idle", [])
    assert read_model("good.h5").parameters == 1
    reading._close_all()
