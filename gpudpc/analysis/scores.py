"""Every score of one labelling."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpudpc.analysis.data import Data, check_count, prepare
from gpudpc.analysis.internal import internal_scores
from gpudpc.analysis.labels import NOISE, Groups, classes_of, clusters_of
from gpudpc.analysis.methods import MethodOptions, check_methods
from gpudpc.analysis.replication import Halves
from gpudpc.analysis.tables import as_text
from gpudpc.analysis.truth import truth_scores
from gpudpc.backends.arrays import Floats, Ints
from gpudpc.estimator.execution import Execution
from gpudpc.features import Scale

type Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """`scores["silhouette"]` is short for `scores.overall["silhouette"]`. Undefined is NaN."""

    overall: dict[str, float]
    clusters: Columns
    classes: Columns | None  # None without true classes
    silhouettes: Floats  # one for each row
    note: str = ""

    def __getitem__(self, name: str) -> float:
        return self.overall[name]

    def __repr__(self) -> str:
        table = as_text({"score": list(self.overall), "value": list(self.overall.values())})
        return f"{table}\n\n{self.note}".rstrip()


def score(
    X: Any,
    labels: Any,
    truth: Any = None,
    *,
    replicate: str | Literal[False] = "graph",
    sample: int | None = None,
    metric: str = "euclidean",
    scale: Scale = None,
    pca: float | None = None,
    backend: str = "auto",
    memory: float | str | None = None,
    random_state: int = 0,
    progress: bool | str = "auto",
) -> Scores:
    """Score any labels of the rows of `X`, in which -1 is noise, and against `truth` if given.

    The scores over all pairs are exact, unless `sample` limits them to that many random rows.
    Labels do not say how they were made, so replication uses the method `replicate` at their count.
    """
    check_methods([replicate] if replicate else [])
    if sample is not None:
        check_count("sample", sample, 2)
    check_count("random_state", random_state, 0)
    data = prepare(X, metric, scale, pca, Execution(backend, memory, progress=progress))
    clusters = clusters_of(labels, len(data))
    classes = None if truth is None else classes_of(truth, len(data))
    rows = data.sample(len(data) if sample is None else sample, random_state)
    scores = scores_of(data, clusters, classes, rows)
    if not replicate:
        return scores
    settings = MethodOptions(max(len(clusters.names), 1), seed=random_state)
    halves = Halves(data, random_state)
    replication, fault = halves.replicate(replicate, settings)
    note = fault or f"replication by the {replicate} method"
    return replace(scores, overall=scores.overall | replication, note=note)


def scores_of(data: Data, clusters: Groups, classes: Groups | None, sample: Ints) -> Scores:
    """All but replication, which needs a method."""
    external = None if classes is None else truth_scores(classes, clusters)
    internal = internal_scores(data, clusters, sample)
    overall: dict[str, float] = {
        "clusters": len(clusters.names),
        "noise": float(np.mean(clusters.codes == NOISE)),
        **{
            entry.name: float(getattr(record, entry.name))
            for record in (external, internal)
            if record is not None
            for entry in fields(record)
            if entry.type is float
        },
        "scored_rows": len(sample),
    }
    by_class = None if external is None else external.classes
    return Scores(overall, internal.clusters, by_class, internal.silhouettes)
