"""Live progress on standard error: a bar on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from .output import say

SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Gives a function that takes the share done and a status."""
    console, last_line = Console(stderr=True), time.monotonic()
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    bar = Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_interactive
    )
    row = bar.add_task("", total=1)

    def update(done: float, status: str) -> None:
        nonlocal last_line
        bar.update(row, completed=done, description=status)
        if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{done:4.0%} {status}", aside=True)

    bar.start()
    try:
        yield update
    finally:
        if not bar.disable:
            bar.stop()
