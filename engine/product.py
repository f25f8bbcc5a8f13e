"""The one matrix product behind the forward pass and both gradients.

    out[i * columns + j] = sum over k of  a[i * a_row + k * a_depth] * b[j * b_column + k * b_depth]

Strides stand in for transposes. `b` may point to plain numbers, as the input rows do, which all lanes share.
Every sum runs over k in order, so the size of the tiles changes the speed and never the result.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from .lanes import VECTOR, Pointer, compiled, intrinsic, keep_loops_rolled, llvm, shifted, spread

Strides = tuple[int, int, int, int]
"""a_row, a_depth, b_column, b_depth"""


def _emit_tile(
    context: Any, builder: Any, b_kind: Any, values: Any, left: Any, shape: tuple[int, int]
) -> None:
    """Emit the block of the product that starts at column `left`, with each sum held in a register."""
    out, a, b, strides, columns, depth, add = values
    a_row, a_depth, b_column, b_depth = cgutils.unpack_tuple(builder, strides)
    cells = [(left.type(i), left.type(j)) for i in range(shape[0]) for j in range(shape[1])]

    def at(pointer: Any, stride: Any, steps: Any) -> Any:
        return builder.gep(pointer, [builder.mul(stride, steps)])

    homes = [builder.gep(at(out, columns, i), [builder.add(left, j)]) for i, j in cells]
    sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in cells]
    with builder.if_then(add):
        for home, total in zip(homes, sums, strict=True):
            builder.store(builder.load(home), total)
    with cgutils.for_range(builder, depth) as k:
        a_here, b_here = at(a, a_depth, k.index), at(at(b, b_column, left), b_depth, k.index)
        for (i, j), total in zip(cells, sums, strict=True):
            from_a = builder.load(at(a_here, a_row, i))
            from_b = spread(context, builder, builder.load(at(b_here, b_column, j)), b_kind)
            builder.store(llvm("fmuladd")(builder, from_a, from_b, builder.load(total)), total)
    for home, total in zip(homes, sums, strict=True):
        builder.store(builder.load(total), home)


def _band(height: int, width: int) -> Any:
    """`height` whole rows of the product, in tiles of `width` columns and then of one."""

    def typer(typing: Any, out: Any, a: Any, b: Any, strides: Any, columns: Any, depth: Any, add: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            end = values[4]
            tiled = builder.sub(end, builder.urem(end, end.type(width)))
            for start, stop, step in (end.type(0), tiled, width), (tiled, end, 1):
                with cgutils.for_range_slice(builder, start, stop, end.type(step)) as (left, _):
                    _emit_tile(context, builder, b.dtype, values, left, (height, step))

        return types.none(out, a, b, types.UniTuple(types.intp, 4), types.intp, types.intp, add), emit

    return intrinsic(typer)


_four_rows, _three_rows, _two_rows, _one_row = _band(4, 2), _band(3, 4), _band(2, 4), _band(1, 8)


@compiled
def product(
    out: Pointer, a: Pointer, b: Pointer, strides: Strides, rows: int, columns: int, depth: int, add: bool
) -> None:
    """Write the product to `out`, or add it to what is there."""
    keep_loops_rolled()
    while rows > 0:
        height = 3 if rows == 5 or rows == 6 else min(rows, 4)
        if height == 4:
            _four_rows(out, a, b, strides, columns, depth, add)
        elif height == 3:
            _three_rows(out, a, b, strides, columns, depth, add)
        elif height == 2:
            _two_rows(out, a, b, strides, columns, depth, add)
        else:
            _one_row(out, a, b, strides, columns, depth, add)
        out, a, rows = shifted(out, height * columns), shifted(a, height * strides[0]), rows - height
