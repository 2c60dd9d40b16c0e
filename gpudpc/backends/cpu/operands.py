"""Compiled loops that make a tile: its operands, and direct differences."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.compiled import compiled
from gpudpc.backends.cpu.scalars import loop


# No reordering: the centre must go before anything is rounded.
@compiled
def _shift(row: Array, factor: float, centre: Array, out: Array) -> None:
    for feature in range(len(row)):
        out[feature] = row[feature] * factor - centre[feature]


@loop
def _squared_length(row: Array, factor: float) -> float:
    total = factor - factor
    for feature in range(len(row)):
        value = row[feature] * factor
        total += value * value
    return total


@compiled
def product_rows(raw: Array, scale: float, unit_length: bool, centre: Array, out: Array) -> bool:
    """Fill `out` with each centred row, its squared length and 1. False if a row is too tiny."""
    features = raw.shape[1]
    one = out.dtype.type(1)
    for i in range(len(raw)):
        factor = scale
        if unit_length:
            squared = _squared_length(raw[i], scale)
            if squared < 1e-280:
                return False
            factor = scale / np.sqrt(squared)
        _shift(raw[i], centre.dtype.type(factor), centre, out[i])
        out[i, features] = _squared_length(out[i, :features], one)
        out[i, features + 1] = one
    return True


@compiled
def pair_values(
    first: Array, second: Array, scale: float, squared: bool, gaps: Array, out: Array
) -> None:
    """Fill `out` with the summed differences of each row and its partner, in float64."""
    for i in range(len(out)):
        for feature in range(len(gaps)):
            gaps[feature] = first[i, feature] * scale - second[i, feature] * scale
        out[i] = _squared_length(gaps, 1.0) if squared else _absolute_length(gaps)


@loop
def _absolute_length(row: Array) -> float:
    total = 0.0
    for feature in range(len(row)):
        total += abs(row[feature])
    return total


# No reordering or fused multiply-add, so that equal distances come out equal.
@compiled
def differences(rows: Array, by_feature: Array, squares: bool, out: Array) -> None:
    """Fill `out` with summed differences; `by_feature` is the column operand, transposed."""
    out[:] = 0
    # A few features at a time stay in the first-level cache for all the rows.
    for first in range(0, rows.shape[1], 8):
        for i in range(len(rows)):
            sums = out[i]
            for feature in range(first, min(first + 8, rows.shape[1])):
                value, others = rows[i, feature], by_feature[feature]
                if squares:
                    for j in range(len(sums)):
                        sums[j] += (value - others[j]) * (value - others[j])
                else:
                    for j in range(len(sums)):
                        sums[j] += abs(value - others[j])
