"""Clusters scored against true classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from gpudpc.analysis.labels import NOISE, Groups

# The chance term of AMI takes up to rows × the smaller number of groups steps; this is minutes.
_MAX_AMI_STEPS = 2e9


@dataclass(frozen=True, eq=False)
class TruthScores:
    """Precision, recall and F-measure are means over the classes, weighted by their sizes."""

    ari: float
    ami: float
    precision: float
    recall: float
    f_measure: float
    purity: float  # the share of all rows that are of their cluster's commonest class
    entropy: float  # of the classes within a cluster, in bits, weighted by the clusters' sizes
    classes: dict[str, NDArray[Any]]  # columns: each class, and its cluster of highest F-measure


def truth_scores(classes: Groups, clusters: Groups) -> TruthScores:
    """Noise is no cluster, so it lowers recall and purity.

    For entropy, ARI and AMI it is one more group, as in scikit-learn.
    """
    count, n_classes = len(classes.codes), len(classes.names)

    table = contingency_matrix(classes.codes, clusters.codes, sparse=True)
    class_sizes = np.bincount(classes.codes)
    has_noise = int(NOISE in clusters.codes)
    cells = table[:, has_noise:].tocoo()
    cluster_sizes = np.bincount(cells.col, cells.data)
    f_measure = 2 * cells.data / (class_sizes[cells.row] + cluster_sizes[cells.col])

    order = np.lexsort((cells.col, -f_measure))
    found, first = np.unique(cells.row[order], return_index=True)
    best = order[first]
    matches = np.zeros((3, n_classes))  # a class that is all noise keeps its zeros
    matches[:, found] = [
        cells.data[best] / cluster_sizes[cells.col[best]],
        cells.data[best] / class_sizes[found],
        f_measure[best],
    ]
    best_cluster = np.full(n_classes, None)
    best_cluster[found] = clusters.names[cells.col[best]]

    shares = class_sizes / count
    nats = -shares @ np.log(shares) - mutual_info_score(None, None, contingency=table)
    ami_is_quick = count * min(table.shape) <= _MAX_AMI_STEPS
    precision, recall, overall_f = (matches @ class_sizes / count).tolist()
    return TruthScores(
        precision=precision,
        recall=recall,
        f_measure=overall_f,
        purity=float(cells.max(axis=0).sum() / count) if cells.nnz else 0.0,
        entropy=max(0.0, float(nats / np.log(2))),
        ari=adjusted_rand_score(classes.codes, clusters.codes),
        ami=adjusted_mutual_info_score(classes.codes, clusters.codes) if ami_is_quick else np.nan,
        classes={
            "class": classes.names,
            "size": class_sizes,
            "cluster": best_cluster,
            **dict(zip(("precision", "recall", "f_measure"), matches, strict=True)),
        },
    )
