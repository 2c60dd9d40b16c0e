"""Lower bounds on the distance to a cell, so that far tiles can be skipped.

Projected on the line between two centres, no pair is farther apart than it really is. Unlike a
bounding ball or box, this bound still separates clusters in hundreds of dimensions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.cells import Cells, centre_points
from gpudpc.pairs.fold import Fold, Partial, State
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.points import Points
from gpudpc.pairs.space import Space

MAX_BOUND = 1e38  # bounds are float32, and infinity means that there is no pair
_ROUNDING = 1e-12  # of a float64 projection, against the lengths that went into it
_NO_ROWS = -1e100


def cell_gaps(space: Space, cells: Cells) -> Floats:
    """For each two cells, a tile value that none of their pairs is below.

    The space's rows are in the cells' order.
    """
    if cells.centres is None:
        return np.zeros((len(cells), len(cells)))
    (extent,) = space.fold(_Extents(_centres(space, cells)), _blocks(space, cells))
    return to_host(_as_values(space.backend, space.geometry, -(extent + extent.T)))


def row_bounds(space: Space, cells: Cells, queries: Space, assigned: Cells) -> Array:
    """For each cell and each query, a tile value that none of their pairs is below.

    The queries are in the order of `assigned`, which are cells around the same centres.
    """
    backend = space.backend
    if cells.centres is None:
        shape = len(cells), len(queries)
        return backend.xp.zeros(shape, dtype=backend.xp.float32, device=backend.device)
    centres = _centres(space, cells)
    (extent,) = space.fold(_Extents(centres), _blocks(space, cells))
    return queries.fold(_RowBounds(centres, extent, len(queries)), _blocks(queries, assigned))[0]


def lower_bounds(backend: Backend, values: Array, error: Error) -> Array:
    """Float32 numbers that are below these values, whatever their error and rounding."""
    xp = backend.xp
    bounds = values * (1 - 1e-6 - error.relative) - (error.absolute * (1 + 1e-6) + 1e-36)
    if bounds.dtype == xp.float32:
        return bounds
    return xp.astype(xp.where(bounds < MAX_BOUND, bounds, MAX_BOUND), xp.float32)


@dataclass(frozen=True, eq=False)
class _Extents(Fold):
    """How far each cell's rows go past the midpoint between its centre and each other one."""

    centres: Array
    resumable = False

    def start(self, backend: Backend) -> State:
        xp, shape = backend.xp, (self.centres.shape[0],) * 2
        return (xp.full(shape, _NO_ROWS, dtype=xp.float64, device=backend.device),)

    def compute(self, geometry: Any, backend: Backend, batch: Sequence[Any]) -> list[Partial]:
        projected = ((c, *_project(geometry, backend, self.centres, rows, c)) for rows, c in batch)
        return [(cell, backend.xp.max(along, axis=1) - half) for cell, along, half in projected]

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        cell, past = partial
        state[0][cell, :] = backend.xp.maximum(state[0][cell, :], past)
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return (backend.xp.maximum(state[0], other[0]),)


@dataclass(frozen=True, eq=False)
class _RowBounds(Fold):
    centres: Array
    extent: Array
    count: int
    resumable = False

    def start(self, backend: Backend) -> State:
        xp, shape = backend.xp, (self.centres.shape[0], self.count)
        return (xp.full(shape, xp.inf, dtype=xp.float32, device=backend.device),)

    def compute(self, geometry: Any, backend: Backend, batch: Sequence[Any]) -> list[Partial]:
        results: list[Partial] = []
        for rows, cell in batch:
            along, half = _project(geometry, backend, self.centres, rows, cell)
            values = _as_values(backend, geometry, (half - self.extent[:, cell])[:, None] - along)
            results.append((rows, lower_bounds(backend, values, Error())))
        return results

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        state[0][:, partial[0]] = partial[1]
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return (backend.xp.minimum(state[0], other[0]),)


def _centres(space: Space, cells: Cells) -> Array:
    assert cells.centres is not None
    return centre_points(space, cells.centres).coordinates(space.backend, slice(0, len(cells)))


def _blocks(space: Space, cells: Cells) -> list[tuple[slice, int]]:
    blocks, numbers = cells.blocks(space.tile_rows)
    return list(zip(blocks, numbers.tolist(), strict=True))


def _project(
    points: Points, backend: Backend, centres: Array, rows: slice, cell: int
) -> tuple[Array, Array]:
    """The rows along the line from their centre to each other one, and where its midpoint is.

    The midpoint is moved toward the rows by as much as rounding could move them.
    """
    xp = backend.xp
    lines = centres - centres[cell, :]
    lengths = xp.sqrt(xp.sum(lines * lines, axis=1))
    lines /= xp.where(lengths > 0, lengths, 1.0)[:, None]
    offsets = points.coordinates(backend, rows)
    offsets -= centres[cell, :]
    size = xp.maximum(xp.max(offsets), -xp.min(offsets)) * points.width
    return backend.library.matmul(lines, offsets.T), lengths / 2 - _ROUNDING * (size + lengths)


def _as_values(backend: Backend, points: Any, gaps: Array) -> Array:
    # A Manhattan distance is never below the Euclidean one.
    gaps = backend.xp.where(gaps > 0, gaps, 0.0)
    return gaps * gaps if points.sums_squares else gaps
