"""The compiled top-k: a threshold test on whole vectors, then top-k buffers of what passes."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cpu.reductions import flagged, new_flags
from gpudpc.backends.cpu.scalars import lesser, loop


@loop
def _kth_smallest(values: Array, count: int) -> float:
    # Counting is quadratic, but on a short list it beats any search that branches.
    kth = values.dtype.type(np.inf)
    for i in range(len(values)):
        value, at_most = values[i], np.int32(0)
        for j in range(len(values)):
            at_most = np.int32(at_most + np.int32(values[j] <= value))
        kth = lesser(kth, value if at_most >= count else kth)
    return kth


@loop
def _keep_smallest(values: Array, positions: Array, size: int, count: int) -> float:
    """Move the `count` smallest of a list to its front, and return the largest of them."""
    values[size:] = np.inf
    kth = _kth_smallest(values, count)
    ties = count
    for i in range(size):
        ties -= values[i] < kth
    kept = 0
    for i in range(size):
        value = values[i]
        values[kept], positions[kept] = value, positions[i]
        tie = (value == kth) & (ties > 0)
        kept += (value < kth) | tie
        ties -= tie
    return kth


@loop
def _first_bound(row: Array, lanes: Array, count: int) -> float:
    """A value that at least `count` of the row's do not exceed, and few more than that."""
    width = len(lanes)
    lanes[:] = np.inf
    for start in range(0, len(row), width):
        part = row[start : start + width]
        for lane in range(len(part)):
            lanes[lane] = lesser(lanes[lane], part[lane])
    return _kth_smallest(lanes, count)


@loop
def _finish(values: Array, positions: Array, sizes: Array, count: int) -> None:
    for i in range(len(sizes)):
        if sizes[i] > count:
            _keep_smallest(values[i], positions[i], sizes[i], count)
        else:
            values[i, sizes[i] : count] = np.inf
            positions[i, sizes[i] : count] = 0


@loop
def nearest(
    tile: Array, count: int, bounds: Array, both: bool, values: Array, positions: Array
) -> None:
    """Fill the first `count` places of a list for each row and then, if `both`, each column.

    `bounds` has an entry for each list, and is tightened whenever a list fills up.
    """
    rows, columns = tile.shape
    room = values.shape[1]
    sizes = np.zeros(len(bounds), np.int64)
    flags, hits = new_flags(columns), np.empty(columns, np.int32)
    lanes = np.empty(room, tile.dtype)
    column_bounds = bounds[rows:]
    for i in range(rows):
        row = tile[i]
        if bounds[i] == np.inf:
            bounds[i] = _first_bound(row, lanes, count)
        bound = bounds[i]
        if both:
            for j in range(columns):
                flags[j] = (row[j] <= bound) | (row[j] <= column_bounds[j])
        else:
            for j in range(columns):
                flags[j] = row[j] <= bound
        for hit in range(flagged(flags, hits)):
            j = hits[hit]
            for side in range(1 + both):
                owner, other = (rows + j, np.int32(i)) if side else (np.int64(i), j)
                if row[j] <= bounds[owner]:
                    size = sizes[owner]
                    values[owner, size], positions[owner, size] = row[j], other
                    sizes[owner] = size + 1
                    if size + 1 == room:
                        bounds[owner] = _keep_smallest(values[owner], positions[owner], room, count)
                        sizes[owner] = count
    _finish(values, positions, sizes, count)
