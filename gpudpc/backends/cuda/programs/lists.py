"""The fused list search: a block of queries walks its list, and keeps its keys in registers.

A side is a tuple: raw rows; each member's place among them, its id and its scale factor; and the
members as an operand, each about its list's first reference.
"""

import triton
import triton.language as tl

from gpudpc.backends.cuda.programs.operands import block_parts
from gpudpc.backends.cuda.programs.product import squared_distances
from gpudpc.backends.search import keys, members

BLOCK = tl.constexpr(128)
MERGED = tl.constexpr(32)  # the buffers that one program merges into
_CHUNK = tl.constexpr(32)
_EMPTY = tl.constexpr(keys.EMPTY)
_ROW_MASK = tl.constexpr(keys.ROW_MASK)
_INFINITE = tl.constexpr(keys.EMPTY - keys.ROW_MASK)
_DOUBT = tl.constexpr(members.DOUBT)


@triton.jit
def _member_rows(side: tl.tuple, members: tl.tensor, features: tl.tensor) -> tl.tuple:
    """Where these members' rows start, and their factors."""
    rows, places, _ids, factors, _operand = side
    return rows + tl.load(places + members).to(tl.int64) * features, tl.load(factors + members)


@triton.jit
def _coordinates(rows: tl.tuple, columns: tl.tensor, features: tl.tensor) -> tl.tensor:
    raw = tl.load(rows[0][:, None] + columns[None, :], columns[None, :] < features, 0.0)
    return raw * rows[1][:, None]


@triton.jit
def _differences(
    ours: tl.tuple, theirs: tl.tuple, features: tl.tensor, SQUARED: tl.constexpr
) -> tl.tensor:
    # Only float64 holds the square of every float32 difference.
    kind: tl.constexpr = tl.float64 if SQUARED else ours[1].dtype
    total = tl.zeros((BLOCK, theirs[1].shape[0]), kind)
    for feature in range(features):
        x, y = tl.load(ours[0] + feature) * ours[1], tl.load(theirs[0] + feature) * theirs[1]
        gap = x.to(kind)[:, None] - y.to(kind)[None, :]
        total += gap * gap if SQUARED else tl.abs(gap)
    return total.to(tl.float64)


@triton.jit
def _held(keys: tl.tensor, count: tl.tensor) -> tl.tensor:
    """Keys as `_insert` takes them: empty ones differ, and nothing replaces those past `count`."""
    slots = tl.arange(0, keys.shape[1])[None, :]
    return tl.where(
        slots < count, tl.where(keys < _INFINITE, keys, -slots.to(tl.int64) + _EMPTY), -1
    )


@triton.jit
def _insert(held: tl.tensor, keys: tl.tensor, ONCE: tl.constexpr) -> tl.tensor:
    """Each row's least key replaces its greatest, or with `ONCE` one of the same row, if less."""
    least, greatest = tl.min(keys, 1), tl.max(held, 1)
    while tl.max((least < tl.minimum(greatest, _INFINITE)).to(tl.int32)) > 0:
        rival = greatest
        if ONCE:
            same = tl.max(tl.where((held ^ least[:, None]) & _ROW_MASK == 0, held, -1), 1)
            rival = tl.where(same >= 0, same, greatest)
        held = tl.where(held == rival[:, None], tl.minimum(least, rival)[:, None], held)
        keys = tl.where(keys == least[:, None], _EMPTY, keys)
        least, greatest = tl.min(keys, 1), tl.max(held, 1)
    return held


@triton.jit
def _store_sorted(buffers: tl.tensor, held: tl.tensor, count: tl.tensor, used: tl.tensor) -> None:
    held = tl.where((held >= 0) & (held < _INFINITE), held, _EMPTY)
    for place in range(count):
        least = tl.min(held, 1)
        tl.store(buffers + place, least, used)
        held = tl.where(held == least[:, None], _EMPTY, held)


