"""One fit, from the user's input and parameters to peaks and their first cut."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpudpc.backends.arrays import Floats
from gpudpc.data.duplicates import Duplicates, find_duplicates
from gpudpc.data.validation import validate
from gpudpc.data.weights import checked_weights, without_weightless
from gpudpc.errors import InputError
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.fit import Fit
from gpudpc.estimator.resuming import resumable
from gpudpc.estimator.settings import Settings, choice_of
from gpudpc.estimator.training import Training
from gpudpc.neighbors import Neighbors, find_neighbors, given_neighbors, read_graph
from gpudpc.neighbors.agreement import remeasured
from gpudpc.neighbors.reading import GivenGraph
from gpudpc.pairs.sweep.budget import check_room, row_memory
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.decision import decision_graph
from gpudpc.peaks.classic.density import knn_density
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Choice, Partition, Peaks
from gpudpc.peaks.graph import GraphPeaks
from gpudpc.peaks.lineage import Lineage


def fit(X: Any, parameters: dict[str, Any], graph: Any, sample_weight: Any) -> Fit:
    """Everything that can be refused without reading the rows is refused first."""
    settings, choice = Settings.of(parameters), choice_of(parameters)
    if settings.metric == "precomputed" and issparse(X):
        if settings.method != "graph":
            raise InputError("sparse distances are a neighbour graph, for the graph method only")
        graph = X if graph is None else graph
    if graph is not None and not settings.list_length:
        raise InputError("neighbors serves only the graph method and the knn kernel")
    training = Training.of(X, settings.metric)
    size = len(training.geometry)
    check_room(size, settings.list_length)
    graph = None if graph is None else read_graph(graph, size)
    weights = checked_weights(sample_weight, size)
    training = training.with_preparation(parameters["scale"], parameters["pca"])
    job = partial(_job, training, settings, choice, parameters, graph, weights)
    reserved = row_memory(size, settings.list_length)
    return Execution.of(parameters).run(training.geometry, job, reserved=reserved)


def _job(
    training: Training,
    settings: Settings,
    choice: Choice,
    parameters: dict[str, Any],
    graph: GivenGraph | None,
    weights: Floats | None,
    space: Space,
    shrunk: bool,
) -> Fit:
    with space.monitor.stage("check"):
        space, hashes = validate(space)
        duplicates = without_weightless(space, find_duplicates(space, hashes, weights))
    choice.check_count(len(duplicates.distinct))
    space, settings = resumable(space, settings, parameters, hashes, (graph, weights), shrunk)
    method = _graph_method if settings.method == "graph" else _classic_method
    rng = np.random.default_rng(settings.seed)
    peaks, partition, lists = method(space, duplicates, settings, choice, graph, rng)
    kept, recall = training.kept(space.geometry, hashes), lists.recall if lists else None
    lineage = Lineage.first(partition)
    return Fit(kept, peaks, partition, lineage, space.backend.name, recall, space.monitor.seconds)


def _graph_method(
    space: Space,
    duplicates: Duplicates,
    settings: Settings,
    choice: Choice,
    graph: GivenGraph | None,
    rng: np.random.Generator,
) -> tuple[Peaks, Partition, Neighbors]:
    distinct, has_features = space.select(duplicates.distinct), True
    with space.monitor.stage("neighbours"):
        if graph is None or len(distinct) == 1:
            precise = settings.method == "classic"
            lists = find_neighbors(distinct, settings.list_length, settings.exact, rng, precise)
        else:
            lists = given_neighbors(distinct, graph, duplicates, settings.n_neighbors)
            own = remeasured(distinct, lists)
            lists, has_features = own or lists, own is not None
    has_density = has_features or (graph is not None and graph.distances is not None)
    return *GraphPeaks.fit(distinct, lists, duplicates, choice, has_features, has_density), lists


def _classic_method(
    space: Space,
    duplicates: Duplicates,
    settings: Settings,
    choice: Choice,
    graph: GivenGraph | None,
    rng: np.random.Generator,
) -> tuple[Peaks, Partition, Neighbors | None]:
    rho = lists = counts = None
    if settings.kernel == "knn":
        linked, _, lists = _graph_method(space, duplicates, settings, Choice(), graph, rng)
        assert isinstance(linked, GraphPeaks)
        rho = knn_density(lists.on_host(), duplicates, settings.list_length)[duplicates.inverse]
        counts = linked.tree.counts
    kernel: Any = "cutoff" if settings.kernel == "cutoff" else "gaussian"
    found = decision_graph(
        space, duplicates, kernel, settings.dc, settings.percent, settings.exact, rng, rho
    )
    peaks = ClassicPeaks.of(replace(found, graph_counts=counts))
    partition = peaks.cut(choice, lambda: nullcontext(space))
    partition.halo = peaks.halo(partition, lambda: nullcontext(space))
    return peaks, partition, lists
