"""What the user is shown while the trainer compiles and a search runs."""

import time
from typing import Any

from numba.core import event

from ..engine.stepwise import prepare_stepwise
from ..engine.trainer import prepare
from ..nas import NothingTrained, SearchResult, UnusableCluster, UnusableStudy, search
from ..tasks import Task
from .output import FAILED, Refusal, say


class _Announcer(event.Listener):  # type: ignore[misc]
    began: float | None = None

    def on_start(self, _: object) -> None:
        if self.began is None:
            self.began = time.monotonic()
            say(
                "Compiling the training loop. It takes some seconds, and later runs reuse its cache.",
                aside=True,
            )

    def on_end(self, _: object) -> None:
        pass


def load_trainer(*, stepwise: bool = False) -> float:
    """Load the compiled training loop. Returns the seconds spent, if it had to be compiled first."""
    with event.install_listener("numba:compile", announcer := _Announcer()):
        prepare(breeding=stepwise)
        if stepwise:
            prepare_stepwise()
    return 0 if announcer.began is None else time.monotonic() - announcer.began


def watch_search(task: Task, **options: Any) -> SearchResult:
    try:
        return search(task, verbose=True, **options)
    except NothingTrained as error:
        raise Refusal(str(error), FAILED) from None
    except (UnusableCluster, UnusableStudy) as error:
        raise Refusal(str(error)) from None