@triton.jit
def search_lists(
    queries: tl.tuple,
    references: tl.tuple,
    bounds: tl.tensor,
    spans: tl.tensor,
    features: tl.tensor,
    steps: tl.tensor,
    squared: tl.tensor,
    skip_own: tl.tensor,
    count: tl.tensor,
    out: tl.tensor,
    room: tl.tensor,
    DEPTH: tl.constexpr,
    ROOM: tl.constexpr,
    WIDE: tl.constexpr,
) -> None:
    """`spans` has each block's first query, its list's last, and the same for its references."""
    span = spans + 4 * tl.program_id(0)
    top, bottom, start, stop = (
        tl.load(span),
        tl.load(span + 1),
        tl.load(span + 2),
        tl.load(span + 3),
    )
    present = top + tl.arange(0, BLOCK) < bottom
    down = tl.minimum(top + tl.arange(0, BLOCK), bottom - 1)
    ours = _member_rows(queries, down, features)
    own, bound = tl.where(skip_own != 0, tl.load(queries[2] + down), -1), tl.load(bounds + down)
    held = _held(tl.full((BLOCK, ROOM), _EMPTY, tl.int64), count)
    for left in range(start, stop, WIDE):
        across = tl.minimum(left + tl.arange(0, WIDE), stop - 1)
        theirs, ids = _member_rows(references, across, features), tl.load(references[2] + across)
        others = (ids[None, :] != own[:, None]) & (left + tl.arange(0, WIDE) < stop)[None, :]
        if squared != 0:
            rows = block_parts(queries[4], down, steps, DEPTH)
            columns = block_parts(references[4], across, steps, DEPTH)
            rough = squared_distances(
                (rows[0][:, None], rows[1], 0 * down),
                (columns[0][None, :], columns[1], 0 * across),
                steps,
                DEPTH,
            )
            trusted = tl.load(rows[1]) * _DOUBT + 1e-28
            values = rough.to(tl.float64)
            if tl.max(tl.max((others & (rough < trusted[:, None])).to(tl.int32), 1)) > 0:
                values = _differences(ours, theirs, features, True)
        else:
            values = _differences(ours, theirs, features, False)
        found = values.to(tl.int64, bitcast=True) >> 31 << 31 | ids[None, :]
        held = _insert(held, tl.where(others & (values <= bound[:, None]), found, _EMPTY), False)
    _store_sorted(out + down.to(tl.int64) * room, held, count, present)


@triton.jit
def merge_keys(
    buffers: tl.tensor,
    room: tl.tensor,
    count: tl.tensor,
    slots: tl.tensor,
    order: tl.tensor,
    total: tl.tensor,
    keys: tl.tensor,
    given: tl.tensor,
    ROOM: tl.constexpr,
) -> None:
    """`slots` are sorted, and `order` has their rows of `keys`. A slot's first takes them all."""
    at = tl.program_id(0) * MERGED + tl.arange(0, MERGED)
    slot = tl.load(slots + at, at < total, -1)
    first = (slot >= 0) & (slot != tl.load(slots + at - 1, (at > 0) & (at < total), -1))
    places, target = tl.arange(0, ROOM)[None, :], buffers + slot.to(tl.int64) * room
    held = _held(
        tl.load(target[:, None] + places, first[:, None] & (places < count), _EMPTY), count
    )
    active = first
    while tl.max(active.to(tl.int32)) > 0:
        source = keys + tl.load(order + at, active, 0) * given
        wanted = active[:, None] & (places < tl.minimum(given, count))
        held = _insert(held, tl.load(source[:, None] + places, wanted, _EMPTY), True)
        at += 1
        active = active & (tl.load(slots + at, at < total, -1) == slot)
    _store_sorted(target, held, count, first)


@triton.jit
def unit_factors(
    rows: tl.tensor,
    places: tl.tensor,
    total: tl.tensor,
    features: tl.tensor,
    out: tl.tensor,
) -> None:
    """What gives each member's row unit length. Its largest value goes first, against underflow."""
    at = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), total - 1)
    starts, ones = (
        rows + tl.load(places + at).to(tl.int64) * features,
        tl.full((BLOCK,), 1, out.dtype.element_ty),
    )
    largest, squares = 0 * ones, 0 * ones
    for start in range(0, features, _CHUNK):
        some = _coordinates((starts, ones), start + tl.arange(0, _CHUNK), features)
        largest = tl.maximum(largest, tl.max(tl.abs(some), 1))
    factor = 1 / tl.where(largest > 0, largest, ones)
    for start in range(0, features, _CHUNK):
        some = _coordinates((starts, factor), start + tl.arange(0, _CHUNK), features)
        squares += tl.sum(some * some, 1)
    tl.store(out + at, factor / tl.sqrt(tl.maximum(squares, ones)))
