"""A block of values whose sums never leave the vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gpudpc.backends.search.cpu.vectors import (
    BLOCK,
    F32,
    FLOATS,
    I16,
    I32,
    I64,
    LANES,
    STRIP,
    call,
    instruction,
    load,
    shuffle,
    splat,
    store,
)


@instruction(types.none)
def multiply(
    builder: Any, strip: Any, block: Any, steps: Any, out: Any, stride: Any, *scales: Any
) -> None:
    """Squared distances from `STRIP` rows to `BLOCK` columns, whose words each hold two int16.

    `scales` are the squared lengths and the units of the rows, and then those of the columns.
    """
    halves, wide = (ir.VectorType(kind, 2 * LANES) for kind in (I16, I32))

    def add(total: Any, *words: Any) -> Any:
        # LLVM knows this pattern as x86's pmaddwd and vpdpwssd: twice float32's rate.
        product = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in words))
        even, odd = (shuffle(builder, product, product, range(k, 2 * LANES, 2)) for k in (0, 1))
        return builder.add(total, builder.add(even, odd))

    for row, lane, total in _sums(builder, ir.VectorType(I32, LANES), add, strip, block, steps):
        size, unit = (splat(builder, load(builder, x, I64(row), F32), LANES) for x in scales[:2])
        sizes, units = (load(builder, x, I64(lane), FLOATS) for x in scales[2:])
        factor = builder.fmul(builder.fmul(unit, FLOATS([-2.0] * LANES)), units)
        terms = builder.sitofp(total, FLOATS), factor, builder.fadd(size, sizes)
        value = call(builder, f"fmuladd.v{LANES}f32", FLOATS, *terms)
        store(builder, value, out, builder.add(builder.mul(stride, I64(row)), I64(lane)))


@instruction(types.none)
def subtract(builder: Any, strip: Any, block: Any, steps: Any, out: Any, stride: Any) -> None:
    """As `multiply`, but sums of absolute differences, and each word is a float32."""

    def add(total: Any, first: Any, second: Any) -> Any:
        gap = builder.fsub(first, second)
        return builder.fadd(total, call(builder, f"fabs.v{LANES}f32", FLOATS, gap))

    for row, lane, total in _sums(builder, FLOATS, add, strip, block, steps):
        store(builder, total, out, builder.add(builder.mul(stride, I64(row)), I64(lane)))


def _sums(builder: Any, kind: Any, add: Any, strip: Any, block: Any, steps: Any) -> list[Any]:
    """(row, first column, sums) of a strip, rows × steps, and a block, steps × columns."""
    places = [(row, lane) for row in range(STRIP) for lane in (0, LANES)]
    totals = {place: cgutils.alloca_once_value(builder, kind(None)) for place in places}
    with cgutils.for_range(builder, steps) as loop:
        start = builder.mul(loop.index, I64(BLOCK))
        columns = {n: load(builder, block, builder.add(start, I64(n)), kind) for n in (0, LANES)}
        for (row, lane), total in totals.items():
            at = builder.add(builder.mul(steps, I64(row)), loop.index)
            word = splat(builder, load(builder, strip, at, kind.element), LANES)
            builder.store(add(builder.load(total), word, columns[lane]), total)
    return [(*place, builder.load(total)) for place, total in totals.items()]
