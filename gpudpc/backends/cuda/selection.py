"""Each row's smallest values, without the whole sort and the wait of CuPy's `argpartition`."""

import math
from typing import Any

from gpudpc.backends.arrays import Array

_LONGEST_LIST = 256  # past this, one sort beats a pass for each place


def smallest(xp: Any, values: Array, count: int) -> tuple[Array, Array]:
    """Each row's `count` smallest values and their columns. Infinity may stand at any column."""
    rows, width = values.shape
    if count == width:
        return values, xp.broadcast_to(xp.arange(width), values.shape)
    if count == 1:
        return xp.min(values, axis=1, keepdims=True), xp.argmin(values, axis=1, keepdims=True)
    if count > _LONGEST_LIST:
        columns = xp.argsort(values, axis=1)[:, :count]
        return xp.take_along_axis(values, columns, axis=1), columns
    size = math.isqrt(width // count)
    if size < 3:
        return _one_by_one(xp, values.copy(), count)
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
    """Take each row's least value `count` times, overwriting it. `values` is the caller's own."""
    rows, width = values.shape
    values = xp.ascontiguousarray(values)
    flat, starts = values.reshape(-1), width * xp.arange(rows)
    found, columns = [], []
    for _ in range(count):
        columns.append(xp.argmin(values, axis=1))
        places = starts + columns[-1]
        found.append(flat[places])
        flat[places] = math.inf
    return xp.stack(found, axis=1), xp.stack(columns, axis=1)
