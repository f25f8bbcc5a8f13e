"""The deadline of a grade, and stopping the grades that are under way.

Time here is processor time spent on the model itself. So a busy or suspended machine costs its author
nothing, and nor does work that a whole class shares, such as reading the table.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event

from .errors import GradingFault, GradingStopped, UnreadableModel
from .limits import SLOWNESS

all_stopped = Event()
_thread_stopped: ContextVar[Event] = ContextVar("stopped", default=all_stopped)


@dataclass
class Deadline:
    seconds: float
    spent: float = 0
    held: ExitStack = field(default_factory=ExitStack)
    """What is let go when the grade ends."""
    rows: int = 0
    """How many the grade expects to run through feature maps."""
    rows_done: int = 0
    on_progress: Callable[[int, int], None] | None = None
    """Is given `rows_done` and `rows` after each batch, in the grade's own thread."""
    _stopped: Event = field(default_factory=_thread_stopped.get)

    @property
    def is_stopped(self) -> bool:
        return all_stopped.is_set() or self._stopped.is_set()

    def after_batch(self, rows: int, spent: float, expected: float) -> None:
        self.spent += spent
        self.seconds += SLOWNESS * expected
        self.rows_done += rows
        self.rows = max(self.rows, self.rows_done)
        self.check()
        if self.on_progress:
            self.on_progress(self.rows_done, self.rows)

    def check(self) -> None:
        if self.is_stopped:
            raise GradingStopped("grading was stopped")
        if self.spent > self.seconds:
            raise UnreadableModel(
                f"running it on the task's rows took more than the limit of {self.seconds:,.0f} s: "
                "hand in a network with fewer or narrower layers"
            )


_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def within(seconds: float) -> Iterator[Deadline]:
    """The block is one grade, or a part of the one that this thread has under way.

    An exception other than a refusal of the model comes out of it as a GradingFault.
    """
    from ..engine.workload import on_batch  # not sooner: a reading process is started before NumPy is loaded

    if deadline := _current.get():
        yield deadline
        return
    token = _current.set(deadline := Deadline(seconds))
    listening = on_batch.set(deadline.after_batch)
    try:
        with deadline.held:
            deadline.check()
            yield deadline
    except (UnreadableModel, GradingFault):
        raise
    except Exception as error:
        raise GradingFault.of(error) from error
    finally:
        _current.reset(token)
        on_batch.reset(listening)


@contextmanager
def timed() -> Iterator[None]:
    """A short piece of a model's work, which counts towards the deadline of this thread's grade, if any."""
    started = time.thread_time()
    yield
    if deadline := _current.get():
        deadline.spent += time.thread_time() - started
        deadline.check()


def expect_rows(rows: int) -> None:
    """So many more are to be run by this thread's grade, if any."""
    if deadline := _current.get():
        deadline.rows = deadline.rows_done + rows


def stop_on(event: Event) -> None:
    """Once the event is set, this thread's grades raise GradingStopped, as any do after `all_stopped`."""
    _thread_stopped.set(event)
