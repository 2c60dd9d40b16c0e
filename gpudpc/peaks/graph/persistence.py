"""In few dimensions, a cluster is a significant density peak and all that flows to it.

Persistence merging is that of Chazal et al. (2013); judging it in standard errors follows
d'Errico et al. (2021).
"""

import numpy as np

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Bools, Floats, Ints, to_host
from gpudpc.peaks.graph.density import STEPS
from gpudpc.peaks.graph.edges import Contracted, Graph
from gpudpc.peaks.graph.forest import join, spanning_order

# Among m neighbourhoods of random rows, the r-th most persistent peak stays below
# _BAR + _DETOUR / dimension + _TAIL × log(m / r) standard errors.
_BAR = 1.8
_DETOUR = 5.5
_TAIL = 0.62
_FDR = 0.9
_MIN_STRIP_ROWS = 1000  # a shorter strip holds too few chance dips to matter


def merge_by_persistence(graph: Graph, nodes: Array, contracted: Contracted, parts: Ints) -> Ints:
    """Each node's cluster, named by its lowest node. No cluster spans two parts."""
    density = graph.density
    labels = _merged(graph, nodes, contracted, parts, density.noise)
    if len(graph) < _MIN_STRIP_ROWS or density.strip_noise == density.noise:
        return labels
    # Chance dips come several at a time. And clusters about as small as the lists make any data
    # seem a strip.
    sizes = np.bincount(labels, contracted.sizes)
    dips = np.count_nonzero(sizes) - len(np.unique(parts))
    if dips < 2 or sizes[sizes <= 2 * density.scales[-1]].sum() > len(graph) / 2:
        return labels
    return _merged(graph, nodes, contracted, parts, density.strip_noise)


def _merged(graph: Graph, nodes: Array, contracted: Contracted, parts: Ints, noise: float) -> Ints:
    density, size, pairs = graph.density, len(parts), contracted.pairs
    inside = np.flatnonzero(parts[pairs[0]] == parts[pairs[1]])
    marks, passes = np.zeros(size, np.int64), []
    for scale, neighbors in enumerate(density.scales):
        top = to_host(scatter.minima(nodes, density.radii[:, scale] - density.shift, size))
        saddles = contracted.saddles[scale]
        order = inside[spanning_order(pairs[:, inside], saddles[inside])]
        depth = _persistence(top, pairs[:, order], saddles[order]) * density.wide_dimension / STEPS
        bar = _BAR + _DETOUR / density.wide_dimension + _TAIL * np.log(len(graph) / neighbors)
        # A bit for each scale, as one hill's top may lie in different nodes at different scales.
        marks |= _significant(depth * np.sqrt(neighbors) / noise, bar) << scale
        passes.append(order)
    return join(size, pairs[:, passes[0]], marks)[0]


def _persistence(top: Ints, pairs: Array, saddles: Array) -> Floats:
    """How far each node's top is above the best pass to a higher one."""
    by_height = np.argsort(top, kind="stable")
    ended = join(len(top), np.argsort(by_height)[pairs])[1][1]
    saddle = np.full(len(top), np.inf)
    saddle[by_height[ended[ended >= 0]]] = saddles[ended >= 0]
    return saddle - top


def _significant(errors: Floats, bar: float) -> Bools:
    """A step-down test: the more peaks are plainly real, the lower the bar for the next."""
    ranked = -np.sort(-errors)
    passed = (ranked > bar - _FDR * np.log(np.arange(1, len(ranked) + 1))) & (ranked > 0)
    return errors >= ranked[np.logical_and.accumulate(passed)][-1]
