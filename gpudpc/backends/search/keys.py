"""Top-k buffers: for each row, the keys of its nearest rows so far, in increasing order.

A key is one int64: the leading 33 bits of a float64 value, then a row number. So keys sort by
value and then by row, with no indirection, and a value keeps six digits and its whole range.
"""

from typing import NamedTuple

from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Array, dtype_name, to_host

ROW_MASK = 2**31 - 1
MAX_ROWS = ROW_MASK
EMPTY = 0x7FF << 52 | ROW_MASK  # infinity, and a number that no row has
SLACK = 1 + 1e-6  # more than a key cuts off its value
_VECTOR = 8


class Scale(NamedTuple):
    """How values relate to a metric's distances."""

    squared: bool
    unit: float  # the distance of a value of 1
    zero: float  # values up to this are rounding around a distance of 0

    def distances(self, values: Array) -> Array:
        xp = array_namespace(values)
        values = xp.where(values > self.zero, values, 0.0) if self.zero else values
        return (xp.sqrt(values) if self.squared else values) * self.unit

    def values(self, distances: Array) -> Array:
        xp = array_namespace(distances)
        scaled = xp.astype(distances, xp.float64) / self.unit
        return scaled * scaled if self.squared else scaled


def room(count: int) -> int:
    """The columns of a buffer for `count` keys: whole vectors. Only the first `count` are kept."""
    return -(-count // _VECTOR) * _VECTOR


def keys_of(values: Array, rows: Array) -> Array:
    xp = array_namespace(values)
    bits = _reinterpreted(xp.abs(xp.astype(values, xp.float64, copy=False)), xp.int64)
    keys = (bits & ~ROW_MASK) | xp.astype(rows, xp.int64, copy=False)
    return xp.where(keys < EMPTY - ROW_MASK, keys, EMPTY)


def values_of(keys: Array) -> Array:
    return _reinterpreted(keys & ~ROW_MASK, array_namespace(keys).float64)


def rows_of(keys: Array) -> Array:
    xp = array_namespace(keys)
    return xp.astype(keys & ROW_MASK, xp.int32)


def bounds_of(buffers: Array, count: int) -> Array:
    """For each buffer, a value above which nothing can enter it."""
    return values_of(buffers[:, count - 1]) * SLACK


def _reinterpreted(array: Array, dtype: object) -> Array:
    if hasattr(array, "view"):
        return array.view(dtype)
    on_host = to_host(array).view(dtype_name(dtype))
    return array_namespace(array).asarray(on_host, device=device(array))
