"""Live progress: a bar in a notebook or on a terminal, and plain lines in a log."""

import html
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from typing import Any

from .text import printable

SECONDS_BETWEEN_LINES = 5
FRAMES_A_SECOND = 4
_NOTHING = {"text/plain": "", "text/html": ""}

Update = Callable[[float, str], None]
"""Takes the share done and a status, from any thread."""


def progress_bar(verbose: bool | None) -> AbstractContextManager[Update]:
    """A bar that goes when its block ends. Unless `verbose` says otherwise, only a notebook shows one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and (verbose or verbose is None):
        return _in_notebook(shell)
    return _on_standard_error() if verbose else nullcontext(lambda done, status: None)


@contextmanager
def _on_standard_error() -> Iterator[Update]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _every(
            SECONDS_BETWEEN_LINES,
            lambda done, status: print(printable(f"{done:4.0%} {status}"), file=sys.stderr, flush=True),
        )
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, refresh_per_second=FRAMES_A_SECOND) as bar:
        row = bar.add_task("", total=1)
        yield lambda done, status: bar.update(row, completed=done, description=status)


@contextmanager
def _in_notebook(shell: Any) -> Iterator[Update]:
    """Rich would need ipywidgets here."""
    output, began = _output_of_cell(shell.execution_count), time.monotonic()

    def draw(done: float, status: str) -> None:
        text = f"{done:.0%}, {time.monotonic() - began:.0f} s: {status}"
        bar = f'<progress value="{done:.3f}"></progress> {html.escape(text)}'
        output.update({"text/plain": text, "text/html": bar}, raw=True)

    draw(0, "starting")
    try:
        yield _every(1 / FRAMES_A_SECOND, draw)
    finally:
        output.update(_NOTHING, raw=True)


@lru_cache(1)
def _output_of_cell(number: int) -> Any:
    """All bars of a cell share one output, or a grid search would leave one for each fit."""
    return sys.modules["IPython"].display.display(_NOTHING, raw=True, display_id=True)


def _every(seconds: float, show: Update) -> Update:
    last = time.monotonic()

    def update(done: float, status: str) -> None:
        nonlocal last
        if time.monotonic() - last > seconds:
            last = time.monotonic()
            show(done, status)

    return update
