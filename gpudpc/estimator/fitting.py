"""One fit, from checked input to a method's peaks."""

from typing import Any

import numpy as np

from gpudpc.estimator.settings import Settings
from gpudpc.pairs.intake import Copies
from gpudpc.pairs.neighbors import Neighbors, find_neighbors
from gpudpc.pairs.neighbors.given import given_neighbors
from gpudpc.pairs.space import Space
from gpudpc.peaks.classic.decision import decision_graph
from gpudpc.peaks.classic.density import knn_density
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Peaks

KNN_KERNEL_NEIGHBORS = 16


def list_length(settings: Settings) -> int:
    """How many neighbours a fit holds for each row."""
    if settings.method == "graph":
        from gpudpc.peaks.graph import DEFAULT_NEIGHBORS

        return settings.n_neighbors or DEFAULT_NEIGHBORS
    return (settings.n_neighbors or KNN_KERNEL_NEIGHBORS) if settings.kernel == "knn" else 0


def find_peaks(
    space: Space, copies: Copies, settings: Settings, graph: Any
) -> tuple[Peaks, float | None]:
    """The peaks, and the recall of the neighbour search if there was one."""
    rng = np.random.default_rng(settings.seed)

    def neighbors(distinct: Space, default: int) -> Neighbors:
        with space.monitor.stage("neighbours"):
            if graph is not None and len(distinct) > 1:
                return given_neighbors(distinct, graph, copies, settings.n_neighbors)
            count, precise = settings.n_neighbors or default, settings.method == "classic"
            return find_neighbors(distinct, count, settings.exact, rng, precise)

    if settings.method == "graph":
        from gpudpc.peaks.graph import DEFAULT_NEIGHBORS
        from gpudpc.peaks.linked import LinkedPeaks

        distinct = space.select(copies.distinct)
        lists = neighbors(distinct, DEFAULT_NEIGHBORS)
        return LinkedPeaks.of(distinct, lists, copies), lists.recall
    rho, recall = None, None
    if settings.kernel == "knn":
        lists = neighbors(space.select(copies.distinct), KNN_KERNEL_NEIGHBORS)
        count = settings.n_neighbors or KNN_KERNEL_NEIGHBORS
        rho, recall = knn_density(lists, copies, count)[copies.kind], lists.recall
    kernel: Any = "cutoff" if settings.kernel == "cutoff" else "gaussian"
    found = decision_graph(
        space, copies, kernel, settings.dc, settings.percent, settings.exact, rng, rho
    )
    return ClassicPeaks.of(found), recall
