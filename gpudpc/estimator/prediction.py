"""The nearest training row to each new row."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.errors import InputError
from gpudpc.estimator.inputs import as_array, as_rows
from gpudpc.estimator.running import Means
from gpudpc.estimator.training import Training
from gpudpc.pairs.closest import closest_to_guests
from gpudpc.pairs.geometries import geometry_of
from gpudpc.pairs.intake import inspect
from gpudpc.pairs.matrix import Matrix
from gpudpc.pairs.points import RowGeometry
from gpudpc.pairs.rows import Rows
from gpudpc.pairs.space import Space
from gpudpc.pairs.sparse_matrix import nearest_in_graph


def nearest_training_rows(X: Any, training: Training, means: Means) -> tuple[Ints, Floats]:
    """For each row of X, the nearest training row and the distance to it."""
    if training.metric == "precomputed" and issparse(X):
        return nearest_in_graph(X, training.data, len(training.geometry))
    if training.metric == "precomputed":
        return _nearest_by_distances(X, len(training.geometry))
    points = training.unchanged()
    assert isinstance(points, RowGeometry)
    guests = training.prepared(as_rows(X, least=1))

    def job(space: Space, shrunk: bool) -> tuple[Ints, Floats]:
        assert isinstance(space.geometry, RowGeometry)
        checked, _ = inspect(space.of(geometry_of(space.geometry.visitors, points.metric)))
        assert isinstance(checked.geometry, RowGeometry)
        largest = max(points.largest, checked.geometry.largest)
        with space.monitor.stage("predict"):
            both = space.of(replace(space.geometry, largest=largest))
            return closest_to_guests(both, np.random.default_rng(0))

    return means.run(replace(points, guests=guests), job, len(points) * len(guests))


def _nearest_by_distances(X: Any, size: int) -> tuple[Ints, Floats]:
    distances = to_host(X.take(slice(0, len(X))) if isinstance(X, Rows) else as_array(X, flat=True))
    if distances.ndim == 1 and len(distances) == size * (size - 1) // 2:
        distances = Matrix(distances).block(slice(0, size), slice(0, size))
    if distances.ndim != 2 or distances.shape[1] != size:
        raise InputError(
            f"predict needs each new row's distances to the {size} training rows; "
            f"got shape {distances.shape}"
        )
    nearest = distances.argmin(axis=1)
    least, most = distances[np.arange(len(nearest)), nearest], distances.max(axis=1)
    faults = {"NaN or infinity": ~np.isfinite(most), "a negative distance": least < -1e-5 * most}
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"row {rows.argmax()} contains {fault}")
    return nearest, np.maximum(least, 0).astype(np.float64)
