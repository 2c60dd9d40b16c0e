"""Each row's smallest values, without the whole sort and the wait of CuPy's `argpartition`."""

import math
from typing import Any

from gpudpc.backends.arrays import Array

_MAX_COUNT = 256  # past this, one sort beats a pass for each place


def smallest(xp: Any, values: Array, count: int) -> tuple[Array, Array]:
    """Each row's `count` smallest values and their columns. Infinity may stand at any column."""
    rows, width = values.shape
    if count == width:
        return values, xp.broadcast_to(xp.arange(width), values.shape)
    if count == 1:
        return xp.min(values, axis=1, keepdims=True), xp.argmin(values, axis=1, keepdims=True)
    if count > _MAX_COUNT:
        columns = xp.argsort(values, axis=1)[:, :count]
        return xp.take_along_axis(values, columns, axis=1), columns
    size = math.isqrt(width // count)
    if size < 3:
        return _one_by_one(xp, values, count)
    # The smallest values lie in the groups with the smallest minima, or in the few left over.
    groups = width // size
    minima = xp.min(values[:, : size * groups].reshape(rows, size, groups), axis=1)
    least, chosen = _one_by_one(xp, minima, count)
    members = (chosen[:, :, None] + groups * xp.arange(size)).reshape(rows, -1)
    rest = xp.broadcast_to(xp.arange(size * groups, width), (rows, width - size * groups))
    columns = xp.concatenate([members, rest], axis=1)
    candidates = xp.take_along_axis(values, columns, axis=1)
    # Once finite minima run out, a group may be chosen twice.
    again = xp.repeat(least == math.inf, size, axis=1)
    candidates[:, : count * size] = xp.where(again, math.inf, candidates[:, : count * size])
    found, places = _one_by_one(xp, candidates, count)
    return found, xp.take_along_axis(columns, places, axis=1)


def _one_by_one(xp: Any, values: Array, count: int) -> tuple[Array, Array]:
    """Take each row's least value `count` times, in three launches a time."""
    rows, width = values.shape
    left, taken = values.copy(order="C"), xp.full(1, math.inf, dtype=values.dtype)
    starts, columns = width * xp.arange(rows), xp.empty((count, rows), dtype=xp.int64)
    for column in columns:
        xp.put(left, starts + xp.argmin(left, axis=1, out=column), taken)
    # A row with only infinity left names a column that it has named before.
    finite = xp.arange(count) < xp.count_nonzero(values != math.inf, axis=1)[:, None]
    return xp.where(finite, xp.take_along_axis(values, columns.T, axis=1), taken), columns.T
