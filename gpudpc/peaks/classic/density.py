"""rho, from the one full sweep, which also notes how near each row comes to each cell.

Those notes let delta and the halo visit only the few cells that can matter.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gpudpc.backends.arrays import Bools, Floats
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import DensityKernel, Tile
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.intake import Copies
from gpudpc.pairs.neighbors import Neighbors
from gpudpc.pairs.separation import as_floors
from gpudpc.pairs.space import Space
from gpudpc.pairs.sweep import Arrays, Meeting, Reduction, Visit, sweep

KernelName = Literal["gaussian", "cutoff"]


class Survey(NamedTuple):
    """Both in the cells' order."""

    sums: Floats
    floors: Floats  # cells × rows: a tile value that none of those pairs is below


def survey(space: Space, cells: Cells, gaps: Floats, kernel: KernelName, dc: float) -> Survey:
    geometry = space.geometry
    reduction = _KernelSums(kernel, geometry.value(dc), geometry.squared, geometry.tolerance)
    sums = np.zeros(len(space))
    floors = np.full((len(cells), len(space)), np.inf, np.float32)

    def add(visits: list[Visit]) -> None:
        for rows, among, part, least in sweep(space, reduction, visits, (sums, floors)):
            sums[rows] += part
            known = floors[cells.cell_at(among), rows]
            np.minimum(known, least, out=known)

    blocks, homes = cells.blocks(space.tile_rows)
    add(plans.diagonal(blocks))
    skipped = _negligible(cells, gaps, reduction, sums)
    add(plans.triangle(blocks, ~skipped[np.ix_(homes, homes)]))
    for cell, span in enumerate(cells.spans):
        floors[skipped[cell], span] = as_floors(gaps[cell, skipped[cell]])[:, None]
    return Survey(sums, floors)


def knn_density(neighbors: Neighbors, copies: Copies, count: int) -> Floats:
    """For each distinct row, the inverse of the mean distance to its `count` nearest rows."""
    counts = copies.counts
    count = min(count, len(copies.kind) - 1)
    # A row's own copies fill the first places, at distance 0; then each neighbour with its copies.
    filled = np.cumsum(np.c_[counts - 1, counts[neighbors.indices]], axis=1)
    places = np.diff(np.minimum(filled, count), axis=1)
    mean = np.sum(places * neighbors.distances, axis=1) / count
    # Rows with nothing but copies in their list are densest, the larger pile first.
    positive = neighbors.distances[neighbors.distances > 0]
    least = positive.min() if len(positive) else 1.0
    return 1 / np.where(mean > 0, mean, least / np.maximum(counts, count + 1))


def _negligible(cells: Cells, gaps: Floats, kernel: "_KernelSums", known: Floats) -> Bools:
    """The pairs of cells that together add under a quarter of the tolerance to any row's rho."""
    apart = gaps > kernel.radius
    if kernel.name == "cutoff":
        return apart
    ratio = gaps / kernel.radius
    most = cells.sizes * np.exp(-(ratio if kernel.squared else ratio * ratio))
    least_rho = np.array([known[span].min(initial=1e300) for span in cells.spans])
    ascending = np.argsort(most, axis=1)
    totals = np.cumsum(np.take_along_axis(most, ascending, axis=1), axis=1)
    affordable = np.empty(most.shape, bool)
    allowance = kernel.tolerance / 4 * np.maximum(least_rho, 1)
    np.put_along_axis(affordable, ascending, totals <= allowance[:, None], axis=1)
    return apart & affordable & affordable.T


@dataclass(frozen=True)
class _KernelSums(Reduction):
    name: KernelName
    radius: float
    squared: bool
    tolerance: float

    def accepts(self, error: Error) -> bool:
        # The cutoff counts doubtful rows again, so it needs only that they be few.
        allowed = self.tolerance * 0.7 if self.name == "gaussian" else 1e-4
        return error.at(self.radius) <= allowed * self.radius

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        # Beyond this radius every weight is 1 already, and float32 could not hold it.
        radius = min(self.radius, 1e30) if tile.precision.dtype == "float32" else self.radius
        kernel = DensityKernel(self.name, radius, self.squared, meeting.error.at(radius))
        return meeting.backend.kernels.kernel_sums(tile, kernel, mutual)

    def doubtful(self, meeting: Meeting, result: Arrays) -> Bools | None:
        return np.isinf(result[0]) if self.name == "cutoff" else None

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[object, ...]:
        sums, least = result
        assert isinstance(meeting.columns.rows, slice)
        floors = as_floors(least * (1 - meeting.error.relative) - meeting.error.absolute)
        return meeting.rows.rows, meeting.columns.rows.start, sums, floors
