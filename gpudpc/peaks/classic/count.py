"""The cluster count from the data: peaks behind density valleys, and steps in sorted gamma."""

import math

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.border import border_densities
from gpudpc.peaks.classic.centres import assign, best_of, candidates
from gpudpc.peaks.classic.decision import DecisionGraph
from gpudpc.peaks.gamma import gamma
from gpudpc.peaks.order import roots

_SIGMAS = 3.0
_MIN_STEP = 1.0  # in the logarithm of gamma
_MAX_PEAKS = 4096


def supported_centres(
    space: Space, graph: DecisionGraph, min_cluster_size: int | None
) -> list[Ints]:
    """Sets of centres that the evidence supports, the unaided choice first."""
    rows = candidates(graph)
    if graph.graph_counts is None:
        sets = _from_decision_graph(space, graph, rows)
    else:
        sets = [best_of(graph, rows, count) for count in graph.graph_counts]
    return [_large_enough(graph, centres, min_cluster_size or 2) for centres in sets]


def _from_decision_graph(space: Space, graph: DecisionGraph, rows: Ints) -> list[Ints]:
    sets = [_behind_valleys(space, graph, rows), *_above_steps(graph, rows)]
    if max(map(len, sets)) == 1 and len(rows) ** 2 <= _total_weight(graph):
        sets = [rows]  # a few rows, each repeated many times
    return sorted(sets, key=len, reverse=True)


def _behind_valleys(space: Space, graph: DecisionGraph, rows: Ints) -> Ints:
    """The peaks that stand above their borders by more than counting noise."""
    apart = (graph.delta[rows] > graph.dc) | (graph.parent[rows] < 0)
    centres = np.sort(best_of(graph, rows[apart], _MAX_PEAKS))
    labels = assign(graph, centres)
    # In many dimensions a stray row has a large mass too, but all of it lent by other clusters.
    centres = centres[
        (2 * np.bincount(labels, graph.weights) >= graph.mass[centres])
        | (graph.parent[centres] < 0)
    ]
    labels = assign(graph, centres)
    while True:
        peak, rho = graph.mass[centres], graph.rho[centres]
        border, across = border_densities(space, graph, graph.mass, labels)
        shallow = peak - border <= _SIGMAS * np.sqrt(peak + border)
        parents = graph.parent[centres]
        into = np.where(across < 0, labels[parents], across)
        denser = (rho[into] > rho) | ((rho[into] == rho) & (centres[into] < centres))
        merging = shallow & denser
        if not merging.any():
            return centres[~shallow | (parents < 0)]
        labels = (np.cumsum(~merging) - 1)[roots(np.where(merging, into, -1))][labels]
        centres = centres[~merging]


def _above_steps(graph: DecisionGraph, rows: Ints) -> list[Ints]:
    """The rows above each step in sorted gamma that chance would not give."""
    # Past a quarter of the rows, gamma falls steeply only because it is running out.
    most = max(2, int(_total_weight(graph)) // 4)
    scores = np.sort(gamma(graph.rho, graph.delta)[rows])[::-1][: most + 1]
    steps = -np.diff(np.log(np.maximum(scores, max(scores[0] * 1e-6, 1e-300))))
    counts = np.arange(1, len(steps) + 1)
    # Where gamma has no structure, k times its k-th step is at most a unit exponential.
    clear = (counts > 1) & (steps >= _MIN_STEP) & (counts * steps > math.log(most) + _SIGMAS)
    # A step in rho alone, as rounded values give, sets nothing apart.
    ranked = best_of(graph, rows, int(counts[clear].max(initial=0)) + 1)
    delta = graph.delta[ranked]
    return [ranked[:k] for k in counts[clear] if np.median(delta[:k]) > 1.5 * delta[k]]


def _large_enough(graph: DecisionGraph, centres: Ints, least: int) -> Ints:
    """The centres, ascending, less those that must go for every cluster to have `least` rows."""
    centres = np.sort(centres)
    labels = assign(graph, centres)
    sizes = np.bincount(labels, graph.weights)
    above = np.where(graph.parent[centres] < 0, -1, labels[graph.parent[centres]])
    kept = np.ones(len(centres), bool)
    while kept.sum() > 1:
        smallest = np.where(kept, sizes, np.inf).argmin()
        if sizes[smallest] >= least:
            break
        if above[smallest] < 0:
            # The densest row must stay a centre, so its cluster takes in its smallest child.
            smallest = np.where(kept & (above == smallest), sizes, np.inf).argmin()
        kept[smallest] = False
        sizes[above[smallest]] += sizes[smallest]
        above[above == smallest] = above[smallest]
    return centres[kept]


def _total_weight(graph: DecisionGraph) -> float:
    return len(graph.rho) if graph.weights is None else float(graph.weights.sum())
