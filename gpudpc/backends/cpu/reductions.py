"""Compiled loops that reduce a tile in one pass, while it is still in cache."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cpu.scalars import decay, lesser, loop, lowest_bit


@loop
def new_flags(count: int) -> Array:
    """A byte for each column, in whole words so that `flagged` can skip eight at once."""
    return np.zeros((count + 7) // 8 * 8, np.uint8)


@loop
def flagged(flags: Array, out: Array) -> int:
    """Write the positions of the set flags to `out`, and return how many there are."""
    words = flags.view(np.int64)
    count = 0
    for place in range(len(words)):
        word = words[place]
        while word:
            out[count] = 8 * place + (lowest_bit(word) >> 3)
            count += 1
            word &= word - 1
    return count


@loop
def kernel_sums(
    values: Array,
    gaussian: bool,
    squared: bool,
    radius: float,
    margin: float,
    weights: tuple[Array, Array] | None,
) -> tuple[Array, Array, Array, Array]:
    """Row sums, row minima, column sums and column minima. Weights get a version of their own."""
    real = values.dtype.type
    rows, columns = values.shape
    row_sums, row_minima = np.empty(rows, real), np.empty(rows, real)
    column_sums, column_minima = np.zeros(columns, real), np.full(columns, np.inf, real)
    inverse, edge, doubt = real(1 / radius), real(radius), real(margin)
    for i in range(rows):
        row, total, least = values[i], real(0), real(np.inf)
        mine = real(1) if weights is None else weights[0][i]
        theirs = row if weights is None else weights[1]
        for j in range(columns):
            value = row[j]
            if gaussian:
                ratio = value * inverse
                term = decay(ratio if squared else ratio * ratio)
            else:
                term = real(np.inf) if abs(value - edge) < doubt else real(value < edge)
            total += term if weights is None else term * theirs[j]
            least = lesser(least, value)
            column_sums[j] += term * mine
            column_minima[j] = lesser(column_minima[j], value)
        row_sums[i], row_minima[i] = total, least
    return row_sums, row_minima, column_sums, column_minima


@loop
def gaussian_sums(
    values: Array, squared: bool, radii: Array, weights: tuple[Array, Array] | None
) -> tuple[Array, Array, Array, Array]:
    """`kernel_sums` at each radius, in one call so that the interpreter's lock is taken once."""
    row_sums = np.empty((len(radii), values.shape[0]), values.dtype)
    column_sums = np.empty((len(radii), values.shape[1]), values.dtype)
    for place in range(len(radii)):
        found = kernel_sums(values, np.bool_(True), squared, radii[place], 0.0, weights)
        for i in range(values.shape[0]):
            row_sums[place, i] = found[0][i]
        for j in range(values.shape[1]):
            column_sums[place, j] = found[2][j]
    return row_sums, found[1], column_sums, found[3]


@loop
def _least(row: Array) -> float:
    least = row.dtype.type(np.inf)
    for j in range(len(row)):
        least = lesser(least, row[j])
    return least


@loop
def masked_minimum(values: Array, limits: Array) -> tuple[Array, Array, Array]:
    rows = len(values)
    least, runner_up = np.empty(rows, values.dtype), np.empty(rows, values.dtype)
    found = np.empty(rows, np.int32)
    for i in range(rows):
        row = values[i, : limits[i]]
        best, first = _least(row), np.int32(len(row))
        for j in range(len(row)):
            first = min(first, np.int32(j) if row[j] == best else np.int32(len(row)))
        least[i], found[i] = best, first
        runner_up[i] = lesser(_least(row[:first]), _least(row[first + 1 :]))
    return least, found, runner_up


@loop
def first_foreign(values: Array, radius: float, row_labels: Array, column_labels: Array) -> Array:
    edge, none = values.dtype.type(radius), np.int32(values.shape[1])
    found = np.empty(len(values), np.int32)
    for i in range(len(values)):
        row, label, first = values[i], row_labels[i], none
        for j in range(len(row)):
            first = min(
                first, np.int32(j) if (row[j] <= edge) & (column_labels[j] != label) else none
            )
        found[i] = first
    return found


@loop
def between(
    values: Array,
    low: float,
    high: float,
    upper_half: bool,
    places: Array,
    weights: tuple[Array, Array] | None,
) -> tuple[float, int]:
    """The pairs below `low`, and how many values from there to `high` were put in `places`."""
    rows, columns = values.shape
    start, stop = values.dtype.type(low), values.dtype.type(high)
    flags, hits = new_flags(columns), np.empty(columns, np.int32)
    below, inside = 0.0, 0
    for i in range(rows):
        row = values[i]
        if upper_half:
            row[:i] = np.inf
        under = np.int32(0)
        for j in range(columns):
            under = np.int32(under + np.int32(row[j] < start))
            flags[j] = (row[j] >= start) & (row[j] <= stop)
        if weights is None:
            below += under
        elif under:
            below += weights[0][i] * _weight_below(row, start, weights[1])
        for hit in range(flagged(flags, hits)):
            places[inside] = i * columns + hits[hit]
            inside += 1
    return below, inside


@loop
def _weight_below(row: Array, low: float, weights: Array) -> float:
    total = 0.0
    for j in range(len(row)):
        total += weights[j] * (row[j] < low)
    return total
