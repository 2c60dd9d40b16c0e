"""Finished neighbour lists, from top-k buffers."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import put, take
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import Scale, rows_of, values_of
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.sweep.space import Space, split

if TYPE_CHECKING:
    from gpudpc.neighbors.index import Index

# Float32 holds a distance in this range, and its square.
_NARROW = 1e-18, 1e18


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The two arrays are rows × neighbours, nearest first, and may lie on the backend's device."""

    indices: Array  # int32; a row is not its own neighbour
    distances: Array  # the metric's; float32, unless that is too coarse or too narrow
    recall: float | None = 1.0  # measured on a sample; None for lists that the user gave
    index: "Index | None" = None

    def on_host(self) -> "Neighbors":
        return replace(self, indices=to_host(self.indices), distances=to_host(self.distances))


def finish(
    space: Space, buffers: Array, count: int, tie: float = 0.0, spare: int = 0
) -> tuple[Array, Array]:
    """The indices and distances in the first `count` keys of each query's buffer.

    Neighbours within a share `tie` of one another are put in order by direct differences and then
    by row, so that rounding does not rank them. With `tie` infinite, all are. The next `spare`
    keys take part in that.
    """
    backend, xp, size = space.backend, space.backend.xp, buffers.shape[0]
    kernels, scale = search_kernels(backend.kernels), scale_of(space.geometry)
    ends = scale.distances(values_of(buffers[:, : count : max(1, count - 1)]))
    fits = (ends == 0) | ((ends > _NARROW[0]) & (ends < _NARROW[1]))
    dtype = xp.float32 if tie < math.inf and bool(xp.all(fits)) else xp.float64
    indices = xp.empty((size, count), dtype=xp.int32, device=backend.device)
    distances = xp.empty((size, count), dtype=dtype, device=backend.device)
    blocks = split(0, size, 1 + space.tile_rows**2 // count)

    def unpack(_: Backend, block: slice) -> None:
        kernels.unpack(buffers[block, :], scale, indices[block, :], distances[block, :])

    if tie:
        for block in blocks:
            keys = buffers[block, : count + spare]
            rows, values = rows_of(keys), values_of(keys)
            _order_ties(space, block.start, rows, values, tie)
            indices[block, :] = rows[:, :count]
            distances[block, :] = xp.astype(scale.distances(values[:, :count]), dtype)
    elif len(blocks) == 1:
        unpack(backend, blocks[0])
    else:
        list(space.threads.map(unpack, blocks))
    if getattr(space.geometry, "metric", "") == "hamming":
        distances = xp.round(distances)
    return indices, distances


def scale_of(geometry: Geometry) -> Scale:
    return Scale(geometry.squared, float(geometry.distance(1.0)), geometry.zero)


def _order_ties(space: Space, first: int, rows: Array, values: Array, tie: float) -> None:
    """Overwrites a block's rows and values. Its first query is number `first`."""
    xp, width = space.backend.xp, values.shape[1]
    unsure = values < math.inf
    if tie < math.inf:
        close = values[:, :-1] >= (1 - tie) * values[:, 1:]
        never = xp.zeros_like(unsure[:, :1])
        unsure &= xp.concat([never, close], axis=1) | xp.concat([close, never], axis=1)
    lists = xp.nonzero(xp.any(unsure, axis=1))[0]
    if not lists.shape[0]:
        return
    places = xp.nonzero(xp.reshape(take(unsure, lists), (-1,)))[0]
    found, exact = take(rows, lists), xp.reshape(take(values, lists), (-1,))
    queries, others = take(lists, places // width) + first, take(xp.reshape(found, (-1,)), places)
    tasks = [(queries[part], others[part]) for part in space.row_blocks(places.shape[0])]
    put(exact, places, xp.concat([*map(space.backend.asarray, space.map(_pair_values, tasks))]))
    exact = xp.reshape(exact, found.shape)
    for by_value in (False, True):
        order = xp.argsort(exact if by_value else found, axis=1, stable=True)
        found, exact = (xp.take_along_axis(part, order, axis=1) for part in (found, exact))
    put(rows, lists, found)
    put(values, lists, exact)


def _pair_values(geometry: Geometry, backend: Backend, pairs: tuple[Array, Array]) -> Array:
    return geometry.pair_values(backend, *pairs)
