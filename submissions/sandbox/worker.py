"""The reading process: takes paths on standard input, and answers each with a Model or an exception."""

import ctypes
import faulthandler
import gc
import os
import pickle
import signal
import sys
import time
from pathlib import Path
from typing import BinaryIO

from ..errors import GradingFault, UnreadableModel
from ..formats import FORMATS, imported, parse_model
from ..limits import MAX_MEMORY_BYTES
from ..memory import may_be_large
from ..model import Model, image_shape

PR_SET_PDEATHSIG = 1
ORPHAN_SECONDS = 600
"""On any system but Linux, this is what ends a process that was left in a hung library by a killed caller."""


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints gets among the replies
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    # The libraries are slow to load, so all but the likeliest are otherwise left to the first such file.
    readers = [one.reader for one in FORMATS if one.reader]
    expected = [one.reader for one in FORMATS if one.reader and sys.argv[-1] in one.suffixes]
    for reader in readers if "--every-format" in sys.argv else expected or readers[:1]:
        imported(reader)
    gc.freeze()
    gc.set_threshold(20_000)  # a small file then sets off no collection
    # On Windows, the process that the caller started may be only a launcher.
    _send(replies, (os.getpid(), _cap_memory()))
    while True:
        try:
            path, large, images = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        may_be_large.set(large)
        image_shape.set(images)
        _send(replies, _answer(path))


def _cap_memory() -> bool:
    """Whether it is now capped. Windows has no such cap, and macOS may refuse it."""
    try:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not 0 <= resource.getrlimit(resource.RLIMIT_AS)[1] < MAX_MEMORY_BYTES:  # or it has a lower one
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    except (ImportError, ValueError, OSError):
        return False
    return True


def _send(replies: BinaryIO, reply: object) -> None:
    pickle.dump((reply, time.process_time()), replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()


def _answer(path: Path) -> Model | Exception:
    # This watchdog is a C thread, so it fires even while a C library holds Python's lock.
    if sys.platform != "linux":
        faulthandler.dump_traceback_later(ORPHAN_SECONDS, exit=True)
    try:
        return parse_model(path)
    except UnreadableModel as error:
        return error
    except MemoryError:
        return UnreadableModel(f"reading it needs more than the limit of {MAX_MEMORY_BYTES >> 30} GiB")
    except Exception as error:
        return GradingFault.of(error)
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve()
