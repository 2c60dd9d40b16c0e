"""Approximate neighbours: each row searches only the cells whose centres are nearest to it."""

import math
from dataclasses import replace

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells, find_centres, gather, nearest_centres
from gpudpc.pairs.neighbors.lists import Neighbors, finish
from gpudpc.pairs.points import Points
from gpudpc.pairs.shortlists import Shortlists, nearest_to_guests
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Block, Visit

LEAST_RECALL = 0.95
_SAMPLE = 384
_TOLERANCE = 1e-2
# Probing gives up symmetry and gathers rows, so past this share of all pairs it saves nothing.
_MOST_SHARE = 0.3


def probed_neighbors(
    space: Space, count: int, rng: np.random.Generator, precise: bool
) -> Neighbors | None:
    """Lists with a measured recall of at least `LEAST_RECALL`, or None if exact ones cost less."""
    points = space.geometry
    assert isinstance(points, Points)
    centres = find_centres(space, math.isqrt(len(space)), rng)
    sample = np.sort(rng.choice(len(space), min(_SAMPLE, len(space)), replace=False))
    truth = _true_neighbors(space, sample, count)
    width = _width(space, centres, sample, truth.rows()[:, 1:])
    if width > _MOST_SHARE * len(centres):
        return None
    probes = nearest_centres(space, centres, points.rows, width).astype(np.int32)
    cells = Cells.around(centres, probes[:, 0].astype(np.int64))
    if cells.sizes[probes[sample]].sum(axis=1).mean() > _MOST_SHARE * len(space):
        return None
    space, probes = space.select(cells.order), probes[cells.order]
    lists = Shortlists(len(space), count, _TOLERANCE)
    _search_home(space, cells, lists)
    _search_probes(space, cells, lists, np.arange(len(space)), probes[:, 1:])
    _fill_short_lists(space, cells, lists, probes)
    found = lists.values(cells.unsort(np.arange(len(space)))[sample])
    # By distance, not by row, so that a tie for the last place counts as found.
    recall = float(np.mean(found <= truth.values()[:, -1:] * (1 + 1e-5)))
    return finish(space, lists, cells.order, count, recall, np.inf if precise else 0.0)


def _true_neighbors(space: Space, sample: Ints, count: int) -> Shortlists:
    """Exact lists for a sample, each led by the row itself."""
    points = space.geometry
    assert isinstance(points, Points)
    visited = space.of(replace(points, guests=gather(points.rows, sample)))
    return nearest_to_guests(visited, len(sample), count + 1, _TOLERANCE)


def _width(space: Space, centres: Floats, sample: Ints, neighbors: Ints) -> int:
    """The fewest cells to search for the sample's recall to pass, with room for its error."""
    points = space.geometry
    assert isinstance(points, Points)
    rows, places = np.unique(neighbors, return_inverse=True)
    homes = nearest_centres(space.local(), centres, gather(points.rows, rows), 1)[:, 0]
    ranking = nearest_centres(space.local(), centres, gather(points.rows, sample), len(centres))
    needed = np.take_along_axis(np.argsort(ranking), homes[places.reshape(neighbors.shape)], axis=1)
    for width in range(1, len(centres)):
        recall = np.mean(needed < width, axis=1)
        if recall.mean() - 2.5 * recall.std() / math.sqrt(len(sample)) >= LEAST_RECALL:
            return width
    return len(centres)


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
    keys = probes.ravel().astype(np.min_scalar_type(len(cells)))
    visitors = rows[np.argsort(keys, kind="stable") // max(1, probes.shape[1])]
    by_cell = np.split(visitors, np.cumsum(np.bincount(keys, minlength=len(cells)))[:-1])
    visits: list[Visit] = []
    for block, cell in zip(*cells.blocks(space.tile_rows), strict=True):
        visits += plans.one_way(space, Block(block), plans.block_of(by_cell[cell], bounds))
    lists.search(space, visits)


def _fill_short_lists(space: Space, cells: Cells, lists: Shortlists, probes: Ints) -> None:
    """Rows whose cells hold too few neighbours search twice as many, until they have enough."""
    points = space.geometry
    assert isinstance(points, Points)
    assert cells.centres is not None
    rows = np.flatnonzero(np.isinf(lists.bounds()))
    searched = probes[rows]
    while len(rows):
        extra = min(searched.shape[1], len(cells) - searched.shape[1])
        wider = nearest_centres(
            space, cells.centres, points.rows.select(rows), searched.shape[1] + extra
        )
        seen = (wider[:, :, None] == searched[:, None, :]).any(axis=2)
        fresh = np.take_along_axis(wider, np.argsort(seen, kind="stable")[:, :extra], axis=1)
        _search_probes(space, cells, lists, rows, fresh)
        short = np.isinf(lists.bounds()[rows])
        rows, searched = rows[short], np.hstack([searched, fresh])[short]
