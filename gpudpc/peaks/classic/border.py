"""Each cluster's border density, from only those pairs that could raise it."""

from dataclasses import dataclass
from typing import NamedTuple

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.bits import bits_at
from gpudpc.backends.generic import Side
from gpudpc.backends.indexing import inverse, put, take
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.ivf.ranked import RankedLists, list_numbers
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep.fold import Partial, State
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.decision import DecisionGraph

# Each cluster's densest rows go first: the borders that they find rule out most of the others.
_ROUND_SHARES = ((0, 1 / 512), (1 / 512, 1 / 16), (1 / 16, 1))


class BorderDensities(NamedTuple):
    density: Floats  # the largest mean density over pairs within dc that cross the edge, or 0
    across: Ints  # the cluster on that pair's other side, or -1


def border_densities(
    space: Space, graph: DecisionGraph, rho: Floats, labels: Ints
) -> BorderDensities:
    backend, xp, count = space.backend, space.backend.xp, int(labels.max()) + 1
    border = xp.zeros(count, dtype=xp.float64, device=backend.device)
    across = xp.full(count, -1, device=backend.device)
    if count == 1:
        return BorderDensities(to_host(border), to_host(across))
    space, lists_within_dc = space.select(graph.list_order), backend.asarray(graph.lists_within_dc)
    list_order = backend.asarray(graph.list_order)
    rho, labels = (xp.take(backend.asarray(part), list_order) for part in (rho, labels))
    order = xp.argsort(-rho, stable=False)
    descending, rank = xp.take(rho, order), inverse(order)
    # Most of a list has one label, and queries with that label need only see the rest.
    lists = list_numbers(backend, graph.list_edges)
    usual = _median_labels(backend, lists, graph.list_edges, labels, count)
    unusual = xp.astype(labels != xp.take(usual, lists), lists.dtype)
    ranked = RankedLists.of(backend, lists + unusual * usual.shape[0], rank)
    reduction = _DensestForeign(labels, space.geometry.value(graph.dc), space.geometry.tolerance)
    denser = _share_denser(xp, rank, labels, count)
    for first, last in _ROUND_SHARES:
        # How dense a row's partner must be to raise the border of the row's own cluster.
        needed = 2 * xp.take(border, labels) - rho
        (rows,) = xp.nonzero((denser >= first) & (denser < last) & (needed < descending[0]))
        rows = xp.take(rows, xp.argsort(-xp.take(needed, rows), stable=False))
        limits = xp.searchsorted(-descending, -xp.take(needed, rows))
        near = bits_at(lists_within_dc, rows)
        wanted = xp.concat([near & (usual[:, None] != xp.take(labels, rows)[None, :]), near])
        (found,) = space.fold(reduction, ranked.tasks(space, wanted, rows, limits))
        (rows,) = xp.nonzero(found < len(space))
        partners = xp.take(order, xp.take(found, rows))
        means = (xp.take(rho, rows) + xp.take(rho, partners)) / 2
        sides = xp.take(labels, rows), xp.take(labels, partners)
        border, across = _raised(backend, border, across, means, *sides)
    return BorderDensities(to_host(border), to_host(across))


def _median_labels(backend: Backend, lists: Array, edges: Ints, labels: Array, count: int) -> Array:
    """For each list, the label of most of its rows, if there is one."""
    xp, middles = backend.xp, (edges[:-1] + edges[1:] - 1).clip(0) // 2
    return take(xp.sort(lists * count + labels, stable=False), middles) % count


def _share_denser(xp: Array, rank: Array, labels: Array, count: int) -> Array:
    """For each row, the share of its cluster that is denser."""
    places = inverse(xp.argsort(labels * rank.shape[0] + rank, stable=False))
    sizes = scatter.sums(labels, xp.ones_like(labels), count)
    denser = places - xp.take(xp.cumulative_sum(sizes) - sizes, labels)
    return xp.astype(denser, xp.float64) / xp.astype(xp.take(sizes, labels), xp.float64)


def _raised(
    backend: Backend, border: Array, across: Array, means: Array, first: Array, second: Array
) -> tuple[Array, Array]:
    """The borders, with these pairs of clusters taken in."""
    xp, count = backend.xp, border.shape[0]
    inside = xp.concat([first, second, xp.arange(count, device=backend.device)])
    outside, means = xp.concat([second, first, across]), xp.concat([means, means, border])
    order = xp.argsort(-means, stable=True)
    highest = xp.take(order, scatter.minima(inside, inverse(order), count))
    return xp.take(means, highest), xp.take(outside, highest)


@dataclass(frozen=True, eq=False)
class _DensestForeign(Reduction):
    """The state is the rank of each row's densest partner so far, or the number of rows."""

    labels: Array
    radius: float
    tolerance: float

    def start(self, backend: Backend) -> State:
        return (backend.xp.full_like(self.labels, self.labels.shape[0]),)

    def accepts(self, error: Error) -> bool:
        return error.at(self.radius) <= self.tolerance * self.radius

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        # dc is itself a distance between two rows, and rounding must not drop that pair.
        radius = min(self.radius * (1 + 1e-14) + context.error.at(self.radius), 1e300)
        radius = min(radius, 1e30) if tile.precision.dtype == "float32" else radius
        labels = (take(self.labels, block.rows) for block in (context.queries, context.references))
        return [context.backend.kernels.first_foreign(tile, radius, *labels)]

    def collect(self, context: TileContext, side: Side) -> Partial:
        xp, ranks = context.backend.xp, context.backend.asarray(context.references.data[0])
        none = xp.full_like(ranks[:1], self.labels.shape[0])
        return context.queries.rows, take(xp.concat([ranks, none]), side[0])

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        rows, ranks = partial
        put(state[0], rows, backend.xp.minimum(take(state[0], rows), ranks))
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return (backend.xp.minimum(state[0], other[0]),)
