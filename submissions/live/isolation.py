"""Keeping an exporter from leaving traces in its user's notebook or experiment."""

import io
import logging
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import numpy as np


@contextmanager
def isolated() -> Iterator[None]:
    """Nothing is printed, logged or warned of, and seeded random numbers go on where they left off."""
    level, python, numpy = logging.root.manager.disable, random.getstate(), np.random.get_state()  # noqa: NPY002
    logging.disable()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            yield
    finally:
        logging.disable(level)
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
