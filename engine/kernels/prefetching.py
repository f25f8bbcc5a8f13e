"""Asking for memory early: at once, or through a queue that the matrix products work off.

The processor stalls when it is asked for many cache lines at once. Asked for one at each term of a product,
it fetches them while it multiplies. A queue is a run of whole numbers: how many addresses wait, an address
that is harmless to fetch again and again, and then those that wait, the next one last.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compiler import intrinsic


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    number, address = ir.IntType(32), builder.bitcast(pointer, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, number(0), number(2), number(1)])


@intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Start loading what will soon be read, into the second-level cache."""
    return types.none(pointer), lambda _, builder, __, values: _emit_prefetch(builder, values[0])


@contextmanager
def emit_queue_reader(builder: Any, queue: Any) -> Iterator[Callable[[], None]]:
    """Gives an emitter for the prefetch of one address. Without a queue, that emits nothing."""
    if queue.type != cgutils.intp_t.as_pointer():
        yield lambda: None
        return
    waiting = cgutils.alloca_once_value(builder, builder.load(queue))

    def emit() -> None:
        count = builder.load(waiting)
        address = builder.load(builder.gep(queue, [builder.add(count, count.type(1))]))
        _emit_prefetch(builder, builder.inttoptr(address, cgutils.voidptr_t))
        taken = builder.zext(builder.icmp_unsigned("!=", count, count.type(0)), count.type)
        builder.store(builder.sub(count, taken), waiting)

    yield emit
    builder.store(builder.load(waiting), queue)
