"""Ctrl-C, and a batch system's SIGTERM, where they mustn't cost the work done so far."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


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
