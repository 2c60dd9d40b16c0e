"""The cluster count from the data: steps in sorted gamma, kept if the evidence bears them out."""

import math
from collections.abc import Iterator

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.pairs.space import Space
from gpudpc.peaks.classic.border import border_density
from gpudpc.peaks.classic.centres import assign, candidates, gamma
from gpudpc.peaks.classic.decision import DecisionGraph

_STEPS_TRIED = 4
_LEAST_STEP = math.log(1.25)
_SIGMAS = 2.0


def supported_centres(
    space: Space, graph: DecisionGraph, min_cluster_size: int | None
) -> Iterator[Ints]:
    """Sets of centres, the best supported first. A single cluster comes last."""
    ranked = candidates(graph)
    # Past a quarter of the rows, gamma falls steeply only because it is running out.
    most = min(len(ranked), max(2, len(graph.rho) // 4))
    scores = np.r_[gamma(graph)[ranked[: most + 1]], 0.0][: most + 1]
    if len(ranked) == len(graph.rho) <= most:
        scores = scores[:-1]
    logs = np.log(np.maximum(scores, max(scores[0] * 1e-6, 1e-300)))
    steps = logs[1:-1] - logs[2:]  # the first is the step after two centres
    for place in np.argsort(-steps, kind="stable")[:_STEPS_TRIED]:
        if steps[place] < _LEAST_STEP:
            break
        centres = _large_enough(graph, ranked[: place + 2], min_cluster_size or 2)
        # Where gamma has no structure, k times its k-th step is at most a unit exponential.
        beyond_chance = (place + 1) * steps[place] > math.log(most) + _SIGMAS**2
        if len(centres) > 1 and (beyond_chance or _behind_valleys(space, graph, centres)):
            yield centres
    yield ranked[:1]


def _behind_valleys(space: Space, graph: DecisionGraph, centres: Ints) -> bool:
    """Whether the typical peak stands above its border by more than counting noise."""
    peak = graph.mass[centres]
    border = border_density(space, graph, graph.mass, assign(graph, centres))
    # A kernel sum varies half as much as a count of the same size.
    noise = np.sqrt((peak + border) / 2)
    return bool(np.median(peak - border - _SIGMAS * noise) > 0)


def _large_enough(graph: DecisionGraph, centres: Ints, least: int) -> Ints:
    """The centres, ascending, less those that must go for every cluster to have `least` rows."""
    centres = np.sort(centres)
    labels = assign(graph, centres)
    sizes = np.bincount(labels)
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
