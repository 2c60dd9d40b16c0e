"""Scores that need no true classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.metrics import davies_bouldin_score, euclidean_distances

from gpudpc.analysis.data import Data
from gpudpc.analysis.labels import NOISE, Groups
from gpudpc.backends.arrays import Floats, Ints
from gpudpc.data.rows import ArrayRows
from gpudpc.features.blocks import block_slices
from gpudpc.pairs.reductions.label_sums import label_sums

_MAX_DAVIES_BOULDIN_CLUSTERS = 5000  # scikit-learn holds several matrices of clusters × clusters


@dataclass(frozen=True, eq=False)
class InternalScores:
    """Noise rows are left out of every score. A score that is not defined is NaN."""

    silhouette: float
    davies_bouldin: float
    within_error: float  # the mean distance over a cluster's distinct pairs, summed over clusters
    sum_of_squares: float
    silhouettes: Floats  # of each row; NaN for noise, and outside the sample
    clusters: dict[str, NDArray[Any]]  # columns: each cluster's size and its part in the scores


def internal_scores(data: Data, groups: Groups, sample: Ints) -> InternalScores:
    """The scores over all pairs are taken among the rows of `sample`, the others on every row."""
    count = len(groups.names)
    rows = sample[groups.codes[sample] != NOISE]
    labels = groups.codes[rows]
    sizes = np.bincount(labels, minlength=count)

    silhouettes, within = np.full(len(data), np.nan), np.zeros(count)
    if len(rows):
        with data.select(rows).space() as space, space.monitor.stage("silhouette"):
            sums = label_sums(space, labels)
        others = sizes[labels] - 1
        own = sums.own / np.maximum(others, 1)
        within = np.bincount(labels, own, count) / np.maximum(sizes, 1)
        if np.count_nonzero(sizes) > 1:
            larger = np.maximum(own, sums.nearest)
            defined = (others > 0) & (larger > 0)  # the others score 0, as Rousseeuw has it
            silhouettes[rows] = defined * (sums.nearest - own) / np.where(defined, larger, 1)
    by_cluster = np.bincount(labels, silhouettes[rows], count) / np.where(sizes, sizes, np.nan)

    squares, davies_bouldin = _centroid_scores(data, groups)
    return InternalScores(
        silhouette=float(silhouettes[rows].mean()) if len(rows) else np.nan,
        davies_bouldin=davies_bouldin,
        within_error=float(within.sum()) if len(rows) else np.nan,
        sum_of_squares=float(squares.sum()) if count else np.nan,
        silhouettes=silhouettes,
        clusters={
            "cluster": groups.names,
            "size": np.bincount(groups.codes[groups.codes != NOISE], minlength=count),
            "silhouette": by_cluster,
            "within_error": np.where(sizes, within, np.nan),
            "sum_of_squares": squares,
        },
    )


def _centroid_scores(data: Data, groups: Groups) -> tuple[Floats, float]:
    """Each cluster's sum of squares, and the Davies-Bouldin index. Both are Euclidean."""
    count = len(groups.names)
    if data.precomputed or not count:
        return np.full(count, np.nan), np.nan
    order = np.argsort(groups.codes, kind="stable")[np.count_nonzero(groups.codes == NOISE) :]
    labels = groups.codes[order]
    points, units = data.coordinates(order)
    defined = 1 < count < min(len(labels), _MAX_DAVIES_BOULDIN_CLUSTERS + 1)
    if issparse(points):
        squares, davies_bouldin = _sparse_scores(points.astype(np.float64), labels, defined)
        return squares * units.unit**2, davies_bouldin
    clusters = np.split(points, np.flatnonzero(np.diff(labels)) + 1)
    squares = np.array([_sum_of_squares(rows) for rows in clusters])
    return squares * units.unit**2, davies_bouldin_score(points, labels) if defined else np.nan


def _sparse_scores(points: csr_array, labels: Ints, defined: bool) -> tuple[Floats, float]:
    """The same from sparse centroids; scikit-learn's index takes only dense rows."""
    sizes, count = np.bincount(labels), len(labels)
    centroids = csr_array((1 / sizes[labels], (labels, np.arange(count)))) @ points
    centroids.sort_indices()
    rows = np.repeat(np.arange(count), np.diff(points.indptr))
    at_centroid = centroids[labels[rows], points.indices] if points.nnz else points.data
    own = np.bincount(rows, points.data * (points.data - 2 * at_centroid), count)
    squares = np.maximum(own + centroids.multiply(centroids).sum(axis=1)[labels], 0)
    totals = np.bincount(labels, squares).astype(np.float64)
    if not defined:
        return totals, np.nan
    scatter, apart = np.bincount(labels, np.sqrt(squares)) / sizes, euclidean_distances(centroids)
    ratios = (scatter[:, None] + scatter) / np.where(apart > 0, apart, np.inf)
    return totals, float(ratios.max(axis=1).mean())


def _sum_of_squares(rows: Floats) -> float:
    mean = rows.mean(axis=0, dtype=np.float64)
    gaps = (rows[block] - mean for block in block_slices(ArrayRows(rows)))
    return sum(float(np.vdot(gap, gap)) for gap in gaps)
