"""The decision graph: dc, rho, delta and parent, in the paper's order."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.backends.bits import pack_bits
from gpudpc.backends.indexing import inverse
from gpudpc.data.duplicates import Duplicates
from gpudpc.pairs.ivf.bounds import MAX_BOUND, list_gaps
from gpudpc.pairs.ivf.lists import build_lists, list_count
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.density import KernelName, KernelSums, sweep_density
from gpudpc.peaks.classic.interpolation import InterpolatedDensity
from gpudpc.peaks.classic.radius import MAX_EXACT_ROWS, all_pairs, find_radius
from gpudpc.peaks.classic.weights import repeats, weight_unit
from gpudpc.peaks.order import density_order
from gpudpc.peaks.parents import nearest_denser_in_lists

# Of a tile's side. Longer lists would often be cut in two, and shorter ones make more tiles.
_LIST_SHARE = 0.75
_MIN_WEIGHT = 1e-30  # in float32 too, a weight must not be 0


@dataclass(frozen=True, eq=False)
class DecisionGraph:
    dc: float
    rho: Floats
    delta: Floats
    parent: Ints
    mass: Floats  # the kernel sums, counted in rows, also where rho came from neighbours
    # What the halo needs of the density sweep: the distinct rows list by list, and which lists
    # each comes within dc of.
    list_order: Ints
    list_edges: Ints
    lists_within_dc: NDArray[np.uint8]  # lists × rows in that order, eight rows to a byte
    graph_counts: Ints | None = None  # those that the neighbour graph supports, if there was one
    weights: Floats | None = None  # counted in rows, a group's all on its first; None for all 1


def decision_graph(
    space: Space,
    duplicates: Duplicates,
    kernel: KernelName,
    dc: float | None,
    percent: float,
    exact: bool,
    rng: np.random.Generator,
    rho: Floats | None = None,
) -> DecisionGraph:
    """The graph under this kernel, or for the given `rho`, with dc serving the halo alone."""
    backend, xp, stage = space.backend, space.backend.xp, space.monitor.stage
    distinct, unit = duplicates.distinct, weight_unit(duplicates.weights)
    weights = np.maximum(duplicates.weights / unit, _MIN_WEIGHT)
    with stage("cells"):  # its name in `timings_`
        rows = space.select(distinct)
        count = math.ceil(len(rows) / (_LIST_SHARE * space.tile_rows))
        lists = build_lists(rows, min(count, list_count(rows, len(rows))), rng)
        list_order = distinct[to_host(lists.order)]
        space = space.select(list_order).gathered()
        gaps = list_gaps(space, lists)
    uneven = None if np.all(weights == 1) else weights[to_host(lists.order)]
    sums = KernelSums(kernel, (), tuple(lists.edges.tolist()), uneven, space.geometry.tolerance)
    interpolated = None
    with stage("dc"):
        if dc is None:
            pairs = all_pairs(space, lists, gaps, uneven)
            if (
                kernel == "gaussian"
                and len(space) <= MAX_EXACT_ROWS
                and backend.kernels.cached_tiles
            ):
                interpolated = InterpolatedDensity(space, lists, gaps, sums, pairs)
            dc = find_radius(
                space, interpolated.pairs if interpolated else pairs, percent, exact, rng
            )
    with stage("rho"):
        radius = space.geometry.value(dc)
        found = interpolated.at(radius) if interpolated else None
        total, bounds = found or sweep_density(space, lists, gaps, replace(sums, radii=(radius,)))
        total = xp.take(total[0, :], inverse(backend.asarray(lists.order)))
        mass = (to_host(total) + repeats(weights))[duplicates.inverse]
        rho = mass * unit if rho is None else rho
        lists_within_dc = to_host(pack_bits(bounds <= min(radius * (1 + 1e-6), 2 * MAX_BOUND)))
    with stage("delta"):
        order = density_order(backend.asarray(rho[distinct]))
        parents = duplicates.spread_parents(*nearest_denser_in_lists(space, lists, bounds, order))
    plain = uneven is None and len(distinct) == len(rho)
    by_row = None if plain else np.bincount(distinct, weights, len(rho)).astype(np.float64)
    return DecisionGraph(
        dc, rho, *parents, mass, list_order, lists.edges, lists_within_dc, weights=by_row
    )
