"""A compact model from a fitted one: k-means inside each cluster."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.data.rows import Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.estimator.compact import CompactModel, coordinates, prototype_distances
from gpudpc.estimator.placement import scattered
from gpudpc.estimator.training import Training

_SHARE = 1 / 12  # of the rows' bytes, that the file may take
_HEADER_BYTES = 1536  # of the file; the prototypes of the smallest models may take half as much
_MIN_ROWS_PER_PROTOTYPE = 4
_MAX_PROTOTYPES = 128  # for one cluster
_MAX_SAMPLE = 2048  # of one cluster's rows
_MIN_ROWS = 3  # different ones behind a prototype, or it would give a row away
_SIGMAS = 3


def compacted(
    training: Training, labels: Ints, label_halo: bool, annotations: dict[str, NDArray[Any]]
) -> CompactModel:
    training.check_whole()
    source, metric = _dense_rows(training), training.metric
    # Half precision holds the means of bytes, and leaves room for twice as many.
    dtype = np.dtype({1: np.float16, 8: np.float64}.get(source.host_dtype.itemsize, np.float32))
    budget = max(_SHARE * training.source.nbytes - _HEADER_BYTES, _HEADER_BYTES / 2)
    room = budget / (source.shape[1] * dtype.itemsize + 1)
    rng, found = np.random.default_rng(0), {}
    ids, sizes = np.unique(labels, return_counts=True)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    for label, members in zip(ids, groups, strict=True):
        chosen = np.sort(rng.permutation(members)[:_MAX_SAMPLE])
        rows = coordinates(scattered(source, chosen), metric)
        rows = np.array([*{row.tobytes(): row for row in rows}.values()])
        if len(rows) >= _MIN_ROWS:
            most = min(room * len(members) / len(labels), len(rows) / _MIN_ROWS_PER_PROTOTYPE)
            found[label] = _prototypes(rows, int(np.clip(most, 1, _MAX_PROTOTYPES)), metric)
    too_few = f"fewer than {_MIN_ROWS} different rows, which a prototype would give away"
    if not found:
        raise InputError(f"every cluster has {too_few}")
    if len(found) < len(ids):
        warnings.warn(f"left out {len(ids) - len(found)} clusters of {too_few}", stacklevel=3)
    means, distances = zip(*found.values(), strict=True)
    limits = np.zeros(ids[-1] + 1)
    limits[list(found)] = [each.mean() + _SIGMAS * each.std() for each in distances]
    return CompactModel(
        np.vstack(means).astype(dtype),
        np.repeat(list(found), list(map(len, means))).astype(np.min_scalar_type(ids[-1])),
        limits,
        float(np.median(np.concatenate(distances))) or 1.0,
        metric,
        label_halo,
        training.preparation,
        training.features,
        annotations,
    )


def _dense_rows(training: Training) -> Rows:
    """The training rows, after any scaling and projection."""
    if isinstance(training.data, Rows) and training.metric != "hamming":
        rows = training.source
        rows = rows if training.preparation is None else training.prepared(rows)
        if not isinstance(rows, SparseRows):
            return rows
    raise InputError(
        "compact needs dense rows of numbers, whose means make sense: no bits and no precomputed "
        "distances; for sparse rows, fit with pca="
    )


def _prototypes(rows: Floats, count: int, metric: str) -> tuple[Floats, Floats]:
    """One cluster's prototypes, and the distances that new rows like these would have to them."""
    kmeans = KMeans(count, n_init=1, max_iter=20, random_state=0).fit(rows)
    large = np.bincount(kmeans.labels_, minlength=count) >= _MIN_ROWS
    groups = prototype_distances(rows, kmeans.cluster_centers_[large], metric).argmin(axis=1)
    kept = np.flatnonzero(np.bincount(groups) >= _MIN_ROWS)
    means = np.array([rows[groups == group].mean(axis=0) for group in kept])
    distances = prototype_distances(rows, means, metric)
    # A row draws its own prototype towards it, which a new row does not.
    sizes = np.bincount(groups)[kept][distances.argmin(axis=1)]
    return means, distances.min(axis=1) * sizes / (sizes - 1)
