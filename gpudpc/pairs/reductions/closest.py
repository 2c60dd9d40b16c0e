"""The one closest row, exactly: sort each list, then take a masked minimum over it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.indexing import inverse, put, take
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.ivf.bounds import MAX_BOUND, row_bounds
from gpudpc.pairs.ivf.lists import InvertedLists, assign_lists, build_lists, list_count
from gpudpc.pairs.ivf.ranked import RankedLists, list_numbers
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.metrics.points import RowGeometry
from gpudpc.pairs.sweep.fold import Partial, State
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.space import Space

# How many more lists a row tries in each round. Most rows are done after the first.
_ROUND_WIDTHS = (1, 3, 12, None)
# With fewer queries, making lists takes longer than trying every row.
_MIN_QUERIES_FOR_LISTS = 1000


def closest(space: Space, lists: InvertedLists, bounds: Array, rank: Array, limits: Array) -> State:
    """For each query, the value and rank of the closest row ranked below its limit.

    Ties go to the lower rank, and the value is infinite where there is no such row. The space's
    rows are in the lists' order, and `rank` is a permutation. `bounds`, lists × queries, are lower
    bounds on each list's values. All arrays are on the device.
    """
    backend, xp = space.backend, space.backend.xp
    ranked = RankedLists.of(backend, list_numbers(backend, lists.edges), rank)
    active = xp.argsort(limits, stable=False)
    eligible = ranked.first_ranks(len(lists))[:, None] < xp.take(limits, active)[None, :]
    bounds = xp.where(eligible, xp.take(bounds, active, axis=1), math.inf)
    best, found = _nothing_found(xp, limits)
    for width in _ROUND_WIDTHS:
        wanted = bounds <= _ceiling(xp, xp.take(best, active), bounds, width)[None, :]
        tasks = ranked.tasks(space, wanted, active, xp.take(limits, active))
        reduction = _Closest(limits, xp.asarray(best, copy=True))
        best, found = space.fold(reduction, tasks, (best, found))
        ceiling = _ceiling(xp, xp.take(best, active), bounds, None)
        (unsettled,) = xp.nonzero(xp.any((bounds <= ceiling[None, :]) & ~wanted, axis=0))
        if not unsettled.shape[0]:
            break
        active, tried = xp.take(active, unsettled), xp.take(wanted, unsettled, axis=1)
        bounds = xp.where(tried, math.inf, xp.take(bounds, unsettled, axis=1))
    return best, found


def closest_to_queries(space: Space, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each query's closest row in a space of points, and its distance. Ties go to the lower row."""
    points, backend = space.geometry, space.backend
    assert isinstance(points, RowGeometry)
    queries = points.query_rows
    if len(queries) < _MIN_QUERIES_FOR_LISTS:
        lists = InvertedLists.runs(len(space), 1)
    else:
        lists = build_lists(space, list_count(space, len(queries)), rng)
    assigned, references = InvertedLists.runs(len(queries), 1), points.rows
    if lists.centroids is not None:
        assigned = InvertedLists.around(
            lists.centroids, assign_lists(space, lists.centroids, queries)
        )
        queries, references = queries.select(assigned.order), references.select(lists.order)
    bounds = row_bounds(
        space.of(replace(points, rows=references, queries=None)),
        lists,
        space.of(replace(points, rows=queries, queries=None)),
        assigned,
    )
    together = space.of(replace(points, rows=references, queries=queries))
    limits = backend.xp.full(len(queries), len(space), device=backend.device)
    found = closest(together, lists, bounds, backend.asarray(lists.order), limits)
    places = inverse(backend.asarray(assigned.order))
    values, rows = (to_host(take(part, places)) for part in found)
    return rows, points.distance(values)


def _nothing_found(xp: Array, limits: Array) -> State:
    return xp.full_like(limits, math.inf, dtype=xp.float64), xp.zeros_like(limits)


def _ceiling(xp: Array, best: Array, bounds: Array, width: int | None) -> Array:
    """The highest bound that each query tries: its best value, or its `width`-th lowest bound."""
    ceiling = xp.astype(xp.where(best < MAX_BOUND, best, 2 * MAX_BOUND), xp.float32)
    if width is None or width >= bounds.shape[0]:
        return ceiling
    widest = xp.min(bounds, axis=0) if width == 1 else xp.sort(bounds.T, stable=False)[:, width - 1]
    return xp.minimum(ceiling, widest)


@dataclass(frozen=True, eq=False)
class _Closest(Reduction):
    """The state is each query's least value so far, and that row's rank."""

    limits: Array
    known: Array  # the least values before this sweep

    def start(self, backend: Backend) -> State:
        return _nothing_found(backend.xp, self.limits)

    def accepts(self, error: Error) -> bool:
        return True

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        backend, limits = context.backend, take(self.limits, context.queries.rows)
        columns = backend.xp.searchsorted(backend.asarray(context.references.data[0]), limits)
        return [backend.kernels.masked_minimum(tile, columns)]

    def doubtful(self, context: TileContext, side: Side) -> Array:
        xp, error = context.backend.xp, context.error
        least, _, runner_up = side
        known = take(self.known, context.queries.rows)
        near_tie = runner_up <= least + 2 * error.at(xp.abs(least))
        return near_tie & (least <= known * (1 + 1e-12) + error.at(known))

    def collect(self, context: TileContext, side: Side) -> Partial:
        backend, rows, found = (
            context.backend,
            context.queries.rows,
            context.references.subset(side[1]),
        )
        values = context.geometry.pair_values(backend, rows, found.rows)
        return rows, values, backend.asarray(found.data[0])

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        rows, *found = partial
        merged = self.merge(backend, tuple(take(part, rows) for part in state), tuple(found))
        for part, values in zip(state, merged, strict=True):
            put(part, rows, values)
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        better = (other[0] < state[0]) | ((other[0] == state[0]) & (other[1] < state[1]))
        return tuple(backend.xp.where(better, *pair) for pair in zip(other, state, strict=True))
