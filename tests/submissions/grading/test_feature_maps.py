"""Grading a network with feature maps: where it is allowed, its deadline and its progress."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from threading import Event, Semaphore

import numpy as np
import pytest
from netgolf.engine import Network, runtime, workload
from netgolf.engine.graph import Graph
from netgolf.engine.maps import AdaptivePool, Convolution, as_map, flatten
from netgolf.submissions import deadline, grade
from netgolf.submissions.errors import GradingFault, GradingStopped, UnreadableModel
from netgolf.submissions.grading.grader import expected_seconds
from netgolf.submissions.model import Model
from netgolf.submissions.summary import layer_rows
from netgolf.tasks import load_task


def bar_finder(shape=(6, 8, 1)):
    """Each of its three filters looks at one row."""
    graph, kernel = Graph(int(np.prod(shape))), np.zeros((shape[0], 1, 1, 3), np.float32)
    kernel[np.arange(3) * 2 % shape[0], 0, 0, np.arange(3)] = 1
    layers = as_map(shape), Convolution(kernel, None), AdaptivePool("average"), flatten((1, 1, 3))
    for value, layer in enumerate(layers):
        graph.add(layer, value)
    return Model(graph.input_width, tuple(graph.nodes), kernel.size, input_shape=shape)


def test_it_is_graded_and_each_batch_reports_progress(image_task):
    task, heard = image_task(), []
    with deadline.within(10) as clock:
        clock.on_progress = lambda *progress: heard.append(progress)
        result = grade(task, bar_finder())
    assert (result.verdict, result.parameters, result.macs) == ("pass", 18, 18 * 8)
    done, totals = np.transpose(heard)
    assert np.all(np.diff(done) > 0)
    assert np.all(done[:-1] < totals[:-1])
    assert done[-1] == totals[-1] > len(task.rows["test"])


def test_its_layers_are_listed_with_their_shapes():
    assert [(row.type, row.output, row.parameters, row.macs) for row in layer_rows(bar_finder())[1:]] == [
        ("Reshape", "6 x 8 x 1", 0, 0),
        ("Convolution 6x1", "1 x 8 x 3", 18, 144),
        ("AdaptivePool (average)", "1 x 1 x 3", 0, 0),
        ("Flatten", "3", 0, 0),
    ]


def test_a_table_can_not_be_made_a_feature_map():
    result = grade(load_task("iris"), bar_finder((4, 1, 1)))
    assert result.verdict == "invalid"
    assert "convolutions or pooling, which are for images, and iris is a table" in result.reason


def test_over_the_limit_on_macs_it_is_not_run(image_task):
    image_task()
    path = Path("bars.toml")
    path.write_text(path.read_text("utf-8").replace("[limits]\n", "[limits]\nmacs = 143\n"), "utf-8")
    result = grade(load_task("bars.toml"), bar_finder())
    assert (result.verdict, result.test, [check.rule for check in result.broken]) == ("fail", None, ["macs"])


def test_a_missing_runtime_is_our_fault(image_task, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(GradingFault, match=r"need onnxruntime: pip install onnxruntime"):
        grade(image_task(), bar_finder())


def test_the_time_limit_and_the_estimate_follow_from_the_work(image_task):
    network = bar_finder()
    with deadline.within(10) as clock:
        network.predict(np.zeros((1000, 48)))
    assert clock.spent > 0
    assert clock.seconds - 10 == pytest.approx(deadline.SLOWNESS * 1000 * network.work.seconds)
    task = image_task()
    assert expected_seconds(task, bar_finder((6, 800, 1))) > 20 * expected_seconds(task, network) > 0


def test_a_late_run_ends_after_one_batch(monkeypatch):
    monkeypatch.setattr(deadline, "SLOWNESS", 0)
    with pytest.raises(UnreadableModel, match="took more than the limit"), deadline.within(0) as clock:
        bar_finder().predict(np.zeros((10_000, 48)))
    assert clock.rows_done <= 64
    assert workload.on_batch.get() is None


def test_a_stopped_run_ends_after_the_next_batch():
    def run(network: Network):
        deadline.stop_on(stop := Event())
        with deadline.within(10) as clock:
            clock.on_progress = lambda *_: stop.set()
            with pytest.raises(GradingStopped):
                network.predict(np.zeros((10_000, 48)))
        return clock.rows_done

    assert copy_context().run(run, bar_finder()) <= 128


def test_a_light_network_runs_while_a_heavy_one_holds_its_threads(monkeypatch):
    heavy, light, run = bar_finder((64, 512, 1)), bar_finder(), runtime.Session._run
    entered, light_is_done = Semaphore(0), Event()

    def held(session, rows):
        if rows.shape[1] == heavy.input_width:
            entered.release()
            assert light_is_done.wait(30)
        return run(session, rows)

    monkeypatch.setattr(runtime.Session, "_run", held)
    monkeypatch.setattr(runtime, "BATCH_ROWS", 1)
    monkeypatch.setattr(runtime, "LIGHT_SECONDS", (light.work.seconds + heavy.work.seconds) / 2)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(heavy.predict, np.ones((runtime.THREADS, heavy.input_width)))
        assert all(entered.acquire(timeout=30) for _ in range(runtime.THREADS))
        assert light.predict(np.ones((1, 48))).tolist() == [[1, 1, 1]]
        light_is_done.set()
        assert slow.result().tolist() == [[1, 1, 1]] * runtime.THREADS
