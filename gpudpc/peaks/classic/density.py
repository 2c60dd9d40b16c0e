"""rho, from the one full sweep, which also notes how near each row comes to each cell.

Those notes let delta and the halo visit only the few cells that can matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gpudpc.backends.arrays import Bools, Floats
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import DensityKernel, Precision, Tile
from gpudpc.data.duplicates import Duplicates
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.neighbors import Neighbors
from gpudpc.pairs.separation import as_floors
from gpudpc.pairs.space import Space
from gpudpc.pairs.sweep import Arrays, Meeting, Reduction, Visit, sweep

KernelName = Literal["gaussian", "cutoff"]


class Survey:
    """The kernel's sums at each of some ascending radii, which are tile values.

    The space's rows, and so the results, are in the cells' order.
    """

    def __init__(
        self, space: Space, cells: Cells, gaps: Floats, kernel: KernelName, radii: Floats
    ) -> None:
        self._space, self._cells, self._gaps, self._kernel = space, cells, gaps, kernel
        self.radii = radii
        self.sums = np.zeros((len(radii), len(space)))
        # Cells × rows: a tile value that none of those pairs is below.
        self.floors = np.full((len(cells), len(space)), np.inf, np.float32)

    def run(self, rider: Reduction | None = None) -> Iterator[Any]:
        """Fill the sums and floors, and yield what `rider` makes of the same tiles."""
        space, cells, gaps, geometry = self._space, self._cells, self._gaps, self._space.geometry
        radii = tuple(self.radii.tolist())
        reduction = _KernelSums(self._kernel, radii, geometry.squared, geometry.tolerance, rider)
        blocks, homes = cells.blocks(space.tile_rows)
        yield from self._add(reduction, plans.diagonal(blocks))
        skipped = _negligible(cells, gaps, reduction, self.sums[0])
        yield from self._add(reduction, plans.triangle(blocks, ~skipped[np.ix_(homes, homes)]))
        for cell, span in enumerate(cells.spans):
            self.floors[skipped[cell], span] = as_floors(gaps[cell, skipped[cell]])[:, None]

    def _add(self, reduction: "_KernelSums", visits: list[Visit]) -> Iterator[Any]:
        # A checkpoint could not give a rider its results again.
        into = () if reduction.rider else (self.sums, self.floors)
        for rows, among, sums, least, ridden in sweep(self._space, reduction, visits, into):
            self.sums[:, rows] += sums
            known = self.floors[self._cells.cell_at(among), rows]
            np.minimum(known, least, out=known)
            yield from ridden


def survey(
    space: Space, cells: Cells, gaps: Floats, kernel: KernelName, radius: float
) -> tuple[Floats, Floats]:
    """The sums and floors at one radius."""
    found = Survey(space, cells, gaps, kernel, np.array([radius]))
    list(found.run())
    return found.sums[0], found.floors


def knn_density(neighbors: Neighbors, copies: Duplicates, count: int) -> Floats:
    """For each distinct row, the inverse of the mean distance to its `count` nearest rows."""
    counts = copies.counts
    count = min(count, len(copies.inverse) - 1)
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
    apart = gaps > kernel.radii[-1]
    if kernel.name == "cutoff":
        return apart
    ratio = gaps / kernel.radii[-1]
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
    radii: tuple[float, ...]
    squared: bool
    tolerance: float
    rider: Reduction | None

    def accepts(self, error: Error) -> bool:
        # The cutoff counts doubtful rows again, so it needs only that they be few.
        allowed = self.tolerance * 0.7 if self.name == "gaussian" else 1e-4
        fine = error.at(self.radii[0]) <= allowed * self.radii[0]
        return fine and (self.rider is None or self.rider.accepts(error))

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        kernels = meeting.backend.kernels
        if self.rider is None:
            return kernels.kernel_sums(tile, self._kernel(self.radii[0], meeting, tile), mutual)
        tile = Tile(Precision("stored", tile.precision.dtype), kernels.values(tile), None, tile.own)
        each = [
            kernels.kernel_sums(tile, self._kernel(r, meeting, tile), mutual) for r in self.radii
        ]
        stack = meeting.backend.xp.stack
        sides: list[Side] = [
            (stack([sums for sums, _ in side]), side[0][1]) for side in zip(*each, strict=True)
        ]
        sides[0] += self.rider.reduce(meeting, tile, False)[0]
        return sides

    def doubtful(self, meeting: Meeting, result: Arrays) -> Bools | None:
        return np.isinf(result[0]) if self.name == "cutoff" else None

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[object, ...]:
        sums, least, *rest = result
        assert isinstance(meeting.columns.rows, slice)
        floors = as_floors(least * (1 - meeting.error.relative) - meeting.error.absolute)
        ridden = [self.rider.finish(meeting, tuple(rest))] if self.rider and rest else []
        return meeting.rows.rows, meeting.columns.rows.start, sums, floors, ridden

    def _kernel(self, radius: float, meeting: Meeting, tile: Tile) -> DensityKernel:
        # Beyond this radius every weight is 1 already, and float32 could not hold it.
        radius = min(radius, 1e30) if tile.precision.dtype == "float32" else radius
        return DensityKernel(self.name, radius, self.squared, meeting.error.at(radius))
