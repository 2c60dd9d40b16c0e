"""Reductions by slot, which the array API lacks. On integers, no device changes their results."""

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_numpy_array, is_torch_array
from scipy.sparse import csc_array

from gpudpc.backends.arrays import Array, to_host

_UNIT = 2.0**24


def sums(slots: Array, values: Array, count: int) -> Array:
    """The sum of the values in each of `count` slots."""
    return _reduce("add", "sum", 0, slots, values, count)


def minima(slots: Array, values: Array, count: int) -> Array:
    """The least of the values in each of `count` slots."""
    largest = array_namespace(values).iinfo(values.dtype).max
    return _reduce("minimum", "amin", largest, slots, values, count)


def counts(slots: Array, count: int) -> Array:
    """How many times each of `count` slots is named."""
    if is_numpy_array(slots):
        return np.bincount(slots, minlength=count)
    xp = array_namespace(slots)
    return sums(slots, xp.ones_like(slots, dtype=xp.int64), count)


def row_sums(slots: Array, rows: Array, count: int) -> Array:
    """The sum of the rows in each slot, in float32. Their values are at most 1 in size."""
    xp, (size, width) = array_namespace(rows), rows.shape
    if is_numpy_array(rows):
        return (
            csc_array((np.ones(size, rows.dtype), slots, np.arange(size + 1)), (count, size)) @ rows
        )
    places = xp.astype(slots, xp.int64)[:, None] * width + xp.arange(width, device=device(rows))
    whole = xp.astype(xp.round(rows * _UNIT), xp.int64)
    totals = sums(xp.reshape(places, (-1,)), xp.reshape(whole, (-1,)), count * width)
    return xp.astype(xp.reshape(totals, (count, width)), xp.float32) / _UNIT


def _reduce(
    ufunc: str, in_torch: str, start: int, slots: Array, values: Array, count: int
) -> Array:
    xp = array_namespace(values)
    totals = xp.full(count, start, dtype=values.dtype, device=device(values))
    if is_torch_array(values):
        return totals.scatter_reduce_(0, slots.long(), values, in_torch)
    if is_numpy_array(values) or is_cupy_array(values):
        getattr(xp, ufunc).at(totals, slots, values)
        return totals
    on_host = to_host(totals).copy()
    getattr(np, ufunc).at(on_host, to_host(slots), to_host(values))
    return xp.asarray(on_host, device=device(values))
