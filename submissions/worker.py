"""The reading process: takes paths on standard input, and answers each with a Model or a refusal."""

import faulthandler
import os
import pickle
import sys
from contextlib import suppress
from importlib import import_module

from .errors import UnreadableModel
from .formats import parse_model
from .limits import MAX_MEMORY_BYTES
from .model import Model


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints gets among the replies
    with suppress(ImportError, ValueError, OSError):  # Windows has no such cap, and macOS may refuse it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if "--every-format" in sys.argv:
        import_module(f"{__package__}.onnx")  # which is slow, and otherwise left to the first such file
    reply: Model | UnreadableModel | None = None
    while True:
        pickle.dump(reply, replies)  # the first says that this process has started
        replies.flush()
        try:
            path, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # This watchdog is a C thread, so it fires even while a C library holds Python's lock.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply = parse_model(path)
        except UnreadableModel as error:
            reply = error
        except MemoryError:
            reply = UnreadableModel(f"reading it needs more than the limit of {MAX_MEMORY_BYTES >> 30} GiB")
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    serve()
