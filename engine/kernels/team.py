"""Threads that train one network together.

Every member of a team runs the whole loop. Each step of it is cut into one share for each member, and a share
is done by whoever claims it first. A member tries its own and then the others', so it never waits for one
that has no core to run on, unless that one is in the middle of a share.
"""

import ctypes
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding
from numba import types

from .compiler import ONE, compiled, inlined, intrinsic, keep_loops_rolled

LOOKS_BEFORE_NAP, NAP_SECONDS = 200_000, 2e-4
"""A member watches for some tens of microseconds. If that wasn't enough, it leaves the core to others."""
_nap_in_python = ctypes.CFUNCTYPE(None)(lambda: time.sleep(NAP_SECONDS))
binding.add_symbol("netgolf_nap", ctypes.cast(_nap_in_python, ctypes.c_void_p).value)
_nap = types.ExternalFunction("netgolf_nap", types.void())

CLAIMED, PASSED, FINISHED = range(3)
"""The last step in which a member's share was claimed, the last that it passed, and all shares done."""


class Member(NamedTuple):
    counts: np.ndarray
    """The team's, of shape (members, 3, 16). Each has a cache line to itself, and is the first of its 16."""
    number: int


def team_of(size: int) -> list[Member]:
    counts = np.zeros((size, 3, 16), np.int64)
    return [Member(counts, number) for number in range(size)]


def _atomic(operation: Callable[..., Any]) -> Callable[..., Any]:
    def typer(typing: Any, counts: Any, member: Any, which: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            whole, data = values[1].type, context.make_array(counts)(context, builder, values[0]).data
            place = builder.mul(builder.add(builder.mul(values[1], whole(3)), values[2]), whole(16))
            return operation(builder, builder.gep(data, [place]), values[3])

        return types.int64(counts, types.int64, types.int64, types.int64), emit

    return intrinsic(typer)


# Each gives the count as it was before.
_read = _atomic(lambda builder, count, _: builder.load_atomic(count, "acquire", 8))
_add = _atomic(lambda builder, count, value: builder.atomic_rmw("add", count, value, "acq_rel"))
_raise_to = _atomic(lambda builder, count, value: builder.atomic_rmw("max", count, value, "acq_rel"))


@compiled
def _next_share(member: Member, last: int) -> int:
    """Hand in the `last` share, if any, and claim another. Gives -1 when the team has done them all."""
    keep_loops_rolled()
    counts, size = member.counts, len(member.counts)
    step = counts[member.number, PASSED, 0] + 1
    if last >= 0:
        _add(counts, 0, FINISHED, 1)
    for turn in range(member.number, member.number + size):
        share = turn - size if turn >= size else turn
        if _read(counts, share, CLAIMED, 0) < step and _raise_to(counts, share, CLAIMED, step) < step:
            return share
    looks = 0
    while _read(counts, 0, FINISHED, 0) < step * size:
        looks += 1
        if looks > LOOKS_BEFORE_NAP:
            _nap()
    counts[member.number, PASSED, 0] = step
    return -1


@inlined
def first_share(member: Member) -> int:
    return _next_share(member, -ONE) if len(member.counts) > 1 else 0


@inlined
def next_share(member: Member, last: int) -> int:
    return _next_share(member, last) if len(member.counts) > 1 else -1
