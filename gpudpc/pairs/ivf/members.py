"""Rows as the list search takes them. Rows that lie on the device already are not copied."""

from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take
from gpudpc.backends.search.members import Members
from gpudpc.data.rows import ArrayRows, Rows, SelectedRows
from gpudpc.pairs.sweep.space import Space
from gpudpc.pairs.sweep.tasks import numbers

# A task's room, in tiles: for its members' coordinates and keys, and for its multiplications.
_MEMBER_TILES = 5
_WORK_TILES = 1500
_WORDS_PER_KEY = 6  # two, for each of the results that a thread may have waiting
_WORK_PER_PAIR = 64  # selecting costs about as much as this many features


def task_limits(space: Space, count: int) -> tuple[int, int]:
    """The most members, and the most pairs, that one search for `count` keys should have."""
    tile, width = space.tile_rows**2, space.geometry.width
    members = _MEMBER_TILES * tile // (width + _WORDS_PER_KEY * count)
    return max(2, members), max(1, _WORK_TILES * tile // (width + _WORK_PER_PAIR))


def members_of(
    backend: Backend, rows: Rows, index: slice | Array, edges: Ints, bounds: Array | None
) -> Members:
    """These rows, with their numbers as ids."""
    xp = backend.xp
    ids = xp.astype(numbers(backend, index), xp.int32, copy=False)
    source = rows.source if isinstance(rows, SelectedRows) else rows
    if isinstance(source, ArrayRows) and _lies_on(backend, source.array):
        places = take(rows.index, ids) if isinstance(rows, SelectedRows) else ids
        return Members(source.array, places, ids, edges, bounds)
    places = xp.arange(ids.shape[0], dtype=xp.int32, device=backend.device)
    return Members(backend.asarray(rows.gather(index)), places, ids, edges, bounds)


def _lies_on(backend: Backend, array: Array) -> bool:
    return array_namespace(array) is backend.xp and str(device(array)) == str(backend.device)
