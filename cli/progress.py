"""What the user is shown while the trainer compiles and a search runs."""

import time
from typing import Any

from ..engine.trainer import prepare
from ..nas import NothingTrained, SearchResult, UnusableCluster, UnusableStudy, search
from ..tasks import Task
from .output import FAILED, Refusal, say


def load_trainer() -> float:
    """Load the compiled training loop. Returns the seconds spent, if it had to be compiled first."""
    began: list[float] = []

    def announce() -> None:
        began.append(time.monotonic())
        say("Compiling the training loop. It takes some seconds, and later runs reuse its cache.", aside=True)

    prepare(announce)
    return time.monotonic() - began[0] if began else 0


def watch_search(task: Task, **options: Any) -> SearchResult:
    try:
        return search(task, verbose=True, **options)
    except NothingTrained as error:
        raise Refusal(str(error), FAILED) from None
    except (UnusableCluster, UnusableStudy) as error:
        raise Refusal(str(error)) from None
