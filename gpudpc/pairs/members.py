"""Rows as the list search takes them. Rows that lie on the device already are not copied."""

from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take
from gpudpc.backends.search.members import Members
from gpudpc.pairs.rows import ArrayRows, Rows, SelectedRows
from gpudpc.pairs.tasks import numbers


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
