"""The one matrix product behind the forward pass and both gradients.

    out[i, j] = sum over k of a[i, k] * b[j, k]

Each matrix is a pointer and its two strides, which stand in for transposes. `a` and `out` hold lanes. `b`
holds lanes, or plain numbers that all lanes share. Every sum runs over k in order, so the size of the tiles
changes the speed and never the result.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from .compiler import ONE, compiled, intrinsic, keep_loops_rolled
from .pointers import Pointer
from .prefetching import emit_queue_reader
from .simd import VECTOR, lanes, llvm, spread

Matrix = tuple[Pointer, int, int]
Run = tuple[Pointer, int]
"""A matrix whose first stride is 1."""
Tiles = dict[int, tuple[int, ...]]
"""For each height, the widths that a band of rows is cut into. A tile's sums must fit in the registers."""

ROOMY: Tiles = {4: (2, 1), 3: (4, 1), 2: (4, 1), 1: (8, 4, 1)}
ROOMY_FOR_NUMBERS: Tiles = {4: (6, 4, 3, 2, 1), 3: (8, 2, 1), 2: (8, 2, 1), 1: (8, 4, 1)}
TIGHT: Tiles = {2: (2, 1), 1: (6, 2, 1)}
"""For processors on which sixteen numbers fill two registers or more."""
TIGHT_FOR_NUMBERS: Tiles = {1: (6, 4, 3, 2, 1)}


def _emit_tile(
    context: Any, builder: Any, b_kind: Any, values: Any, corner: tuple[Any, Any], shape: tuple[int, int]
) -> None:
    """Emit the block of the product that starts at `corner`, with each sum held in a register."""
    out, a, b = (cgutils.unpack_tuple(builder, matrix) for matrix in values[:3])
    (top, left), (depth, add, queue) = corner, values[5:]
    cells = [(top.type(i), top.type(j)) for i in range(shape[0]) for j in range(shape[1])]

    def at(matrix: Any, *steps: Any) -> Any:
        """The matrix that starts so many steps into this one."""
        offset = builder.add(*map(builder.mul, matrix[1:], steps))
        return [builder.gep(matrix[0], [offset]), *matrix[1:]]

    homes, zero = [at(at(out, top, left), i, j)[0] for i, j in cells], top.type(0)
    sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in cells]
    with builder.if_then(add):
        for home, total in zip(homes, sums, strict=True):
            builder.store(builder.load(home), total)
    with emit_queue_reader(builder, queue) as prefetch_next, cgutils.for_range(builder, depth) as k:
        prefetch_next()
        a_here, b_here = at(a, top, k.index), at(b, left, k.index)
        from_a = [builder.load(at(a_here, top.type(i), zero)[0]) for i in range(shape[0])]
        for j in range(shape[1]):
            from_b = spread(context, builder, builder.load(at(b_here, top.type(j), zero)[0]), b_kind)
            for factor, total in zip(from_a, sums[j :: shape[1]], strict=True):
                builder.store(llvm("fmuladd")(builder, factor, from_b, builder.load(total)), total)
    for home, total in zip(homes, sums, strict=True):
        builder.store(builder.load(total), home)


def _emit_spare_rows(builder: Any, rows: Any, height: int) -> Any:
    """Those that are left to lower tiles. 3 + 2 rows are quicker than 4 + 1, and 3 + 3 than 4 + 2."""
    whole = rows.type
    spare = builder.urem(rows, whole(height))
    if height != 4:
        return spare
    is_one_or_two = builder.icmp_unsigned("<", builder.sub(spare, whole(1)), whole(2))
    gives_way = builder.and_(is_one_or_two, builder.icmp_signed(">", rows, whole(4)))
    return builder.select(gives_way, builder.add(spare, whole(4)), spare)


@intrinsic
def matmul(
    typing: Any, out: Any, a: Any, b: Any, rows: Any, columns: Any, depth: Any, add: Any, queue: Any
) -> Any:
    """Write the product to `out`, or add it to what is there. Each use gets code for its own strides.

    Unless `queue` is None, each term of a tile prefetches an address from it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _, _, features = context.codegen().magic_tuple()
        kinds = (ROOMY, ROOMY_FOR_NUMBERS) if "+avx512f" in features else (TIGHT, TIGHT_FOR_NUMBERS)
        (rows, columns), whole, kind = values[3:5], values[3].type, b[0].dtype
        top = whole(0)
        for height, widths in kinds[kind != lanes].items():
            bottom = builder.sub(rows, _emit_spare_rows(builder, builder.sub(rows, top), height))
            with cgutils.for_range_slice(builder, top, bottom, whole(height)) as (i, _):
                left = whole(0)
                for width in widths:
                    right = builder.sub(columns, builder.urem(builder.sub(columns, left), whole(width)))
                    with cgutils.for_range_slice(builder, left, right, whole(width)) as (j, _):
                        _emit_tile(context, builder, kind, values, (i, j), (height, width))
                    left = right
            top = bottom

    return types.none(out, a, b, types.intp, types.intp, types.intp, types.boolean, queue), emit


@compiled
def long_matmul(
    out: Run, a: Run, b: Matrix, rows: int, columns: int, depth: int, add: bool, queue: Pointer
) -> None:
    """Shared by all of a single network's products, which gain little from code of their own."""
    keep_loops_rolled()
    to, left = (out[0], ONE, out[1]), (a[0], ONE, a[1])
    if queue[0]:
        matmul(to, left, b, rows, columns, depth, add, queue)
    else:
        matmul(to, left, b, rows, columns, depth, add, None)
