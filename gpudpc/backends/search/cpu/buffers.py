"""Compiled loops on top-k buffers."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.search.cpu import selection, vectors
from gpudpc.backends.search.cpu.vectors import AHEAD, LINE, inner
from gpudpc.backends.search.keys import EMPTY, ROW_MASK, SLACK, Scale

_MIN_RANKED = 5  # fewer keys are inserted faster than they are sorted


@inner
def clear(buffers: Array) -> None:
    for member in range(len(buffers)):
        for place in range(buffers.shape[1]):
            buffers[member, place] = EMPTY


@inner
def key_of(value: float, row: int) -> np.int64:
    return np.float64(value).view(np.int64) & ~ROW_MASK | row


@inner
def offer(buffer: Array, key: np.int64) -> None:
    selection.insert(buffer, len(buffer), key)


@inner
def bound_of(buffer: Array, count: int) -> float:
    return np.int64(buffer[np.uint64(count - 1)] & ~ROW_MASK).view(np.float64) * SLACK


@inner
def add(buffer: Array, scratch: Array, found: int) -> None:
    """Add the keys in the first row of `scratch`. Ranking them all at once beats inserting."""
    keys, ranks, ordered = scratch[0], scratch[1], scratch[2]
    if buffer[0] == EMPTY and _MIN_RANKED <= found <= 2 * len(buffer):
        selection.rank(keys, found, ranks)
        for i in range(found):
            ordered[np.uint64(ranks[i])] = keys[i]
        for i in range(min(found, len(buffer))):
            buffer[i] = ordered[i]
    else:
        for i in range(found):
            if keys[i] < buffer[len(buffer) - 1]:
                offer(buffer, keys[i])


@inner
def merge(buffers: Array, slots: Array, keys: Array, count: int) -> None:
    """Add each row of sorted `keys` to the buffer in its slot."""
    room, given = buffers.shape[1], min(count, keys.shape[1])
    for i in range(len(slots)):
        ahead = min(i + AHEAD, len(slots) - 1)
        if keys[ahead, 0] != EMPTY:
            for offset in range(0, room, LINE // buffers.itemsize):
                vectors.prefetch(buffers, slots[ahead] * room + offset)
        held, new = buffers[slots[i]], keys[i]
        if new[0] != EMPTY and held[0] == EMPTY:
            for place in range(given):
                held[place] = new[place]
            continue
        for place in range(given):
            if new[place] == EMPTY or new[place] >= held[count - 1]:
                break
            selection.insert_once(held, room, new[place])


@inner
def unpack(keys: Array, scale: Scale, rows: Array, distances: Array) -> None:
    for i in range(len(rows)):
        for place in range(rows.shape[1]):
            value = np.int64(keys[i, place] & ~ROW_MASK).view(np.float64)
            value = value if value > scale.zero else np.float64(0)
            rows[i, place] = keys[i, place] & ROW_MASK
            distances[i, place] = (np.sqrt(value) if scale.squared else value) * scale.unit
