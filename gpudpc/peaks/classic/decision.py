"""The decision graph: dc, rho, delta and parent, in the paper's order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.data.duplicates import Duplicates
from gpudpc.pairs.cells import Cells, cell_count, partition
from gpudpc.pairs.separation import cell_gaps
from gpudpc.pairs.space import Space
from gpudpc.peaks.classic.density import KernelName, survey
from gpudpc.peaks.classic.early import EarlySurvey
from gpudpc.peaks.classic.radius import MOST_EXACT_ROWS, all_pairs, find_radius
from gpudpc.peaks.order import density_rank
from gpudpc.peaks.parents import nearest_denser_in_cells


@dataclass(frozen=True, eq=False)
class DecisionGraph:
    dc: float
    rho: Floats
    delta: Floats
    parent: Ints
    mass: Floats  # the kernel sums: rho itself, unless that came from neighbours
    # What the halo needs of the density sweep: its cells, and which of them each row touches.
    cell_order: Ints
    cell_edges: Ints
    touches: NDArray[np.uint8]  # cells × rows in that order, eight rows to a byte
    linked_counts: Ints | None = None  # those that the neighbour graph supports, if there was one


def decision_graph(
    space: Space,
    copies: Duplicates,
    kernel: KernelName,
    dc: float | None,
    percent: float,
    exact: bool,
    rng: np.random.Generator,
    rho: Floats | None = None,
) -> DecisionGraph:
    """The graph under this kernel, or for the given `rho`, with dc serving the halo alone."""
    stage = space.monitor.stage
    with stage("cells"):
        cells = partition(space, cell_count(space, len(space)), rng)
        space = space.select(cells.order)
        gaps = cell_gaps(space, cells)
    early = None
    with stage("dc"):
        if dc is None:
            pairs = all_pairs(space, cells, gaps)
            if kernel == "gaussian" and len(space) <= MOST_EXACT_ROWS:
                early = EarlySurvey(space, cells, gaps, pairs)
                pairs = early.pairs
            dc = find_radius(space, pairs, copies, cells.order, percent, exact, rng)
    with stage("rho"):
        radius = space.geometry.value(dc)
        found = early.at(radius) if early else None
        sums, floors = found or survey(space, cells, gaps, kernel, radius)
        # Rounding must not rank identical rows.
        mass = cells.unsort(sums)[copies.first]
        rho = mass if rho is None else rho
        touches = np.packbits(floors <= np.float32(min(radius * (1 + 1e-6), 2e38)), axis=1)
    with stage("delta"):
        delta, parent = _parents(space, cells, floors, copies, density_rank(rho))
    return DecisionGraph(dc, rho, delta, parent, mass, cells.order, cells.edges, touches)


def _parents(
    space: Space, cells: Cells, floors: Floats, copies: Duplicates, rank: Ints
) -> tuple[Floats, Ints]:
    """Copies follow the first of their kind; only distinct rows are searched."""
    first = copies.first
    is_first = first == np.arange(len(first))
    kept = np.flatnonzero(is_first[cells.order])
    if len(kept) < len(first):
        cells = Cells(copies.inverse[cells.order[kept]], np.searchsorted(kept, cells.edges))
        space, floors = space.select(kept), floors.take(kept, axis=1)
    delta, parent = nearest_denser_in_cells(space, cells, floors, rank[copies.distinct])
    return copies.spread_links(delta, parent)
