"""The prepared rows, or the distances, in each form that a method or a score asks for."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.backends.host import free_host_memory
from gpudpc.data.rows import ArrayRows
from gpudpc.data.rows.bits import BitRows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.data.validation import validate
from gpudpc.errors import InputError
from gpudpc.estimator import DensityPeaks
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.inputs import feature_columns
from gpudpc.estimator.settings import Settings
from gpudpc.estimator.training import Training
from gpudpc.features import Preparation, Scale
from gpudpc.features.preparation import rows_of
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import Points, RowGeometry
from gpudpc.pairs.metrics.sparse_matrix import SparseMatrix
from gpudpc.pairs.reductions.closest import closest_to_queries
from gpudpc.pairs.reductions.distances import distance_matrix
from gpudpc.pairs.sweep.space import Space, split

_BYTES_PER_PAIR = 32  # a matrix of distances, and the copies that a method makes of it
_STRIP_ROWS = 1000
_TYPICAL_ROWS = 1000


class Units(NamedTuple):
    """A row is origin + unit × its coordinates."""

    origin: Floats
    unit: float


@dataclass(frozen=True, eq=False)
class Data:
    geometry: Geometry
    execution: Execution
    preparation: Preparation | None = None

    def __len__(self) -> int:
        return len(self.geometry)

    @property
    def metric(self) -> str:
        return self.geometry.metric if isinstance(self.geometry, RowGeometry) else "precomputed"

    @property
    def precomputed(self) -> bool:
        return self.metric == "precomputed"

    def space(self) -> AbstractContextManager[Space]:
        return self.execution.open(self.geometry)

    def sample(self, most: int, seed: int) -> Ints:
        """Every row's number, or those of `most` random rows, ascending."""
        return np.sort(np.random.default_rng(seed).permutation(len(self))[:most])

    def select(self, rows: Ints) -> "Data":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        if not isinstance(self.geometry, Points) or isinstance(self.geometry.rows, BitRows):
            return replace(self, geometry=self.geometry.select(rows))
        gathered = ArrayRows(self.geometry.rows.take(rows))
        return replace(self, geometry=replace(self.geometry, rows=gathered))

    def distances(self, rows: Ints, columns: Ints) -> Floats:
        with self.execution.open(self.geometry, len(rows) * len(columns)) as space:
            return distance_matrix(space, rows, columns)

    @cached_property
    def matrix(self) -> Floats:
        """Every distance. See `matrix_rows` for how many rows may have one."""
        rows = np.arange(len(self))
        matrix = np.zeros((len(self), len(self)))
        for strip in split(0, len(self), _STRIP_ROWS):
            rest = slice(strip.start, None)
            upper = np.triu(self.distances(rows[strip], rows[rest]), 1)
            matrix[strip, rest] = upper
            matrix[rest, strip] += upper.T
        return matrix

    def matrix_rows(self, wanted: int) -> int:
        """How many rows, up to `wanted`, can have a matrix of distances within the budget."""
        with self.execution.open(self.geometry, pairs=0, light=True) as space:
            budget = min(space.memory, free_host_memory())
        return min(wanted, math.isqrt(budget // _BYTES_PER_PAIR))

    def nearest(self, rows: Ints, among: Ints) -> Ints:
        """For each of `rows`, the place in `among` of its nearest row."""
        references, queries = self.select(among).geometry, self.select(rows).geometry
        if isinstance(references, RowGeometry) and isinstance(queries, RowGeometry):
            both = replace(references, queries=queries.rows)
            with self.execution.open(both, len(rows) * len(among)) as space:
                return closest_to_queries(space, np.random.default_rng(0))[0]
        parts = split(0, len(rows), _STRIP_ROWS)
        return np.concatenate([self.distances(rows[part], among).argmin(axis=1) for part in parts])

    def coordinates(self, rows: Ints | None = None) -> tuple[Any, Units]:
        """A new array of points near the origin and near 1 in size, as scikit-learn needs them.

        Under the cosine metric, they are the rows at unit length. Sparse rows stay sparse.
        """
        assert isinstance(self.geometry, RowGeometry)
        source, width = self.geometry.rows, self.geometry.rows.shape[1]
        chosen = source if rows is None else source.select(rows)
        if isinstance(chosen, SparseRows):
            return _sparse_coordinates(chosen, self.geometry)
        if self.metric == "cosine":
            return Preparation(width, "unit").transform(chosen), Units(np.zeros(width), 1.0)
        typical = to_host(source.take(self.sample(_TYPICAL_ROWS, 0))).astype(np.float64)
        origin = np.median(typical, axis=0)
        gaps = np.abs(typical - origin).max(axis=1)
        unit = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
        moved = Preparation(width, "divisors", origin, np.full(width, unit))
        return moved.transform(chosen), Units(origin, unit)

    def euclidean(self) -> "Data":
        """The same points under the Euclidean metric. Precomputed distances stay as they are."""
        if not isinstance(self.geometry, RowGeometry) or self.metric == "euclidean":
            return self
        if self.metric != "cosine":
            return replace(self, geometry=replace(self.geometry, metric="euclidean"))
        return replace(self, geometry=geometry_of(rows_of(self.coordinates()[0]), "euclidean"))

    def density_peaks(self, method: str, n_clusters: int | None, seed: int) -> Ints:
        geometry = self.geometry
        given: Any
        if isinstance(geometry, Matrix):
            given = geometry.stored if geometry.selected is None else self.matrix
        else:
            assert isinstance(geometry, RowGeometry)
            given = geometry.rows.packed if isinstance(geometry.rows, BitRows) else geometry.rows
        model = DensityPeaks(n_clusters, method=method, metric=self.metric, random_state=seed)
        return to_host(model.set_params(**vars(self.execution)).fit_predict(given))


def _sparse_coordinates(rows: SparseRows, geometry: RowGeometry) -> tuple[csr_array, Units]:
    width, cosine = rows.shape[1], geometry.metric == "cosine"
    unit = 1.0 if cosine else 1 / geometry.frame.scale
    scaling = Preparation(width, "unit" if cosine else "divisors", None, np.full(width, unit))
    points = scaling.keeping_sparse(rows, geometry.metric).matrix
    # scikit-learn's k-means takes only 32-bit positions.
    parts = points.data, points.indices.astype(np.int32), points.indptr.astype(np.int32)
    return csr_array(parts, points.shape), Units(np.zeros(width), unit)


def prepare(X: Any, metric: str, scale: Scale, pca: float | None, execution: Execution) -> Data:
    """Check, scale and project the input, as `DensityPeaks` does."""
    Settings.of(DensityPeaks(metric=metric, scale=scale, pca=pca, **vars(execution)).get_params())
    X = feature_columns(X, distances=metric == "precomputed")
    training = Training.of(X, metric).with_preparation(scale, pca)
    if isinstance(training.geometry, SparseMatrix):
        raise InputError("scores need every distance, and a sparse graph has only some")
    with execution.open(training.geometry, pairs=0) as space:
        checked = validate(space)[0].geometry
    geometry = training.geometry
    if isinstance(geometry, RowGeometry) and isinstance(checked, RowGeometry):
        geometry = replace(geometry, largest=checked.largest)
    return Data(geometry, execution, training.preparation)


def check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}; got {value!r}")
