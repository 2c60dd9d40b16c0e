"""Rows a block at a time, in float64, on the device where they lie."""

from collections.abc import Iterator

from array_api_compat import array_namespace

from gpudpc.backends.arrays import Array, to_host
from gpudpc.data.rows import Rows
from gpudpc.errors import InputError

BLOCK_VALUES = 1 << 20


def block_slices(rows: Rows) -> Iterator[slice]:
    count, width = rows.shape
    step = max(256, BLOCK_VALUES // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def widen(block: Array) -> Array:
    xp = array_namespace(block)
    return xp.astype(block, xp.float64, copy=False)


def finite_blocks(rows: Rows) -> Iterator[Array]:
    """Every block in float64. The first row with NaN or infinity is an error."""
    for where in block_slices(rows):
        block = widen(rows.take(where))
        xp = array_namespace(block)
        finite = to_host(xp.all(xp.isfinite(block), axis=1))
        if not finite.all():
            raise InputError(f"row {where.start + finite.argmin()} contains NaN or infinity")
        yield block
