"""The compiled list search: gather, quantise, multiply and select, without leaving the cache.

Rows are taken about their list's first reference and rounded to int16, each in a unit of its own.
That is about as exact as a float32 product. Pairs too close for it get direct differences.
"""

import math
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cpu.scalars import lowest_bit
from gpudpc.backends.search.cpu import product, selection, vectors
from gpudpc.backends.search.cpu.buffers import add, bound_of, clear, key_of, offer
from gpudpc.backends.search.cpu.scaling import Metric, direct_value, encode, place_origin
from gpudpc.backends.search.cpu.selection import FEW_LANES, MASK_BITS
from gpudpc.backends.search.cpu.vectors import AHEAD, BLOCK, LINE, STRIP, inner
from gpudpc.backends.search.keys import SLACK
from gpudpc.backends.search.members import DOUBT, Members

_PANEL_WORDS = 2**17  # packed references stay in the second-level cache
_MAX_PANEL = 1024
_FEW_QUERIES = 2  # for these, packing a reference costs more than direct differences
_MARGIN = 64  # how far above its error a value must be to be trusted


class Job(NamedTuple):
    queries: Members
    references: Members
    metric: Metric
    skip_own: bool
    length: int  # of a top-k buffer
    ours: Array  # a buffer for each query
    theirs: Array  # one for each reference, or none


