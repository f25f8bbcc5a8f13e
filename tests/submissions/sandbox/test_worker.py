"""A file costs only its own grade, and what befalls the reading process costs no grade at all."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Lock

import numpy as np
import psutil
import pytest
from netgolf.engine import Activate, Dense, Network
from netgolf.leaderboard import rank
from netgolf.leaderboard.gradescope.autograder import results_for
from netgolf.submissions import (
    GradingFault,
    UnreadableModel,
    deadline,
    grade,
    read_model,
    stop_grading,
    write_model,
)
from netgolf.submissions.grading import grader
from netgolf.submissions.sandbox import pool as reading, reader

FAULTY_WORKER = """
import ctypes, os, pathlib, re, signal, time
from netgolf.submissions.sandbox import worker

def parse(path, real=worker.parse_model):
    mark = pathlib.Path(f"{path.stem}.seen")
    again = mark.exists()
    mark.write_text(str(os.getpid()))
    match "" if again and path.stem.endswith("-once") else path.stem.removesuffix("-once"):
        case "crash": ctypes.string_at(0)
        case "killed": os.kill(os.getpid(), signal.SIGKILL)
        case "frozen": os.kill(os.getpid(), signal.SIGSTOP)
        case "bug": raise KeyError
        case "hang": re.match("(a*)*b", "a" * 99)  # in C, holding Python's lock
        case "greedy": bytes(worker.MAX_MEMORY_BYTES)
        case "noisy": os.write(1, b"a library's warning")
        case "starved":
            for _ in range(30):
                sum(range(200_000))
                time.sleep(0.1)
    return real(path)

worker.parse_model = parse
worker.serve()
"""
COMMAND = f"""
import subprocess, sys
from netgolf.cli.app import main

class Reader(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__([sys.executable, "-c", {FAULTY_WORKER!r}] if "-P" in command else command, **options)

subprocess.Popen = Reader
main()
"""
pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends signals")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can enforce it")


def write(name, units=1):
    write_model(Network.stack([Dense(np.ones((1, units), "f4"), None), Activate("sigmoid")]), name)


@pytest.fixture
def started(monkeypatch):
    """The reading processes, whose parser here goes wrong as a file's name says."""
    processes, real = [], subprocess.Popen

    def start(command, **options):
        if "-P" not in command:
            return real(command, **options)
        processes.append(real([sys.executable, "-c", FAULTY_WORKER], **options))
        return processes[-1]

    monkeypatch.setattr(reading, "_idle", [])
    monkeypatch.setattr(subprocess, "Popen", start)
    yield processes
    reading.close_readers()


@pytest.fixture
def task(make_task):
    return make_task(np.ones((4, 1)), np.ones(4), test=2, threshold=1)


def running(processes):
    return [process.poll() for process in processes].count(None)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("hang", "took more than the limit of 1 s"), pytest.param("greedy", "limit of 3 GiB", marks=on_linux)],
)
def test_a_bad_file_costs_only_its_own_grade(task, started, monkeypatch, name, cause):
    write("good.h5")
    write(f"{name}.h5")
    assert grade(task, "good.h5").verdict == "pass"
    with monkeypatch.context() as patch:
        patch.setattr(reader, "MAX_SECONDS", 1)
        result = grade(task, f"{name}.h5")
    assert result.verdict == "invalid"
    assert cause in result.reason
    assert grade(task, "good.h5").verdict == "pass"
    assert running(started) == 1


@pytest.mark.parametrize(("name", "cause"), [("crash", "-11"), ("killed", "-9"), ("frozen", "stood still")])
def test_a_lost_reader_is_replaced_once_and_is_never_a_verdict(task, started, monkeypatch, name, cause):
    monkeypatch.setattr(reader, "FROZEN_SECONDS", 1.5)
    write(f"{name}-once.h5")
    write(f"{name}.h5")
    assert grade(task, f"{name}-once.h5").verdict == "pass"
    with pytest.raises(GradingFault, match=cause):
        grade(task, f"{name}.h5")
    assert (len(started), running(started)) == (3, 0)


def test_a_starved_reader_is_waited_for(task, started, monkeypatch):
    write("starved.h5")
    write("good.h5")
    read_model("good.h5")
    monkeypatch.setattr(reader, "MAX_SECONDS", 1)
    monkeypatch.setattr(reader, "FROZEN_SECONDS", 2)
    monkeypatch.setattr(grader, "MAX_SECONDS", 1)
    assert (grade(task, "starved.h5").verdict, len(started)) == ("pass", 1)


