"""Approximate neighbours: each row searches only the cells whose centres are nearest to it."""

import math
from collections.abc import Callable

import numpy as np

from gpudpc.backends.arrays import Bools, Ints
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells, find_centres, ranked_centres
from gpudpc.pairs.neighbors.calibration import LEAST_RECALL, calibrate, true_neighbors
from gpudpc.pairs.neighbors.lists import Neighbors, finish
from gpudpc.pairs.points import Points
from gpudpc.pairs.shortlists import Shortlists
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Block, Visit

_SAMPLE = 384
_TOLERANCE = 1e-2
# Probing gives up symmetry and gathers rows, so past this share of all pairs it saves nothing.
_MOST_SHARE = 0.3


def probed_neighbors(
    space: Space, count: int, rng: np.random.Generator, precise: bool
) -> Neighbors | None:
    """Lists with a measured recall of at least 0.95, or None if exact ones would cost less."""
    points = space.geometry
    assert isinstance(points, Points)
    # Cells far smaller than a tile would leave a device waiting for the next launch.
    cell_rows = max(math.isqrt(len(space)), space.tile_rows // 8)
    centres = find_centres(space, max(1, len(space) // cell_rows), rng)
    sample = np.sort(rng.choice(len(space), min(_SAMPLE, len(space)), replace=False))
    truth = true_neighbors(space, sample, count, _TOLERANCE)
    reach = calibrate(space, centres, sample, truth.rows()[:, 1:])
    if reach.width > 3 * _MOST_SHARE * len(centres):
        return None
    probes = reach.probes(ranked_centres(space, centres, points.rows, reach.width))
    cells = Cells.around(centres, probes[:, 0].astype(np.int64))
    if np.r_[cells.sizes, 0][probes[sample]].sum(axis=1).mean() > _MOST_SHARE * len(space):
        return None
    space, probes = space.select(cells.order), probes[cells.order]
    lists = Shortlists(len(space), count, _TOLERANCE)
    _search_home(space, cells, lists)
    _search_probes(space, cells, lists, np.arange(len(space)), probes[:, 1:])
    sample = cells.unsort(np.arange(len(space)))[sample]

    def recall() -> float:
        found = cells.order[lists.rows(sample)]
        true = (found[:, :, None] == truth.rows()[:, None, :]).any(axis=2)
        tied = lists.values(sample) <= truth.values()[:, -1:] * (1 + 1e-5)
        return float(np.mean((true | tied) & np.isfinite(lists.values(sample))))

    # Rows with short lists go on searching, and so do all rows while recall is too low.
    _widen(
        space, cells, lists, probes, lambda: np.isinf(lists.bounds()) | (recall() < LEAST_RECALL)
    )
    return finish(space, lists, cells.order, count, recall(), np.inf if precise else 0.0)


def _search_home(space: Space, cells: Cells, lists: Shortlists) -> None:
    """Each row's own cell comes first: it gives bounds that few rows of other cells pass."""
    blocks, _ = cells.blocks(space.tile_rows)
    lists.search(space, plans.diagonal(blocks, (lists.bounds(),)))
    bounds = (lists.bounds(),)
    by_cell = (split(span.start, span.stop, space.tile_rows) for span in cells.spans)
    lists.search(space, [v for blocks in by_cell for v in plans.triangle(blocks, None, bounds)])


def _search_probes(space: Space, cells: Cells, lists: Shortlists, rows: Ints, probes: Ints) -> None:
    """Search, for each of these rows, the cells in its row of `probes`."""
    bounds = (lists.bounds(),)
    # Sixteen-bit keys get a radix sort.
    keys = probes[probes >= 0].astype(np.min_scalar_type(len(cells)))
    visitors = np.repeat(rows, (probes >= 0).sum(axis=1))[np.argsort(keys, kind="stable")]
    by_cell = np.split(visitors, np.cumsum(np.bincount(keys, minlength=len(cells)))[:-1])
    visits: list[Visit] = []
    for block, cell in zip(*cells.blocks(space.tile_rows), strict=True):
        visits += plans.one_way(space, Block(block), plans.block_of(by_cell[cell], bounds))
    lists.search(space, visits)


def _widen(
    space: Space, cells: Cells, lists: Shortlists, probes: Ints, wanting: Callable[[], Bools]
) -> None:
    """Search twice as many cells, again and again, for the rows that are still `wanting`."""
    points = space.geometry
    assert isinstance(points, Points)
    assert cells.centres is not None
    rows = np.flatnonzero(wanting())
    searched, width = probes[rows], probes.shape[1]
    while len(rows) and width < 2 * len(cells):
        guests = points.rows.select(rows)
        wider = ranked_centres(space, cells.centres, guests, min(width, len(cells))).rows()
        offsets = np.arange(len(rows))[:, None] * (len(cells) + 1)
        fresh = np.where(np.isin(wider + offsets, searched + offsets), -1, wider)
        _search_probes(space, cells, lists, rows, fresh)
        still = wanting()[rows]
        rows, searched, width = rows[still], np.hstack([searched, fresh])[still], 2 * width
