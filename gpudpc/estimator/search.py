"""The training rows nearest to new rows, on a space that stays open from call to call."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.data.rows import Rows
from gpudpc.data.validation import validate
from gpudpc.errors import InputError
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.inputs import as_array, as_rows
from gpudpc.estimator.placement import is_far
from gpudpc.estimator.training import Training
from gpudpc.neighbors import Index
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import RowGeometry
from gpudpc.pairs.metrics.sparse_matrix import nearest_in_graph
from gpudpc.pairs.reductions.closest import closest_to_queries
from gpudpc.pairs.sweep.executor import Threads
from gpudpc.pairs.sweep.monitor import Monitor
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.clusters import Peaks
from gpudpc.peaks.graph import GraphPeaks
from gpudpc.peaks.graph.density import NEAR

# From here on, an exact search for the nearest row gains by partitioning the rows first.
_MANY_QUERIES = 256


@dataclass(frozen=True, eq=False)
class _Opened:
    key: tuple[Execution, int]  # with the process's id, since threads do not survive a fork
    space: Space  # of the indexed rows
    index: Index
    rows: Ints  # their numbers among the training rows


@dataclass(eq=False)
class Search:
    """Threads may share it: what it keeps is replaced whole, and never changed."""

    training: Training
    peaks: Peaks
    _opened: _Opened | None = None

    def nearest(self, X: Any, execution: Execution) -> tuple[Ints, Floats]:
        """Rows × neighbours, nearest first: row numbers and distances. Classic models give one."""
        training, size = self.training, len(self.peaks.rho)
        if training.metric == "precomputed" and issparse(X):
            nearest, distance = nearest_in_graph(X, training.data, size)
            return nearest[:, None], distance[:, None]
        if training.metric == "precomputed":
            columns = getattr(getattr(self.peaks, "duplicates", None), "distinct", np.arange(size))
            return _by_distances(X, size, columns, self._count)
        points = training.unchanged()
        assert isinstance(points, RowGeometry)
        queries, opened = training.prepared(as_rows(X, least=1)), self._opened
        if opened is not None and opened.key == (execution, os.getpid()) and not is_far(queries):
            with opened.space.backend.library.running():
                return self._search(opened, queries)
        job, pairs = partial(self._open_and_search, execution), size * max(size, len(queries))
        return execution.run(replace(points, queries=queries), job, pairs)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": None}

    @property
    def _count(self) -> int:
        return NEAR if isinstance(self.peaks, GraphPeaks) else 1

    def _open_and_search(
        self, execution: Execution, space: Space, shrunk: bool
    ) -> tuple[Ints, Floats]:
        points = space.geometry
        assert isinstance(points, RowGeometry)
        space = space.of(replace(points, queries=None))
        index, rows = self._index(space)
        opened = _Opened((execution, os.getpid()), space.select(rows), index, rows)
        with space.monitor.stage("predict"):
            found = self._search(opened, points.query_rows)
        if execution.client is None and points.rows.in_memory:
            threads = Threads(space.backend)  # they end when the model is collected
            lasting = replace(opened.space, executor=threads, threads=threads, monitor=Monitor())
            self._opened = replace(opened, space=lasting)
        return found

    def _index(self, space: Space) -> tuple[Index, Ints]:
        everyone = np.arange(len(space))
        if not isinstance(self.peaks, GraphPeaks):
            return Index.flat(len(space)), everyone
        duplicates = self.peaks.duplicates
        others = np.flatnonzero(duplicates.first != everyone)
        # A row of no weight is in no index, yet it must find itself.
        if space.pair_values(others, duplicates.first[others]).any():
            return Index.flat(len(space)), everyone
        rows = duplicates.distinct
        return self.peaks.neighbors.index or Index.flat(len(rows)), rows

    def _search(self, opened: _Opened, queries: Rows) -> tuple[Ints, Floats]:
        space, points = opened.space, opened.space.geometry
        assert isinstance(points, RowGeometry)
        alone = space.of(geometry_of(queries, points.metric))
        if len(queries) < _MANY_QUERIES:
            largest = alone.geometry.inspect(space.backend, slice(0, len(queries))).largest
        else:
            largest = getattr(validate(alone)[0].geometry, "largest", 1.0)
        both = space.of(replace(points, queries=queries, largest=max(points.largest, largest)))
        if self._count == 1 and len(queries) >= _MANY_QUERIES:
            nearest, distance = closest_to_queries(both, np.random.default_rng(0))
            return nearest[:, None], distance[:, None]
        places, distances = map(to_host, opened.index.search(both, self._count))
        return opened.rows[places], distances.astype(np.float64)


def _by_distances(X: Any, size: int, columns: Ints, count: int) -> tuple[Ints, Floats]:
    distances = to_host(X.take(slice(0, len(X))) if isinstance(X, Rows) else as_array(X, flat=True))
    if distances.ndim == 1 and len(distances) == size * (size - 1) // 2:
        distances = Matrix(distances).block(slice(0, size), slice(0, size))
    if distances.ndim != 2 or distances.shape[1] != size:
        raise InputError(
            f"predict needs each new row's distances to the {size} training rows; "
            f"got shape {distances.shape}"
        )
    least, most = distances.min(axis=1), distances.max(axis=1)
    faults = {"NaN or infinity": ~np.isfinite(most), "a negative distance": least < -1e-5 * most}
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"row {rows.argmax()} contains {fault}")
    count = min(count, len(columns))
    nearest = np.empty((len(distances), count), np.int64)
    for found, row in zip(nearest, distances, strict=True):
        listed = columns[np.argpartition(row[columns], count - 1)[:count]]
        found[:] = listed[np.argsort(row[listed])]
        found[0] = row.argmin()
    lengths = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    # Rounding can leave a row a little way from itself.
    lengths[lengths[:, 0] <= 1e-5 * most, 0] = 0
    return nearest, lengths.clip(min=0)
