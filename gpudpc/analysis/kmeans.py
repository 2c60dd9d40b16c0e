"""k-means from scikit-learn, with a choice of starting centroids and a bound on its work."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from gpudpc.analysis.data import Data
from gpudpc.backends.arrays import Floats, Ints
from gpudpc.errors import InputError

STARTS = ("k-means++", "random", "first")
type Start = str | Sequence[int]

# Work is counted in multiplications; an iteration takes rows × clusters × features of them.
MAX_ITERATION_WORK = 5e10
_RESTART_WORK = 1e9
_TOTAL_WORK = 5e11
_SEEDING_ROWS = 10_000


def starting_centroids(data: Data, start: Start) -> str | Floats:
    """The name of a rule, or the coordinates of the rows whose numbers are given."""
    if isinstance(start, str):
        if start not in STARTS:
            raise InputError(
                f"k-means starts from {', '.join(STARTS)} or row numbers, not {start!r}"
            )
        return start
    rows = np.asarray(start)
    if (
        rows.ndim != 1
        or rows.dtype.kind not in "iu"
        or not np.all((rows >= 0) & (rows < len(data)))
    ):
        raise InputError(f"k-means' starting rows must be numbers from 0 to {len(data) - 1}")
    if data.precomputed:
        raise InputError("k-means cannot start from rows of which only distances are known")
    points, units = data.coordinates(rows.astype(np.int64))
    return units.origin + units.unit * _dense(points).astype(np.float64)


def _dense(points: Any) -> Floats:
    return points.toarray() if issparse(points) else points


def kmeans(data: Data, n_clusters: int, start: str | Floats, seed: int) -> tuple[Ints, str]:
    """Labels, and a note on how they were reached."""
    points, units = data.coordinates()
    iterations = int(np.clip(_TOTAL_WORK / (points.size * n_clusters), 20, 300))
    centroids: Floats
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than clusters
        if not isinstance(start, str):
            centroids, note = (start - units.origin) / units.unit, "from the given rows"
        elif start == "first":
            centroids, note = _dense(points[:n_clusters]), "from the first rows"
        else:
            sample = points[data.sample(max(_SEEDING_ROWS, n_clusters), seed)]
            tries = int(np.clip(_RESTART_WORK / (sample.size * n_clusters), 1, 10))
            trial = KMeans(n_clusters, init=start, n_init=tries, random_state=seed).fit(sample)
            centroids = trial.cluster_centers_
            note = f"best of {tries} {start} starts" if tries > 1 else f"one {start} start"
            note += f" among {sample.shape[0]:,} rows" * (sample.shape[0] < len(data))
        model = KMeans(n_clusters, init=centroids, max_iter=iterations, copy_x=False).fit(points)
    if model.n_iter_ == iterations:
        note += f", stopped after {iterations} iterations"
    return model.labels_.astype(np.int64), note
