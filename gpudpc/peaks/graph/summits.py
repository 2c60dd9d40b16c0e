"""Where rows are many enough to show the density, a cluster must hold a significant peak."""

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.peaks.graph.forest import join
from gpudpc.peaks.graph.links import STEPS, Borders
from gpudpc.peaks.graph.terrain import Terrain

# Among peaks of random rows, the most prominent share q reaches no further than
# bar - _TAIL × (q + log q) standard errors. The bar is _BAR + _DETOUR / dimension, as there are
# more ways round a chance dip in more dimensions.
_BAR = 4.0
_DETOUR = 3.0
_TAIL = 0.8


def regroup(piece: Ints, basin: Ints, borders: Borders, terrain: Terrain) -> Ints:
    """Each basin's group, when basins join the significant peaks over their densest passes.

    Pieces and groups are named by their densest basin. A piece with several such peaks stays
    whole: the links have already shown that those belong together.
    """
    size = len(piece)
    passes = _by_saddle(borders)
    summits = [
        _significant(_prominence(scale, basin, borders, order, terrain), terrain.wide_dimension)
        for scale, order in enumerate(passes)
    ]
    several = np.max([np.bincount(piece, found, size) for found in summits], axis=0) > 1
    part = np.where(several[piece], piece, np.arange(size))
    # A bit for each scale, as one hill's top may lie in different basins at different scales.
    narrow, wide = (np.bincount(part, found, size) > 0 for found in summits)
    first, second = part[borders.pairs[:, passes[0]]]
    return join(size, first, second, narrow + 2 * wide)[0][part]


def _by_saddle(borders: Borders) -> list[Ints]:
    """At each scale, the pairs of different basins, from the densest saddle to the sparsest."""
    first, second = borders.pairs
    crossing = np.flatnonzero(first != second)
    # Ties go to the denser basins, however the pairs were divided into blocks.
    keys = first[crossing].astype(np.int64) << 32 | second[crossing]
    crossing = crossing[np.argsort(keys, kind="stable")]
    # Sorting saddle and place as one number is several times quicker than a stable sort.
    places = np.arange(len(crossing))
    return [
        crossing[np.sort(saddles[crossing].astype(np.int64) << 32 | places) & (2**32 - 1)]
        for saddles in borders.saddles
    ]


def _prominence(scale: int, basin: Ints, borders: Borders, order: Ints, terrain: Terrain) -> Floats:
    """How far, in standard errors, each basin's top is above the best pass to a higher one."""
    size = len(borders.volume)
    top = np.full(size, np.inf)
    np.minimum.at(top, basin, np.log(terrain.radii[scale], dtype=float))
    by_height = np.argsort(top, kind="stable")
    first, second = np.argsort(by_height)[borders.pairs[:, order]]
    ended = join(size, first, second)[1]
    saddle = np.full(size, np.inf)
    saddle[by_height[ended[ended >= 0]]] = borders.saddles[scale, order[ended >= 0]] / STEPS
    # Saddles are rounded to whole steps.
    return (saddle - top - 1 / STEPS) * np.sqrt(terrain.scales[scale]) / terrain.noise


def _significant(prominence: Floats, dimension: float) -> Bools:
    """A step-up test: the more peaks are plainly real, the lower the bar for the next."""
    ranked = -np.sort(-prominence[prominence > 0])
    share = np.arange(1, len(ranked) + 1) / len(ranked)
    passed = ranked > _BAR + _DETOUR / max(dimension, 2) - _TAIL * (share + np.log(share))
    return prominence >= ranked[passed][-1]
