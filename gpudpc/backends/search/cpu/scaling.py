"""Compiled loops from raw rows to the search's operands, and to direct differences."""

from typing import Any, NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.search.cpu.vectors import inner

_LENGTH = 32_000  # of a quantised row, so that no dot product overflows int32


class Metric(NamedTuple):
    scale: float
    unit_length: bool
    squared: bool


@inner
def _factor(raw: Array, metric: Any) -> float:
    """What turns this row into coordinates."""
    if not metric.unit_length:
        return metric.scale
    factor = metric.scale
    while True:
        total = 0.0
        for feature in range(len(raw)):
            value = raw[feature] * factor
            total += value * value
        if total > 1e-200 or factor > 1e200:
            return factor / np.sqrt(max(total, 1e-200))
        factor *= 1e100  # the squares of a tiny row vanish


@inner
def place_origin(raw: Array, metric: Any, origin: Array) -> None:
    factor = _factor(raw, metric)
    for feature in range(len(raw)):
        origin[feature] = raw[feature] * factor


@inner
def encode(raw: Array, metric: Any, origin: Array, centred: Array, words: Array) -> Any:
    """Fill `words` with the row about `origin`. Returns its value to that point, and its unit."""
    factor, size = _factor(raw, metric), np.float32(0)
    if not metric.squared:
        for feature in range(len(raw)):
            gap = np.float32(raw[feature] * factor - origin[feature])
            words[feature] = gap.view(np.int32)
            size += abs(gap)
        return size, np.float32(1)
    for feature in range(len(raw)):
        gap = np.float32(raw[feature] * factor - origin[feature])
        centred[feature] = gap
        size += gap * gap
    unit = max(np.sqrt(size), np.float32(1e-15)) / np.float32(_LENGTH)
    inverse, halves, length = np.float32(1) / unit, words.view(np.int16), np.int32(0)
    for feature in range(len(halves)):
        whole = np.int32(np.rint(centred[feature] * inverse))
        halves[feature] = whole
        length = np.int32(length + np.int32(whole * whole))
    # With the rounded row's own length, the error of a value shrinks with the distance.
    return np.float32(length) * unit * unit, unit


@inner
def direct_value(queries: Any, query: int, references: Any, reference: int, metric: Any) -> float:
    first = queries.rows[queries.places[query]]
    second = references.rows[references.places[reference]]
    ours, theirs, total = _factor(first, metric), _factor(second, metric), 0.0
    if metric.squared:
        for feature in range(len(first)):
            gap = first[feature] * ours - second[feature] * theirs
            total += gap * gap
    else:
        for feature in range(len(first)):
            total += abs(first[feature] * ours - second[feature] * theirs)
    return total
