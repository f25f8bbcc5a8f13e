"""One reading process, and the thread that watches it from the caller's side."""

import logging
import os
import pickle
import subprocess
import sys
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TYPE_CHECKING, Any

from ..deadline import Deadline
from ..errors import GradingFault, UnreadableModel
from ..limits import FROZEN_SECONDS, MAX_SECONDS

if TYPE_CHECKING:
    from ..model import Model

Request = tuple[Path, bool, tuple[int, int, int] | None]
"""A file, whether it may be large, and the shape of the task's images."""
POLL_SECONDS = 0.25
NO_CAP = (
    "netgolf can't cap the memory that reading a model takes on this system, so a damaged or hostile file "
    "could use it all. Grade files that you don't trust on Linux."
)
_warned = Lock()
"""Taken for good by the first thread to say so."""


class ReaderLost(GradingFault):
    """The process died or froze. Another may do better."""


@dataclass
class _Wait:
    """For one reply."""

    deadline: Deadline
    clock: float
    """The process's processor time, when it was last seen to move."""
    polls: int = 0
    moved_at: int = 0
    """Polls are counted, and not seconds, so that suspending the whole machine freezes nobody."""
    cut_off: Exception | None = None


class Reader:
    def __init__(self, *options: str) -> None:
        # -P: the working folder may be full of students' files, and none of them may be imported.
        self._command = [sys.executable, "-P", "-m", f"{__package__}.worker", *options]
        self._wait: _Wait | None = None
        self._closed, self._started, self._clock = Event(), False, 0.0
        spawned: Future[subprocess.Popen[bytes]] = Future()
        Thread(target=self._watch, args=[spawned], name="reader's watchdog", daemon=True).start()
        self._process = spawned.result()
        self._pid = self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_started(self, deadline: Deadline) -> None:
        if not self._started:
            try:
                self._pid, is_capped = self._exchange(None, deadline)
            except (ReaderLost, UnreadableModel):
                raise ReaderLost(f"the reading process won't start: try {' '.join(self._command)}") from None
            self._started = True
            if not is_capped and _warned.acquire(blocking=False):
                logging.getLogger("netgolf").warning(NO_CAP)

    def ask(self, request: Request, deadline: Deadline) -> "Model | Exception":
        """Have it read a file. If this raises, the process is closed."""
        self.wait_until_started(deadline)
        before = self._clock
        reply: Model | Exception = self._exchange(request, deadline)
        deadline.spent += self._clock - before
        return reply

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()
        self._closed.set()

    def _exchange(self, request: object, deadline: Deadline) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        self._wait = wait = _Wait(deadline, self._clock)
        try:
            if request:
                pickle.dump(request, self._process.stdin)
                self._process.stdin.flush()
            reply, self._clock = pickle.load(self._process.stdout)
        except BaseException as error:
            self.close()
            # On Windows a broken pipe is any OSError.
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            deadline.check()
            raise wait.cut_off or ReaderLost(
                f"the reading process ended with status {self._process.returncode}: check the machine's "
                "memory, and if other files can be graded, save this one again"
            ) from None
        finally:
            self._wait = None
        return reply

    def _watch(self, spawned: "Future[subprocess.Popen[bytes]]") -> None:
        """It starts the process too, since Linux ends that along with the thread that started it."""
        try:
            process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "HDF5_PLUGIN_PRELOAD": "::"},
                # Ctrl-C ends a search, whose model must still be read. Windows has a flag for that.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except Exception as error:
            return spawned.set_exception(error)
        spawned.set_result(process)
        while not self._closed.wait(POLL_SECONDS):
            if wait := self._wait:
                wait.cut_off = wait.cut_off or self._why_cut_off(wait)
                if wait.cut_off or wait.deadline.is_stopped:
                    process.kill()

    def _why_cut_off(self, wait: _Wait) -> Exception | None:
        wait.polls += 1
        if wait.polls < 3:  # nearly every reply is in by then, which spares the import
            return None
        import psutil

        before = self._clock
        with suppress(psutil.Error):
            if (clock := sum(psutil.Process(self._pid).cpu_times()[:2])) > wait.clock:
                wait.clock, wait.moved_at = clock, wait.polls
        if wait.clock - before > MAX_SECONDS:
            return UnreadableModel(
                f"reading it took more than the limit of {MAX_SECONDS} s, so it is probably damaged: "
                "save it again"
            )
        if (wait.polls - wait.moved_at) * POLL_SECONDS >= FROZEN_SECONDS:
            return ReaderLost(
                f"the reading process stood still for {FROZEN_SECONDS} s: check the machine's load and disks"
            )
        return None
