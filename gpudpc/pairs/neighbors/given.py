"""Neighbour lists that the user already has. Only their rows are used; distances are our own."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from gpudpc.backends.arrays import Ints, dtype_name, to_host
from gpudpc.errors import InputError
from gpudpc.pairs import plans
from gpudpc.pairs.neighbors.lists import Neighbors, finish
from gpudpc.pairs.shortlists import Shortlists
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Block

if TYPE_CHECKING:
    from gpudpc.data.duplicates import Duplicates

_ROWS_AT_ONCE = 16_384


def read_graph(graph: Any, size: int) -> NDArray[np.integer[Any]]:
    """Rows × neighbours from an index matrix, a (distances, indices) pair or a sparse graph."""
    if isinstance(graph, tuple) and len(graph) == 2:
        whole = [part for part in map(to_host, graph) if "int" in dtype_name(part.dtype)]
        if len(whole) != 1:
            raise InputError(
                "neighbors given as a pair must be integer indices and float distances"
            )
        graph = whole[0]
    indices = _padded(graph.tocsr()) if issparse(graph) else to_host(graph)
    if indices.ndim != 2 or len(indices) != size or not indices.size:
        raise InputError(
            f"neighbors must have a list for each of the {size} rows; its shape is {indices.shape}"
        )
    if indices.dtype.kind not in "iuf" or np.any(indices != np.round(indices)):
        raise InputError("neighbors must hold row numbers, not distances")
    outside = (indices < -1) | (indices >= size)
    if outside.any():
        row, place = np.argwhere(outside)[0]
        raise InputError(
            f"neighbors of row {row} include {indices[row, place]}, which is not a row"
        )
    return indices.astype(np.int32)


def given_neighbors(
    distinct: Space, indices: NDArray[np.integer[Any]], copies: "Duplicates", most: int | None
) -> Neighbors:
    """Lists among the distinct rows, as long as the typical given one, or `most`."""
    indices = indices[copies.distinct]
    kinds = np.sort(np.where(indices < 0, -1, copies.inverse[indices]), axis=1)
    usable = (kinds >= 0) & (kinds != np.arange(len(kinds))[:, None])
    usable[:, 1:] &= kinds[:, 1:] != kinds[:, :-1]
    lengths = usable.sum(axis=1)
    count = max(1, min(int(np.median(lengths)), most or len(kinds)))
    lists = Shortlists(len(kinds), count, distinct.geometry.tolerance)
    for block in split(0, len(kinds), _ROWS_AT_ONCE):
        rows = block.start + np.flatnonzero(lengths[block] >= count)
        values = np.full(kinds[rows].shape, np.inf)
        values[usable[rows]] = distinct.pair_values(
            np.repeat(rows, lengths[rows]), kinds[rows][usable[rows]]
        )
        lists.add(rows, values, np.maximum(kinds[rows], 0))
    _search_for(distinct, lists, np.flatnonzero(lengths < count))
    return replace(finish(distinct, lists, np.arange(len(kinds)), count, 1.0, 0.0), recall=None)


def _search_for(space: Space, lists: Shortlists, rows: Ints) -> None:
    """Exact lists for the rows whose given ones are short."""
    bounds = (lists.bounds(),)
    visits = []
    for block in split(0, len(space) if len(rows) else 0, space.tile_rows):
        inside = (rows >= block.start) & (rows < block.stop)
        visits += plans.one_way(space, Block(block), plans.block_of(rows[~inside], bounds))
        if inside.any():
            hosts = plans.with_itself(plans.block_of(block, bounds))
            visits.append(
                hosts._replace(visitors=[hosts.visitors[0].subset(rows[inside] - block.start)])
            )
    lists.search(space, visits)


def _padded(graph: Any) -> Ints:
    lengths = np.diff(graph.indptr)
    indices = np.full((len(lengths), lengths.max(initial=0)), -1)
    indices[np.arange(indices.shape[1]) < lengths[:, None]] = graph.indices
    return indices
