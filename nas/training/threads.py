"""Threads for compiled work, which runs outside Python's global lock."""

import math
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from ...engine.trainer import Stop


def thread_count(jobs: int | None) -> int:
    """`jobs`, or as many as this process may use."""
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    return jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@contextmanager
def thread_pool(jobs: int | None, seconds: float = math.inf) -> Iterator[tuple[Executor, Stop]]:
    """A pool, and a switch that is thrown after `seconds` or when the block ends, as it does on Ctrl-C."""
    pool, stop = ThreadPoolExecutor(thread_count(jobs)), Stop()
    timer = threading.Timer(min(threading.TIMEOUT_MAX, seconds), stop.set)
    timer.daemon = True
    timer.start()
    try:
        yield pool, stop
    finally:
        stop.set()
        timer.cancel()
        pool.shutdown(cancel_futures=True)
