"""Lower bounds on the distance to a cell, so that far tiles can be skipped.

Projected on the line between two centres, no pair is farther apart than it really is. Unlike a
bounding ball or box, this bound still separates clusters in hundreds of dimensions.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.cells import Cells, centre_points
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import Index
from gpudpc.pairs.space import Space

_ROUNDING = 1e-12  # of a float64 projection, against the lengths that went into it


def cell_gaps(space: Space, cells: Cells) -> Floats:
    """For each two cells, a tile value that none of their pairs is below.

    The space's rows are in the cells' order.
    """
    if cells.centres is None:
        return np.zeros((len(cells), len(cells)))
    reach = _reach(space, cells)
    return _as_values(space, -(reach + reach.T))


def row_floors(space: Space, cells: Cells, visiting: Space, homes: Cells) -> Floats:
    """For each cell and each visiting row, a tile value that none of their pairs is below.

    `visiting` has its rows in the order of `homes`, which are cells around the same centres.
    """
    floors = np.zeros((len(cells), len(visiting)), np.float32)
    if cells.centres is not None:
        reach = _reach(space, cells)
        for block, home, past in _projections(visiting, homes, farthest=False):
            floors[:, block] = as_floors(_as_values(space, -(past + reach[:, home]))).T
    return floors


def as_floors(values: Floats) -> Floats:
    """Lower bounds in float32 that are still lower bounds."""
    floors = np.minimum(values * (1 - 1e-6), 1e38).astype(np.float32)
    floors[floors < 1e-36] = 0
    return floors


def _reach(space: Space, cells: Cells) -> Floats:
    """How far each cell's rows go past the midpoint between its centre and each other one."""
    reach = np.full((len(cells), len(cells)), -1e100)
    for _, home, past in _projections(space, cells, farthest=True):
        np.maximum(reach[home], past, out=reach[home])
    return reach


def _projections(space: Space, cells: Cells, farthest: bool) -> Iterator[tuple[slice, int, Floats]]:
    assert cells.centres is not None
    centres = centre_points(space, cells.centres)
    coordinates = to_host(centres.coordinates(space.backend, slice(0, len(cells))))
    blocks, homes = cells.blocks(space.tile_rows)
    tasks = list(zip(blocks, homes.tolist(), strict=True))
    results = space.map(partial(_past_midpoints, coordinates, farthest), tasks)
    for (block, home), past in zip(tasks, results, strict=True):
        yield block, home, past


def _past_midpoints(
    centres: Floats, farthest: bool, points: Points, backend: Backend, task: tuple[Index, int]
) -> Floats:
    block, home = task
    xp = backend.xp
    lines = centres - centres[home]
    lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
    lines /= np.where(lengths > 0, lengths, 1)[:, None]
    offsets = points.coordinates(backend, block)
    offsets -= backend.asarray(centres[home])
    along = backend.asarray(lines) @ offsets.T
    size = max(float(xp.max(offsets)), -float(xp.min(offsets))) * points.width
    past = to_host(xp.max(along, axis=1) if farthest else along).T
    return past - lengths / 2 + _ROUNDING * (size + lengths)


def _as_values(space: Space, gaps: Floats) -> Floats:
    # A Manhattan distance is never below the Euclidean one.
    gaps = np.maximum(gaps, 0)
    assert isinstance(space.geometry, Points)
    return gaps * gaps if space.geometry.sums_squares else gaps
