"""Ctrl-C, and a batch system's SIGTERM, which must leave no litter and cost no finished work."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class _Terminated(SystemExit):
    pass


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM runs the block's clean-up, as Ctrl-C does, and only then ends the process."""

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # `timeout` sends it twice
        raise _Terminated(128 + signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)  # a service manager takes any exit status but 0 for a failure
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


class Interrupts:
    """Inside its block both are ignored, but for the first that comes while one is allowed."""

    def __enter__(self) -> Self:
        self._allowed = False
        self._before = {kind: signal.signal(kind, self._handle) for kind in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for kind, handler in self._before.items():
            signal.signal(kind, handler)

    @contextmanager
    def allowing_one(self) -> Iterator[None]:
        self._allowed = True
        try:
            yield
        finally:
            self._allowed = False

    def _handle(self, *_: object) -> None:
        if self._allowed:
            self._allowed = False
            raise KeyboardInterrupt
