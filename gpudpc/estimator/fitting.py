"""One fit, from the user's input and parameters to peaks and their first cut."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpudpc.data.duplicates import Duplicates, find_duplicates
from gpudpc.errors import InputError
from gpudpc.estimator.resuming import resumable
from gpudpc.estimator.running import Means
from gpudpc.estimator.settings import Settings, choice_of
from gpudpc.estimator.training import Training
from gpudpc.neighbors import Neighbors, find_neighbors, given_neighbors, read_graph
from gpudpc.pairs.budget import check_room, row_memory
from gpudpc.pairs.intake import inspect
from gpudpc.pairs.space import Space
from gpudpc.peaks.classic.decision import decision_graph
from gpudpc.peaks.classic.density import knn_density
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Choice, Partition, Peaks
from gpudpc.peaks.linked import LinkedPeaks


@dataclass(frozen=True, eq=False)
class Fit:
    training: Training
    peaks: Peaks
    partition: Partition
    backend: str
    recall: float | None
    timings: dict[str, float]


def fit(X: Any, parameters: dict[str, Any], graph: Any) -> Fit:
    """Everything that can be refused without reading the rows is refused first."""
    settings, choice = Settings.of(parameters), choice_of(parameters)
    if settings.metric == "precomputed" and issparse(X):
        if Settings.of({**parameters, "metric": "euclidean"}).method != "graph":
            raise InputError("sparse distances are a neighbour graph, for the graph method only")
        settings, graph = replace(settings, method="graph"), X if graph is None else graph
    if graph is not None and not settings.list_length:
        raise InputError("neighbors serves only the graph method and the knn kernel")
    training = Training.of(X, settings.metric)
    size = len(training.geometry)
    check_room(size, settings.list_length)
    graph = None if graph is None else read_graph(graph, size)
    training = training.with_preparation(parameters["scale"], parameters["pca"])
    job = partial(_job, training, settings, choice, parameters, graph)
    reserved = row_memory(size, settings.list_length)
    return Means.of(parameters).run(training.geometry, job, reserved=reserved)


def _job(
    training: Training,
    settings: Settings,
    choice: Choice,
    parameters: dict[str, Any],
    graph: Any,
    space: Space,
    shrunk: bool,
) -> Fit:
    with space.monitor.stage("check"):
        space, hashes = inspect(space)
        copies = find_duplicates(space, hashes)
    choice.check_count(len(copies.distinct))
    space, settings = resumable(space, settings, parameters, hashes, graph, shrunk)
    peaks, recall = _peaks(space, copies, settings, graph)
    partition = peaks.cut(choice, lambda: nullcontext(space))
    partition.halo = peaks.halo(partition, lambda: nullcontext(space))
    kept = training.kept(space.geometry, hashes)
    return Fit(kept, peaks, partition, space.backend.name, recall, space.monitor.seconds)


def _peaks(
    space: Space, copies: Duplicates, settings: Settings, graph: Any
) -> tuple[Peaks, float | None]:
    """The peaks, and the recall of the neighbour search if there was one."""
    rng = np.random.default_rng(settings.seed)

    def neighbors(distinct: Space) -> Neighbors:
        with space.monitor.stage("neighbours"):
            if graph is not None and len(distinct) > 1:
                return given_neighbors(distinct, graph, copies, settings.n_neighbors)
            precise = settings.method == "classic"
            found = find_neighbors(distinct, settings.list_length, settings.exact, rng, precise)
            return found.on_host()

    if settings.method == "graph":
        distinct = space.select(copies.distinct)
        lists = neighbors(distinct)
        return LinkedPeaks.of(distinct, lists, copies), lists.recall
    rho, recall, counts = None, None, None
    if settings.kernel == "knn":
        distinct = space.select(copies.distinct)
        lists = neighbors(distinct)
        counts = LinkedPeaks.of(distinct, lists, copies).tree.counts
        rho, recall = knn_density(lists, copies, settings.list_length)[copies.inverse], lists.recall
    kernel: Any = "cutoff" if settings.kernel == "cutoff" else "gaussian"
    found = decision_graph(
        space, copies, kernel, settings.dc, settings.percent, settings.exact, rng, rho
    )
    return ClassicPeaks.of(replace(found, linked_counts=counts)), recall
