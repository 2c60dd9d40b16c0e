"""Several methods run on the same rows, and scored alike."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpudpc.analysis.data import Data, check_count, prepare
from gpudpc.analysis.kmeans import Start, starting_centroids
from gpudpc.analysis.labels import Groups, classes_of, clusters_of
from gpudpc.analysis.methods import (
    METHODS,
    PEAKS,
    MethodOptions,
    check_methods,
    partition,
    takes_all_rows,
)
from gpudpc.analysis.replication import Halves
from gpudpc.analysis.results import Comparison, Result
from gpudpc.analysis.scores import scores_of
from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError
from gpudpc.estimator.execution import Execution
from gpudpc.features import Scale
from gpudpc.pairs.sweep.monitor import Monitor

SAMPLE_ROWS = 8000
SCORED_ROWS = 20_000


def compare(
    X: Any,
    n_clusters: int | None = None,
    truth: Any = None,
    *,
    methods: Sequence[str] = METHODS,
    kmeans_start: Start = "k-means++",
    radius: float | None = None,
    min_samples: int = 5,
    sample: int = SAMPLE_ROWS,
    exact: bool = False,
    replicate: bool = True,
    metric: str = "euclidean",
    scale: Scale = None,
    pca: float | None = None,
    backend: str = "auto",
    memory: float | str | None = None,
    random_state: int = 0,
    progress: bool | str = "auto",
) -> Comparison:
    """Cluster the rows of `X` by each of `methods`, and score each result.

    Without `n_clusters`, density peaks choose their own counts and the others take the graph
    method's; `truth` serves the scores alone. A method that cannot take every row is fitted on
    `sample` of them, and the rest take the label of their nearest sampled row. Scores over all
    pairs are taken on SCORED_ROWS rows at most, unless `exact`.
    """
    methods = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    check_methods(methods or [""])
    check_count("sample", sample, 2)
    check_count("random_state", random_state, 0)
    data = prepare(X, metric, scale, pca, Execution(backend, memory, progress=progress))
    classes = None if truth is None else classes_of(truth, len(data))
    start = starting_centroids(data, kmeans_start)
    if not isinstance(start, str):
        if n_clusters not in (None, len(start)):
            raise InputError(f"{len(start)} starting rows were given for {n_clusters} clusters")
        n_clusters = len(start)
    given = MethodOptions(n_clusters, start, radius, min_samples, random_state)
    if n_clusters is not None and n_clusters > len(data):
        raise InputError(f"{len(data):,} rows cannot form {n_clusters:,} clusters")

    trial = _Trial(data, data.sample(data.matrix_rows(sample), random_state))
    fitted: dict[str, Result] = {}
    settings = given
    if n_clusters is None and not set(methods) <= set(PEAKS):
        fitted["graph"] = graph = trial.fit("graph", given)
        if graph.labels is not None:
            settings = replace(given, n_clusters=int(graph.labels.max()) + 1)

    scored = data.sample(len(data) if exact else SCORED_ROWS, random_state)
    halves = Halves(data, random_state) if replicate else None
    monitor, results = Monitor(progress), {}
    with monitor.stage("compare"):
        for method in monitor.track(methods, len(methods)):
            own = given if method in PEAKS else settings
            result = fitted.get(method) or trial.fit(method, own)
            results[method] = _scored(result, data, classes, scored, halves, own)
    return Comparison(results, settings.n_clusters, data, classes, random_state)


@dataclass(eq=False)
class _Trial:
    """The rows, and the one sample of them that serves every method that needs one."""

    data: Data
    sample: Ints
    sampled: Data = field(init=False)

    def __post_init__(self) -> None:
        self.sampled = self.data.select(self.sample)

    def fit(self, method: str, settings: MethodOptions) -> Result:
        count = len(self.data)
        whole = len(self.sample) == count or takes_all_rows(method, self.data, settings)
        rows, data = (np.arange(count), self.data) if whole else (self.sample, self.sampled)
        began = time.perf_counter()
        try:
            found = partition(method, data, settings)
        except InputError as error:
            return Result(method, note=f"skipped: {error}")
        seconds = time.perf_counter() - began
        labels = found.labels if whole else found.labels[self._nearest_sampled]
        sampling = "" if whole else f"on a sample of {len(rows):,} rows"
        return Result(method, labels, rows, found.tree, seconds, _joined(sampling, found.note))

    @cached_property
    def _nearest_sampled(self) -> Ints:
        nearest = self.data.nearest(np.arange(len(self.data)), self.sample)
        nearest[self.sample] = np.arange(len(self.sample))
        return nearest


def _scored(
    result: Result,
    data: Data,
    classes: Groups | None,
    sample: Ints,
    halves: Halves | None,
    settings: MethodOptions,
) -> Result:
    if result.labels is None:
        return result
    scores = scores_of(data, clusters_of(result.labels, len(data)), classes, sample)
    if halves is None:
        return replace(result, scores=scores)
    replication, fault = halves.replicate(result.method, settings)
    scores = replace(scores, overall=scores.overall | replication)
    return replace(result, scores=scores, note=_joined(result.note, fault))


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))
