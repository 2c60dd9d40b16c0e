"""The user's graph as neighbour lists. It decides who a row's neighbours are, and their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.data.duplicates import Duplicates
from gpudpc.errors import InputError
from gpudpc.neighbors.exact import exact_lists
from gpudpc.neighbors.index import Index
from gpudpc.neighbors.reading import GivenGraph
from gpudpc.neighbors.results import Neighbors
from gpudpc.pairs.sweep.space import Space


def given_neighbors(
    distinct: Space | None, graph: GivenGraph, duplicates: Duplicates | None, most: int | None
) -> Neighbors:
    """Lists among the distinct rows, as long as the typical given one, or `most`, on the host.

    A short list repeats its last neighbour. Without rows, pass neither a space nor duplicates.
    """
    indices, distances = graph
    if duplicates is not None and len(duplicates.distinct) < len(indices):
        indices = indices[duplicates.distinct]
        indices = np.where(indices < 0, -1, duplicates.inverse[indices]).astype(np.int32)
        distances = None if distances is None else distances[duplicates.distinct]
    if distinct is None and distances is None:
        raise InputError("a graph with no rows needs distances, which differ and are not negative")
    places, lengths = _usable_places(indices, most or len(indices))
    indices, alone = np.take_along_axis(indices, places, axis=1), np.flatnonzero(lengths == 0)
    if distances is not None:
        distances = np.take_along_axis(distances, places, axis=1)
    if distinct is None:
        assert distances is not None
        _list_back(indices, distances, alone)
        return Neighbors(indices, distances, None)
    if len(alone):
        indices[alone] = to_host(exact_lists(distinct, alone, indices.shape[1]))
    if distances is None or len(alone) == len(indices):
        distances = measured(distinct, indices)
    elif len(alone):  # the graph's distances need not be in the rows' units
        distances[alone] = np.median(distances[lengths > 0], axis=0)
    return Neighbors(indices, distances, None, Index.flat(len(indices)))


def _usable_places(indices: NDArray[Any], most: int) -> tuple[Ints, Ints]:
    """Where each list first names each other row, padded with its last such place; and how many."""
    order = np.argsort(indices, axis=1, kind="stable")
    ascending = np.take_along_axis(indices, order, axis=1)
    usable = np.empty(indices.shape, bool)
    np.put_along_axis(usable, order, np.diff(ascending, axis=1, prepend=-1) > 0, axis=1)
    usable &= indices != np.arange(len(indices))[:, None]
    lengths = usable.sum(axis=1)
    count = min(most, int(np.median(lengths[lengths > 0])) if lengths.any() else 1)
    turns = np.minimum(np.arange(count), np.maximum(lengths, 1)[:, None] - 1)
    return np.take_along_axis(np.argsort(~usable, axis=1, kind="stable"), turns, axis=1), lengths


def measured(space: Space, indices: NDArray[Any]) -> Floats:
    """The distances to these rows, sorted apart from them, so that the graph's order stands."""
    rows = np.repeat(np.arange(len(indices)), indices.shape[1])
    values = np.sort(space.pair_values(rows, indices.ravel()).reshape(indices.shape), axis=1)
    return space.geometry.distance(values)


def _list_back(indices: NDArray[Any], distances: Floats, alone: Ints) -> None:
    """Give each row that lists no other the nearest row that lists it."""
    listing = np.isin(indices, alone)
    listing[alone] = False
    rows, places = np.nonzero(listing)
    order = np.argsort(distances[rows, places], kind="stable")
    rows, places = rows[order], places[order]
    listed, first = np.unique(indices[rows, places], return_index=True)
    if len(listed) < len(alone):
        raise InputError(f"row {np.setdiff1d(alone, listed)[0]} has no neighbour in the graph")
    indices[listed], distances[listed] = rows[first, None], distances[rows, places][first, None]
