"""Each row's distances to its own cluster and to the nearest other one, from one sweep.

Rows are sorted by cluster, and a block holds either whole clusters or a piece of a large one. So a
tile settles most means by itself, and nothing of rows × clusters is ever held.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep.fold import Partial
from gpudpc.pairs.sweep.reduction import TileContext, TileMap
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.pairs.sweep.tasks import diagonal, triangle


class LabelSums(NamedTuple):
    own: Floats  # the sum of each row's distances to the rest of its cluster
    nearest: Floats  # its least mean distance to another cluster; infinity if there is none


def label_sums(space: Space, labels: Ints) -> LabelSums:
    """`labels` are numbers from 0, one for each row of the space."""
    counts = np.bincount(labels)
    order = np.lexsort((labels, counts[labels]))  # by size, so that small clusters share blocks
    sizes = np.sort(counts[counts > 0])
    sorted_labels = np.repeat(np.arange(len(sizes)), sizes)
    blocks, data = _blocks(sizes, space.tile_rows), (sorted_labels,)
    reduction = _LabelMeans(space.geometry.squared, space.geometry.tolerance)
    tasks = diagonal(blocks, data) + triangle(blocks, data=data)

    own, nearest = np.zeros(len(labels)), np.full(len(labels), np.inf)
    # The triangle goes block by block, so about one sum for each row is ever unfinished.
    unfinished: dict[tuple[int, int], tuple[Floats, int]] = {}
    for rows, columns, own_sums, means in reduction.on_host(space.select(order), tasks):
        own[rows] += own_sums
        cluster, summed = sorted_labels[columns.start], columns.stop - columns.start
        if summed < sizes[cluster] and cluster != sorted_labels[rows.start]:
            sums, summed_before = unfinished.pop((rows.start, cluster), (np.zeros(1), 0))
            sums, summed = sums + means * summed, summed_before + summed
            if summed < sizes[cluster]:
                unfinished[rows.start, cluster] = sums, summed
                continue
            means = sums / summed
        np.minimum(nearest[rows], means, out=nearest[rows])
    place = np.argsort(order)
    return LabelSums(own[place], nearest[place])


def _blocks(sizes: Ints, most: int) -> list[slice]:
    """Slices over clusters of these ascending sizes: whole ones together, large ones in pieces."""
    blocks: list[slice] = []
    for stop, size in zip(sizes.cumsum().tolist(), sizes.tolist(), strict=True):
        if blocks and stop - blocks[-1].start <= most:
            blocks[-1] = slice(blocks[-1].start, stop)
        else:
            blocks += split(stop - size, stop, most)
    return blocks


@dataclass(frozen=True)
class _LabelMeans(TileMap):
    root: bool  # whether a distance is in proportion to a value's root, or to the value
    tolerance: float

    def accepts(self, error: Error) -> bool:
        return error.relative < self.tolerance / 2

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        labels = context.queries.data[0], context.references.data[0]
        return context.backend.kernels.label_means(tile, self.root, *labels, symmetric)

    def doubtful(self, context: TileContext, side: Side) -> Array:
        xp, error = context.backend.xp, context.error.absolute
        own, other, least = (xp.astype(part, xp.float64) for part in side)
        # A root magnifies the error of the least value most. A row alone in a tile has none.
        low = xp.where(xp.isinf(least), 1.0, xp.where(least > error, least - error, 0.0))
        low, high = (xp.sqrt(low), xp.sqrt(low + error)) if self.root else (low, low + error)
        return high - low > self.tolerance / 2 * xp.maximum(xp.minimum(own, other), low)

    def collect(self, context: TileContext, side: Side) -> Partial:
        unit = context.geometry.distance(1.0)
        own, other = (to_host(part).astype(np.float64) * unit for part in side[:2])
        rows, columns = context.queries.data[0], context.references.data[0]
        fellows = columns.searchsorted(rows, "right") - columns.searchsorted(rows)
        own_sums = np.where(fellows > 0, own, 0) * fellows
        return context.queries.rows, context.references.rows, own_sums, other
