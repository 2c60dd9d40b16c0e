"""Reductions by slot, which the array API lacks. On integers, no device changes their results."""

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_numpy_array, is_torch_array

from gpudpc.backends.arrays import Array, to_host


def sums(slots: Array, values: Array, count: int) -> Array:
    """The sum of the values in each of `count` slots."""
    return _reduce("add", "sum", 0, slots, values, count)


def minima(slots: Array, values: Array, count: int) -> Array:
    """The least of the values in each of `count` slots."""
    largest = array_namespace(values).iinfo(values.dtype).max
    return _reduce("minimum", "amin", largest, slots, values, count)


def _reduce(
    ufunc: str, in_torch: str, start: int, slots: Array, values: Array, count: int
) -> Array:
    xp = array_namespace(values)
    totals = xp.full(count, start, dtype=values.dtype, device=device(values))
    if is_torch_array(values):
        return totals.scatter_reduce_(0, slots, values, in_torch)
    if is_numpy_array(values) or is_cupy_array(values):
        getattr(xp, ufunc).at(totals, slots, values)
        return totals
    on_host = to_host(totals).copy()
    getattr(np, ufunc).at(on_host, to_host(slots), to_host(values))
    return xp.asarray(on_host, device=device(values))
