"""Compiled loops over sparse rows. A matrix is the three arrays of SciPy's compressed forms."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.compiled import compiled

type Compressed = tuple[Array, Array, Array]  # offsets, positions, values


@compiled
def to_unit_length(offsets: Array, values: Array) -> None:
    for i in range(len(offsets) - 1):
        row = values[offsets[i] : offsets[i + 1]]
        largest = total = 0.0
        for value in row:
            largest = max(largest, abs(value))
        if largest > 0:
            # The row's own size goes first, or the squares of a tiny row would vanish.
            for p in range(len(row)):
                row[p] /= largest
                total += row[p] * row[p]
            row /= np.sqrt(total)


@compiled
def norms(offsets: Array, values: Array, squares: bool) -> Array:
    """Each row's value against a row of zeros."""
    out = np.zeros(len(offsets) - 1)
    for i in range(len(out)):
        for value in values[offsets[i] : offsets[i + 1]]:
            out[i] += value * value if squares else abs(value)
    return out


@compiled
def by_products(
    rows: Compressed,
    row_norms: Array,
    by_feature: Compressed,
    column_norms: Array,
    squares: bool,
    out: Array,
) -> None:
    """Fill a tile with the sum of two norms, corrected for each feature that both rows have."""
    offsets, features, values = rows
    starts, columns, others = by_feature
    for i in range(len(out)):
        line, norm = out[i], row_norms[i]
        for j in range(len(line)):
            line[j] = norm + column_norms[j]
        for p in range(offsets[i], offsets[i + 1]):
            value, twice = values[p], values[p] + values[p]
            # Unsigned positions spare the test for negative ones.
            span = range(np.uint64(starts[features[p]]), np.uint64(starts[features[p] + 1]))
            if squares:
                for q in span:
                    line[np.uint32(columns[q])] -= twice * others[q]
            else:
                for q in span:
                    shared = abs(value) + abs(others[q]) - abs(value - others[q])
                    line[np.uint32(columns[q])] -= shared


@compiled
def _difference(first: Compressed, i: int, second: Compressed, j: int, squares: bool) -> float:
    p, p_end, q, q_end = first[0][i], first[0][i + 1], second[0][j], second[0][j + 1]
    total = 0.0
    while p < p_end or q < q_end:
        ours = q == q_end or (p < p_end and first[1][p] <= second[1][q])
        theirs = p == p_end or (q < q_end and second[1][q] <= first[1][p])
        gap = (first[2][p] if ours else 0.0) - (second[2][q] if theirs else 0.0)
        total += gap * gap if squares else abs(gap)
        p, q = p + ours, q + theirs
    return total


@compiled
def by_differences(rows: Compressed, columns: Compressed, squares: bool, out: Array) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = _difference(rows, i, columns, j, squares)


@compiled
def pair_values(first: Compressed, second: Compressed, squares: bool, out: Array) -> None:
    for i in range(len(out)):
        out[i] = _difference(first, i, second, i, squares)
