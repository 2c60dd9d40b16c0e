"""Components that a gap cuts off from all else. Each is a cluster, however small."""

import math
from typing import Any

import numpy as np

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.compiled import sequential
from gpudpc.backends.graph.generic import gather
from gpudpc.backends.indexing import take
from gpudpc.peaks.graph.density import STEPS
from gpudpc.peaks.graph.edges import Contracted, Graph
from gpudpc.peaks.graph.forest import join, spanning_order
from gpudpc.peaks.order import roots

_MIN_GAP = 2.5  # as a multiple of the spacing on either side
_SURPRISE = 5.0  # chance gives such a gap among these rows once in e^this times
_PLAIN_GAP = 60.0  # this many spacings on a line, or its root in a plane, needs no test
_MIN_WEIGHT = 3
_WEIGHTED_GAP = 4.0


def components(graph: Graph, nodes: Array, contracted: Contracted, isolated: Ints) -> Ints:
    """Each node's component, named by its lowest node. The `isolated` nodes stand alone."""
    xp, sizes = graph.space.backend.xp, contracted.sizes.astype(np.float64)
    firsts = xp.astype(graph.density.lengths[:, 0], xp.int64)
    spacing = to_host(scatter.sums(nodes, firsts, len(sizes))) / STEPS / sizes
    pairs, lengths = contracted.pairs, contracted.shortest / STEPS
    free = ~np.isin(pairs, isolated).any(axis=0)
    # Nearly all pairs are plainly no gap, and need no sorting.
    short = lengths < spacing[pairs].max(axis=0) + math.log(_MIN_GAP)
    part = join(len(sizes), pairs[:, free & short])[0]
    order = np.flatnonzero(free & (part[pairs[0]] != part[pairs[1]]))
    order = order[spanning_order(pairs[:, order], lengths[order])]
    rows, spacings = (np.bincount(part, values, len(part)) for values in (sizes, sizes * spacing))
    dimension = math.sqrt(graph.density.dimension * graph.density.wide_dimension)
    settings = np.array([dimension, math.log(len(graph)) + _SURPRISE])
    first, second = pairs[:, order].astype(np.int64)
    _join_across(first, second, lengths[order], spacing, rows, spacings, part, settings)
    return roots(part)


@sequential
def _join_across(
    first: Any,
    second: Any,
    lengths: Any,
    local: Any,
    sizes: Any,
    spacings: Any,
    up: Any,
    settings: Any,
) -> None:
    """Single linkage, but for gaps that rows spaced at random would not leave on either side."""
    dimension, bar = settings[0], settings[1]
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        while up[one] != one or up[other] != other:
            one, other = up[one], up[other]
        surprise, widest = np.inf, -np.inf
        for side, node in ((one, first[edge]), (other, second[edge])):
            # Rows thin out towards a cluster's edge, so the spacing at the gap counts too.
            spacing = max(spacings[side] / sizes[side], local[node])
            volume = math.exp(min(dimension * (lengths[edge] - spacing), 99.0))
            # 3.5 turns the geometric mean of first neighbours' volumes into a mean spacing.
            surprise = min(surprise, (sizes[side] - 1) * math.log1p(volume / (3.5 * sizes[side])))
            widest = max(widest, spacing if sizes[side] > 1 else np.inf)
        is_plain = min(dimension, 2) * (lengths[edge] - widest) > math.log(_PLAIN_GAP)
        if one != other and surprise < bar and not is_plain:
            one, other = min(one, other), max(one, other)
            up[other] = one
            sizes[one] += sizes[other]
            spacings[one] += spacings[other]


def isolated_rows(graph: Graph, weights: Floats) -> Ints:
    """The rows that stand for many duplicates and lie apart: the heavier, the less far."""
    heavy = np.flatnonzero(weights >= _MIN_WEIGHT)
    if not len(heavy):
        return heavy
    backend, density = graph.space.backend, graph.density
    nearest = take(graph.indices, heavy)[:, : min(3, graph.indices.shape[1])]
    around = gather(density.radii[:, 0], nearest, backend)
    gaps = (to_host(take(density.lengths[:, 0], heavy)) - to_host(around).mean(axis=1)) / STEPS
    excess = weights[heavy] / np.quantile(weights, 0.99, method="lower")
    return heavy[gaps > np.log1p(_WEIGHTED_GAP / np.maximum(excess, 1))]
