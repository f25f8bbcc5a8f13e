"""Slow grades, one at a time. The queue is the stored submissions whose verdict is "queued"."""

import logging
import time
from collections import Counter
from dataclasses import dataclass
from threading import Event, Thread

from ...common.text import printable
from ...submissions.deadline import Deadline, all_stopped, within
from ...submissions.errors import GradingFault, GradingStopped
from ...submissions.grading.grader import time_limit
from ...tasks import UnusableTask
from ..errors import UnusableInput
from .course import Course
from .store import Submission
from .submit import graded_again

RETRY_SECONDS = 60
log = logging.getLogger("netgolf")


@dataclass(frozen=True)
class Progress:
    ahead: int
    """Submissions that are graded before it."""
    done: float = 0
    """The share of its rows."""
    failed: bool = False
    """Whether the server has tried, and is to try again."""

    def __str__(self) -> str:
        if self.failed:
            return "The server failed to grade it, which is no fault of yours. It will try again."
        if self.ahead:
            return f"{self.ahead:,} submission{'s are' if self.ahead > 1 else ' is'} ahead of it."
        return f"It is being graded: {self.done:.0%} done."


class GradingQueue:
    def __init__(self, course: Course) -> None:
        self._course, self._changed = course, Event()
        self._thread = Thread(target=self._work, name="slow grades", daemon=True)
        self._running: tuple[int, Deadline] | None = None
        self._served_at: dict[str, float] = {}
        self._failed_at: dict[int, float] = {}

    def start(self) -> None:
        self._thread.start()

    def add(self, submission: Submission) -> None:
        """Once it is stored."""
        self._failed_at.pop(submission.id, None)
        self._changed.set()

    def close(self) -> None:
        """After `stop_grading`. The grade under way stays queued."""
        self._changed.set()
        self._thread.join()

    def progress(self, submission: Submission) -> Progress | None:
        if not submission.is_waiting:
            return None
        number, deadline = self._running or (0, None)
        if deadline and number == submission.id:
            return Progress(0, deadline.rows_done / max(deadline.rows, 1))
        if submission.id in self._failed_at:
            return Progress(0, failed=True)
        waiting = [one.id for one in self._in_order() if one.id != number]
        # One that is no longer there was graded this instant.
        return (
            Progress(waiting.index(submission.id) + bool(number))
            if submission.id in waiting
            else Progress(0, 1)
        )

    def _in_order(self) -> list[Submission]:
        """Entrants take turns, so that nobody waits for all of another's models."""
        now, seen, places = time.monotonic(), Counter[str](), {}
        for one in self._course.store.queued():
            if self._failed_at.get(one.id, -RETRY_SECONDS) + RETRY_SECONDS <= now:
                seen[one.entrant] += 1
                places[seen[one.entrant], self._served_at.get(one.entrant, 0), one.id] = one
        return [places[place] for place in sorted(places)]

    def _work(self) -> None:
        while True:
            self._changed.clear()
            if all_stopped.is_set():
                return
            try:
                waiting = self._in_order()
            except OSError as error:
                log.error("the queue can't be read: %s", error)
                waiting = []
            if waiting:
                self._grade(waiting[0])
            else:
                self._changed.wait(RETRY_SECONDS)

    def _grade(self, submission: Submission) -> None:
        self._served_at[submission.entrant] = time.monotonic()
        try:
            assignment = self._course.assignment(submission.task)
            with within(time_limit(assignment.task)) as deadline:
                self._running = submission.id, deadline
                entry = graded_again(self._course, assignment.task, submission)
            self._course.store.replace_grades([(submission.id, entry)], assignment.version)
            self._failed_at.pop(submission.id, None)
            log.info("submission %d graded: %s", submission.id, entry.grade.verdict)
        except GradingStopped:
            pass
        except (GradingFault, OSError, UnusableInput, UnusableTask) as error:
            self._failed_at[submission.id] = time.monotonic()
            log.error("submission %d stays queued: %s", submission.id, printable(str(error)))
        finally:
            self._running = None