def test_a_fault_of_ours_in_reading_or_scoring_is_no_verdict(task, started, netgolf, monkeypatch):
    write("bug.h5")
    write("good.h5")
    assert "KeyError" in netgolf("grade made.toml bug.h5 --json", status=2).json["error"]
    monkeypatch.setattr(Network, "predict", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in netgolf("grade made.toml good.h5 --json", status=2).json["error"]


def test_a_fault_stops_no_class_and_gives_no_score_on_gradescope(task, started):
    Path("class").mkdir()
    write("class/bug.h5")
    with pytest.raises(GradingFault, match=r"bug\.h5"):
        results_for(task, Path("class"))
    write("class/good.h5")
    assert results_for(task, Path("class"))["score"] == 60
    verdicts = {one.student.name: one.grade.verdict for one in rank(task, "class").standings}
    assert verdicts == {"good": "pass", "bug": "ungraded"}


def test_stopping_ends_the_grades_under_way_and_those_to_come(task, started, monkeypatch, wait_for):
    monkeypatch.setattr(deadline, "all_stopped", stopped := Event())
    monkeypatch.setattr(reading, "all_stopped", stopped)
    write("hang.h5")
    write("good.h5")
    with ThreadPoolExecutor(1) as pool:
        work = [pool.submit(grade, task, name) for name in ("hang.h5", "good.h5")]
        wait_for(Path("hang.seen").exists)
        read_model("good.h5")
        stop_grading()
    assert [str(one.exception()) for one in work] == ["grading was stopped"] * 2
    assert (len(started), running(started)) == (2, 0)


@pytest.mark.parametrize("sent", ["SIGINT", "SIGTERM", pytest.param("SIGKILL", marks=on_linux)])
def test_a_signal_ends_rank_and_its_readers(task, wait_for, tmp_path, sent):
    for folder in "class", "temporary":
        Path(folder).mkdir()
    write("class/hang.h5")
    patient = "from netgolf.submissions.sandbox import reader; reader.MAX_SECONDS = 1000"
    patient += (
        "; import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a job may ignore it
    )
    command = subprocess.Popen(
        [sys.executable, "-c", patient + COMMAND, "rank", "made.toml", "class"],
        env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
    )
    try:
        wait_for(Path("hang.seen").read_text)
        readers = psutil.Process(command.pid).children()
        assert any(Path("temporary").iterdir())
        command.send_signal(getattr(signal, sent))
        assert command.wait(120) == (130 if sent == "SIGINT" else -getattr(signal, sent))
    finally:
        command.kill()
    wait_for(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in readers))
    assert sent == "SIGKILL" or not any(Path("temporary").iterdir())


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


@pytest.mark.parametrize(
    ("system", "warnings"),
    [
        pytest.param("", 0, marks=on_linux),
        pytest.param("resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))", 0, marks=on_linux),
        ("sys.modules['resource'] = None", 1),
        ("resource.setrlimit = lambda *_: int('refused')", 1),
    ],
)
def test_reading_without_a_cap_on_memory_is_said_once(started, monkeypatch, caplog, system, warnings):
    monkeypatch.setitem(globals(), "FAULTY_WORKER", f"import resource, sys\n{system}{FAULTY_WORKER}")
    monkeypatch.setattr(reader, "_warned", Lock())
    write("good.h5")
    for _ in range(2):
        assert read_model("good.h5").parameters == 1
        reading.close_readers()
    assert (len(started), caplog.text.count("can't cap the memory")) == (2, warnings)


def test_code_in_the_working_folder_is_not_imported(monkeypatch):
    write("good.h5")
    Path("h5py.py").write_text("raise SystemExit")
    monkeypatch.setattr(reading, "_idle", [])
    assert read_model("good.h5").parameters == 1
    reading.close_readers()


def test_a_reading_process_starts_without_the_slow_imports():
    imports = "from netgolf.submissions import keras, onnx; from netgolf.submissions.sandbox import worker"
    script = f"import sys; {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "h5py" in loaded
    assert not {"pydantic", "netgolf.tasks.task"} & set(loaded)
