"""Live progress on standard error: a bar on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ..engine.cohort import prepare
from ..nas import NothingTrained, SearchProgress, SearchResult, search
from ..tasks import Task
from .output import FAILED, Refusal, say

SECONDS_BETWEEN_LINES = 5


def load_trainer() -> float:
    """Load the compiled training loop. Returns the seconds spent, if it had to be compiled first."""
    began: list[float] = []

    def announce() -> None:
        began.append(time.monotonic())
        say("Compiling the training loop. This happens once, and takes some seconds.", aside=True)

    prepare(announce)
    return time.monotonic() - began[0] if began else 0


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


def watch_search(task: Task, **options: Any) -> SearchResult:
    with progress_bar() as update:

        def show(progress: SearchProgress) -> None:
            status = f"{progress.trials:,} trials, {progress.networks_trained:,} networks"
            if best := progress.best:
                score = task.metric.show(task.metric.error(best.error))
                status += "; " + ("smallest pass" if best.passes else f"nearest miss {score},")
                status += f" {best.parameters:,} parameters"
            update(progress.done, status)

        try:
            return search(task, on_progress=show, **options)
        except NothingTrained as error:
            raise Refusal(str(error), FAILED) from None
