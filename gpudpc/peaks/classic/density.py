"""rho, from the one full sweep, which also notes how near each row comes to each inverted list.

Those lower bounds let delta and the halo search only the few lists that can matter.
"""

from bisect import bisect
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpudpc.backends.arrays import Array, Bools, Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import DensityKernel, Tile
from gpudpc.data.duplicates import Duplicates
from gpudpc.neighbors import Neighbors
from gpudpc.pairs.ivf.bounds import lower_bounds
from gpudpc.pairs.ivf.lists import InvertedLists
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep import tasks
from gpudpc.pairs.sweep.fold import Partial, State
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.weights import repeats, weight_unit

type KernelName = Literal["gaussian", "cutoff"]

_MAX_FLOAT32_RADIUS = 1e30  # beyond it every term is 1 already, and float32 could not hold it


@dataclass(frozen=True, eq=False)
class KernelSums(Reduction):
    """The state is the sums, radii × rows, and the lower bounds, lists × rows.

    The space's rows are in the lists' order.
    """

    name: KernelName
    radii: tuple[float, ...]  # ascending tile values
    edges: tuple[int, ...]  # the lists'
    weights: Array | None
    tolerance: float

    def start(self, backend: Backend) -> State:
        xp, device, rows = backend.xp, backend.device, self.edges[-1]
        return (
            xp.zeros((len(self.radii), rows), dtype=xp.float64, device=device),
            xp.full((len(self.edges) - 1, rows), xp.inf, dtype=xp.float32, device=device),
        )

    def accepts(self, error: Error) -> bool:
        if self.name == "gaussian":
            return error.at(self.radii[0]) <= 0.7 * self.tolerance * self.radii[0]
        # The cutoff counts doubtful rows again, so it needs only that they be few.
        few = error.at(self.radii[0]) <= 1e-4 * self.radii[0]
        return few and (self.weights is None or error.relative <= self.tolerance)

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        kernels, weights = context.backend.kernels, context.weights(self.weights)
        largest = _MAX_FLOAT32_RADIUS if tile.precision.dtype == "float32" else np.inf
        radii, squared = [min(radius, largest) for radius in self.radii], context.geometry.squared
        if len(radii) > 1:
            return kernels.gaussian_sums(tile, radii, squared, symmetric, weights)
        kernel = DensityKernel(self.name, radii[0], squared, context.error.at(radii[0]))
        return kernels.kernel_sums(tile, kernel, symmetric, weights)

    def doubtful(self, context: TileContext, side: Side) -> Array | None:
        return context.backend.xp.isinf(side[0]) if self.name == "cutoff" else None

    def collect(self, context: TileContext, side: Side) -> Partial:
        list_id = bisect(self.edges, context.references.rows.start) - 1
        bounds = lower_bounds(context.backend, side[1], context.error)
        return context.queries.rows, list_id, side[0], bounds

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        (sums, bounds), (rows, list_id, more, least) = state, partial
        sums[:, rows] += more
        bounds[list_id, rows] = backend.xp.minimum(bounds[list_id, rows], least)
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return state[0] + other[0], backend.xp.minimum(state[1], other[1])


def sweep_density(
    space: Space,
    lists: InvertedLists,
    gaps: Floats,
    kernel: KernelSums,
    reduction: Reduction | None = None,
) -> State:
    """The kernel's state after every tile that counts, or that of a reduction which extends it."""
    backend, xp, reduction = space.backend, space.backend.xp, reduction or kernel
    blocks, assigned = lists.blocks(space.tile_rows)
    state = space.fold(reduction, tasks.diagonal(blocks))
    skipped = _negligible(space, lists, gaps, kernel, state[0][0, :])
    wanted = ~skipped[np.ix_(assigned, assigned)]
    sums, bounds, *rest = space.fold(reduction, tasks.triangle(blocks, wanted), state)
    if skipped.any():
        known = lower_bounds(backend, backend.asarray(gaps), Error())
        known = xp.where(backend.asarray(skipped), known, xp.inf)
        for list_id, span in enumerate(lists.spans):
            bounds[:, span] = xp.minimum(bounds[:, span], known[:, list_id : list_id + 1])
    return sums, bounds, *rest


def knn_density(neighbors: Neighbors, duplicates: Duplicates, count: int) -> Floats:
    """For each distinct row, the inverse of the mean distance to its `count` nearest rows."""
    weights = duplicates.weights / weight_unit(duplicates.weights)
    indices, distances = to_host(neighbors.indices), to_host(neighbors.distances)
    # A row's own repeats fill the first places, at distance 0; then each neighbour with its weight.
    filled = np.minimum(np.cumsum(np.c_[repeats(weights), weights[indices]], axis=1), count)
    total, places = np.sum(np.diff(filled, axis=1) * distances, axis=1), filled[:, -1]
    # Rows with nothing but repeats in their list are densest, the heavier first.
    least = distances.min(where=distances > 0, initial=np.inf)
    rho = np.maximum(weights, places + 1) / (least if least < np.inf else 1.0)
    return np.divide(places, total, out=rho, where=total > 0)


def _negligible(
    space: Space, lists: InvertedLists, gaps: Floats, kernel: KernelSums, known: Array
) -> Bools:
    """The pairs of lists that together add under a quarter of the tolerance to any row's rho."""
    apart = gaps > kernel.radii[-1]
    if kernel.name == "cutoff" or not apart.any():
        return apart
    ratio, known = gaps / kernel.radii[-1], to_host(known)
    weights = np.ones(len(space)) if kernel.weights is None else to_host(kernel.weights)
    sizes = np.array([weights[span].sum() for span in lists.spans])
    most = sizes * np.exp(-(ratio if space.geometry.squared else ratio * ratio))
    least_rho = np.array([known[span].min(initial=1e300) for span in lists.spans])
    ascending = np.argsort(most, axis=1)
    totals = np.cumsum(np.take_along_axis(most, ascending, axis=1), axis=1)
    affordable = np.empty(most.shape, bool)
    allowance = kernel.tolerance / 4 * np.maximum(least_rho, 1)
    np.put_along_axis(affordable, ascending, totals <= allowance[:, None], axis=1)
    return apart & affordable & affordable.T