class Workspace(NamedTuple):
    """A panel of references, a strip of queries, and the values between them."""

    panel: Array  # blocks × steps × columns
    strip: Array  # rows × steps
    values: Array
    sizes: Array  # each column's value to the origin, and then each row's
    units: Array
    gates: Array  # for each column, a value above which it has no use for a row
    keys: Array  # one query's new ones, their ranks, and the same in order
    origin: Array
    centred: Array

    @classmethod
    def of(cls, features: int, longest: int, squared: bool) -> "Workspace":
        steps = (features + 1) // 2 if squared else features
        wide = -(-min(longest, 1 + _PANEL_WORDS // steps, _MAX_PANEL) // MASK_BITS) * MASK_BITS
        sizes, units, gates = _aligned(np.float32, 3, wide + MASK_BITS)
        return cls(
            _aligned(np.int32, wide // BLOCK, steps, BLOCK),
            _aligned(np.int32, STRIP, steps),
            _aligned(np.float32, STRIP, wide),
            sizes=sizes,
            units=units,
            gates=gates,
            keys=_aligned(np.int64, 3, wide + MASK_BITS),
            origin=_aligned(np.float64, features),
            centred=_aligned(np.float32, 2 * steps),
        )


def _aligned(dtype: type, *shape: int) -> Array:
    """Zeros that start on a cache line."""
    spare: Array = np.zeros(math.prod(shape) + LINE, dtype)
    start = -spare.ctypes.data % LINE // spare.itemsize
    return spare[start : start + math.prod(shape)].reshape(shape)


@inner
def search(job: Job, work: Workspace) -> None:
    queries, references, wide = job.queries, job.references, work.values.shape[1]
    for number in range(len(queries.edges) - 1):
        first, last = queries.edges[number], queries.edges[number + 1]
        start, stop = references.edges[number], references.edges[number + 1]
        clear(job.ours[first:last])
        clear(job.theirs[start:stop])
        if last - first <= _FEW_QUERIES:
            _directly(job, first, last, start, stop)
            continue
        place_origin(references.rows[references.places[start]], job.metric, work.origin)
        for left in range(start, stop, wide):
            columns = min(wide, stop - left)
            _pack(job, work, left, columns)
            for top in range(first, last, STRIP):
                rows = min(STRIP, last - top)
                for i in range(rows):
                    _encode(job, work, queries, top + i, i, wide + i)
                _compute(job, work, columns)
                for i in range(rows):
                    _select(job, work, top + i, i, left, columns)


@inner
def _fetch(side: Members, member: int) -> None:
    rows, width = side.rows, side.rows.shape[1]
    start = side.places[min(member + AHEAD, len(side.places) - 1)] * width
    for offset in range(0, width, LINE // rows.itemsize):
        vectors.prefetch(rows, start + offset)


@inner
def _encode(job: Job, work: Workspace, side: Members, member: int, row: int, place: int) -> None:
    _fetch(side, member)
    raw, words = side.rows[side.places[member]], work.strip[row]
    work.sizes[place], work.units[place] = encode(raw, job.metric, work.origin, work.centred, words)


@inner
def _pack(job: Job, work: Workspace, left: int, columns: int) -> None:
    for j in range(columns):
        _encode(job, work, job.references, left + j, 0, j)
        column = work.panel[j // BLOCK, :, j % BLOCK]
        for step in range(len(column)):
            column[step] = work.strip[0, step]
        bound = job.references.bounds[left + j] if len(job.theirs) else -np.inf
        work.gates[j] = bound + _error(work.sizes[j])


@inner
def _compute(job: Job, work: Workspace, columns: int) -> None:
    strip, steps, wide = work.strip, work.strip.shape[1], work.values.shape[1]
    size, unit = work.sizes[wide:], work.units[wide:]
    for number in range(-(-columns // BLOCK)):
        j, block = number * BLOCK, work.panel[number]
        out, sizes, units = work.values[0, j:], work.sizes[j:], work.units[j:]
        if job.metric.squared:
            product.multiply(strip, block, steps, out, wide, size, unit, sizes, units)
        else:
            product.subtract(strip, block, steps, out, wide)


@inner
def _select(job: Job, work: Workspace, query: int, row: int, left: int, columns: int) -> None:
    """Offer a row of values to its query's buffer, and to its references'."""
    queries, references, values, gates = job.queries, job.references, work.values[row], work.gates
    own = queries.ids[query] if job.skip_own else -1
    error = _error(work.sizes[len(values) + row])
    bound = min(queries.bounds[query], bound_of(job.ours[query], job.length))
    if bound == np.inf:
        bound = _first_bound(values, columns, job.length + job.skip_own)
    gate, found = np.float32(max(bound, 0) + error), np.uint64(0)
    for word in range(0, columns, MASK_BITS):
        hits = selection.passing(values, gates, word, gate)
        if columns - word < MASK_BITS:
            hits &= (1 << columns - word) - 1
        while hits:
            j = np.uint64(word + lowest_bit(hits))
            hits &= hits - 1
            reference = np.uint64(left) + j
            value, other = np.float64(values[j]), references.ids[reference]
            if value < _MARGIN * error:
                if other == own:  # its value is all rounding, so it always comes here
                    continue
                value = direct_value(queries, query, references, reference, job.metric)
            work.keys[0, found] = key_of(value, other)
            found += np.uint64(value <= gate)
            if value <= gates[j]:
                offer(job.theirs[reference], key_of(value, queries.ids[query]))
                limit = bound_of(job.theirs[reference], job.length) + _error(work.sizes[j])
                gates[j] = min(gates[j], limit)
    add(job.ours[query], work.keys, np.int64(found))


@inner
def _first_bound(values: Array, columns: int, count: int) -> float:
    whole = columns // MASK_BITS * MASK_BITS
    if count > MASK_BITS or columns < count:
        return np.inf
    if whole < columns:
        whole += MASK_BITS
        padding = values[columns:whole]
        for j in range(len(padding)):
            padding[j] = np.inf
    if 4 * count <= 3 * FEW_LANES:
        return selection.bound_of_few(values, whole, count) * SLACK
    return selection.bound_of_many(values, whole, count) * SLACK


@inner
def _error(size: float) -> float:
    """More than the error of a doubtful value, for a row with this value to the origin."""
    return DOUBT / _MARGIN * size + 1e-30


@inner
def _directly(job: Job, first: int, last: int, start: int, stop: int) -> None:
    queries, references = job.queries, job.references
    for reference in range(start, stop):
        _fetch(references, reference)
        for query in range(first, last):
            if not job.skip_own or queries.ids[query] != references.ids[reference]:
                value = direct_value(queries, query, references, reference, job.metric)
                offer(job.ours[query], key_of(value, references.ids[reference]))
                if len(job.theirs):
                    offer(job.theirs[reference], key_of(value, queries.ids[query]))
