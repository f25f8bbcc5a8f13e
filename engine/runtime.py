"""Running a network with feature maps, on onnxruntime. It only ever sees a graph that we wrote.

Each batch runs on one thread, since the layers of a small network are too short to share out. So a batch's
processor time is known, and its outputs don't depend on the number of cores.
"""

import os
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from types import ModuleType

import numpy as np

from .graph import Node
from .lowering import lower
from .workload import Work, on_batch

BATCH_SECONDS, BATCH_VALUES, BATCH_ROWS = 0.05, 2**18, 64
"""A batch is soon done, and its largest map stays in the processor's cache."""
VALUES_AT_ONCE = 2**26
"""Of all the maps of the batches under way."""
THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
FAULTY = ["Pad_Fusion"]
"""Some releases move zero padding into a pooling layer, whose own padding is left out and not zero."""
LIGHT_SECONDS = 1e-4
"""For an image. Lighter networks have their own threads, or each short batch would wait for long ones."""

_light_threads = ThreadPoolExecutor(THREADS, "light feature maps")
_heavy_threads = ThreadPoolExecutor(THREADS, "heavy feature maps")


def load_runtime() -> ModuleType:
    try:
        return import_module("onnxruntime")
    except ImportError:
        raise ImportError(
            "networks with convolutions or pooling need onnxruntime: pip install onnxruntime"
        ) from None


class Session:
    def __init__(self, input_width: int, nodes: Sequence[Node], work: Work) -> None:
        onnxruntime = load_runtime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            lower((input_width,), nodes),
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=FAULTY,
        )
        self._threads = _light_threads if work.seconds < LIGHT_SECONDS else _heavy_threads
        self._seconds, fitting = work.seconds, VALUES_AT_ONCE // work.values
        cached = BATCH_VALUES // max(node.width for node in nodes)
        self._rows = max(1, min(BATCH_ROWS, int(BATCH_SECONDS / work.seconds), cached, fitting // THREADS))
        self._at_once = max(1, min(2 * THREADS, fitting // self._rows))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        starts, listener = deque(range(0, len(rows), self._rows)), on_batch.get()
        under_way: deque[Future[tuple[np.ndarray, float]]] = deque()
        outputs = []
        while starts or under_way:
            while starts and len(under_way) < self._at_once:
                under_way.append(self._threads.submit(self._run, rows[starts.popleft() :][: self._rows]))
            output, seconds = under_way.popleft().result()
            outputs.append(output)
            if listener:
                listener(len(output), seconds, len(output) * self._seconds)
        return np.concatenate(outputs)

    def _run(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        started = time.thread_time()
        with np.errstate(over="ignore"):
            [output] = self._session.run(None, {"input": np.ascontiguousarray(rows, np.float32)})
        # A copy, since onnxruntime's own array would keep the memory of the whole run.
        return output.copy(), time.thread_time() - started
