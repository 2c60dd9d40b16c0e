"""Lower bounds on the distance to a list, so that far tiles can be skipped.

Projected on the line between two centroids, no pair is farther apart than it really is. Unlike a
bounding ball or box, this bound still separates clusters in hundreds of dimensions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.ivf.lists import InvertedLists, centroid_points
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.fold import Fold, Partial, State
from gpudpc.pairs.sweep.space import Space

MAX_BOUND = 1e38  # bounds are float32, and infinity means that there is no pair
_ROUNDING = 1e-12  # of a float64 projection, against the lengths that went into it
_NO_ROWS = -1e100


def list_gaps(space: Space, lists: InvertedLists) -> Floats:
    """For each two lists, a tile value that none of their pairs is below.

    The space's rows are in the lists' order.
    """
    if lists.centroids is None:
        return np.zeros((len(lists), len(lists)))
    (extent,) = space.fold(_Extents(_centroids(space, lists)), _blocks(space, lists))
    return to_host(_as_values(space.backend, space.geometry, -(extent + extent.T)))


def row_bounds(
    space: Space, lists: InvertedLists, queries: Space, assigned: InvertedLists
) -> Array:
    """For each list and each query, a tile value that none of their pairs is below.

    The queries are in the order of `assigned`, which are lists around the same centroids.
    """
    backend = space.backend
    if lists.centroids is None:
        shape = len(lists), len(queries)
        return backend.xp.zeros(shape, dtype=backend.xp.float32, device=backend.device)
    centroids = _centroids(space, lists)
    (extent,) = space.fold(_Extents(centroids), _blocks(space, lists))
    return queries.fold(_RowBounds(centroids, extent, len(queries)), _blocks(queries, assigned))[0]


def lower_bounds(backend: Backend, values: Array, error: Error) -> Array:
    """Float32 numbers that are below these values, whatever their error and rounding."""
    xp = backend.xp
    bounds = values * (1 - 1e-6 - error.relative) - (error.absolute * (1 + 1e-6) + 1e-36)
    if bounds.dtype == xp.float32:
        return bounds
    return xp.astype(xp.where(bounds < MAX_BOUND, bounds, MAX_BOUND), xp.float32)


@dataclass(frozen=True, eq=False)
class _Extents(Fold):
    """How far each list's rows go past the midpoint between its centroid and each other one."""

    centroids: Array
    resumable = False

    def start(self, backend: Backend) -> State:
        xp, shape = backend.xp, (self.centroids.shape[0],) * 2
        return (xp.full(shape, _NO_ROWS, dtype=xp.float64, device=backend.device),)

    def compute(self, geometry: Any, backend: Backend, batch: Sequence[Any]) -> list[Partial]:
        results: list[Partial] = []
        for rows, list_id in batch:
            along, half = _project(geometry, backend, self.centroids, rows, list_id)
            results.append((list_id, backend.xp.max(along, axis=1) - half))
        return results

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        list_id, past = partial
        state[0][list_id, :] = backend.xp.maximum(state[0][list_id, :], past)
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return (backend.xp.maximum(state[0], other[0]),)


@dataclass(frozen=True, eq=False)
class _RowBounds(Fold):
    centroids: Array
    extent: Array
    count: int
    resumable = False

    def start(self, backend: Backend) -> State:
        xp, shape = backend.xp, (self.centroids.shape[0], self.count)
        return (xp.full(shape, xp.inf, dtype=xp.float32, device=backend.device),)

    def compute(self, geometry: Any, backend: Backend, batch: Sequence[Any]) -> list[Partial]:
        results: list[Partial] = []
        for rows, list_id in batch:
            along, half = _project(geometry, backend, self.centroids, rows, list_id)
            values = _as_values(
                backend, geometry, (half - self.extent[:, list_id])[:, None] - along
            )
            results.append((rows, lower_bounds(backend, values, Error())))
        return results

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        state[0][:, partial[0]] = partial[1]
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return (backend.xp.minimum(state[0], other[0]),)


def _centroids(space: Space, lists: InvertedLists) -> Array:
    assert lists.centroids is not None
    return centroid_points(space, lists.centroids).coordinates(space.backend, slice(0, len(lists)))


def _blocks(space: Space, lists: InvertedLists) -> list[tuple[slice, int]]:
    blocks, numbers = lists.blocks(space.tile_rows)
    return list(zip(blocks, numbers.tolist(), strict=True))


def _project(
    points: Points, backend: Backend, centroids: Array, rows: slice, list_id: int
) -> tuple[Array, Array]:
    """The rows along the line from their centroid to each other one, and where its midpoint is.

    The midpoint is moved toward the rows by as much as rounding could move them.
    """
    xp = backend.xp
    lines = centroids - centroids[list_id, :]
    lengths = xp.sqrt(xp.sum(lines * lines, axis=1))
    lines /= xp.where(lengths > 0, lengths, 1.0)[:, None]
    offsets = points.coordinates(backend, rows)
    offsets -= centroids[list_id, :]
    size = xp.maximum(xp.max(offsets), -xp.min(offsets)) * points.width
    return backend.library.matmul(lines, offsets.T), lengths / 2 - _ROUNDING * (size + lengths)


def _as_values(backend: Backend, points: Any, gaps: Array) -> Array:
    # A Manhattan distance is never below the Euclidean one.
    gaps = backend.xp.where(gaps > 0, gaps, 0.0)
    return gaps * gaps if points.sums_squares else gaps
