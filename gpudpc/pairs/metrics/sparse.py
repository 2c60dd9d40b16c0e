"""The geometry of sparse rows. Tiles are computed on the host, from the values that are stored."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.cpu import sparse as loops
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.data.rows import Index, Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.pairs.metrics.geometry import Error, Inspection, ReferenceOperand
from gpudpc.pairs.metrics.points import RowGeometry, not_finite, without_direction


@dataclass(frozen=True, eq=False)
class SparsePoints(RowGeometry):
    """Centroids of sparse rows are dense, so there is no inverted file and search is exact."""

    precisions = (
        Precision("product", "float32"),
        Precision("product", "float64"),
        Precision("squares", "float64"),
    )

    @property
    def width(self) -> int:
        stored = (_sparse(rows).matrix.nnz / len(rows) for rows in (self.rows, self.query_rows))
        return 1 + int(2 * max(stored))

    def inspect(self, backend: Backend, block: slice) -> Inspection:
        rows = _sparse(self.rows).sparse(block)
        values = rows.data.astype(np.float32 if self.fits_float32(self.rows) else np.float64)
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            row = rows.indptr.searchsorted(bad[0], "right") - 1
            raise not_finite(values[bad[0]], block.start + row, rows.indices[bad[0]])
        if self.metric == "cosine" and len(empty := np.flatnonzero(np.diff(rows.indptr) == 0)):
            raise without_direction(block.start + empty[0])
        # Dense rows' own hash, to which zeros add nothing.
        words = values.view(np.int32).reshape(len(values), values.itemsize // 4)
        terms = words * self._hash_weights[rows.indices]
        hashes = np.diff(np.r_[0, np.cumsum(terms.sum(axis=1))][rows.indptr])
        return Inspection(float(np.abs(values).max(initial=0)), hashes)

    @cached_property
    def _hash_weights(self) -> Array:
        shape = self.rows.shape[1], 1 if self.fits_float32(self.rows) else 2
        return np.random.default_rng(0).integers(2**63, size=shape) | 1

    def reference_operand(self, backend: Backend, index: Index) -> ReferenceOperand:
        return _SparseOperand(self, backend, self.scaled(self.rows, index))

    def pair_values(self, backend: Backend, queries: Array, others: Array) -> Array:
        first, second = self.scaled(self.query_rows, queries), self.scaled(self.rows, others)
        values = np.empty(first.shape[0])
        loops.pair_values(_arrays(first), _arrays(second), self.sums_squares, values)
        return backend.asarray(np.where(values > self.zero, values, 0.0))

    def project(self, backend: Backend, index: Index, basis: Array) -> Array:
        rows = self.scaled(self.query_rows, index).astype(np.float32)
        return backend.asarray(rows @ to_host(basis))

    def project_back(self, backend: Backend, index: Index, scores: Array) -> Array:
        rows = self.scaled(self.query_rows, index).astype(np.float32)
        return backend.asarray(rows.T @ to_host(scores))

    def scaled(self, rows: Rows, index: slice | Array) -> csr_array:
        """These rows in float64, in the units of tile values."""
        block, frame = _sparse(rows).sparse(index), self.frame
        block.data = np.multiply(block.data, frame.scale, dtype=np.float64)
        if frame.unit_length:
            loops.to_unit_length(_arrays(block)[0], block.data)
        return block


class _SparseOperand(ReferenceOperand):
    def __init__(self, points: SparsePoints, backend: Backend, columns: csr_array) -> None:
        self._points, self._backend, self._columns = points, backend, columns
        self._squares = points.sums_squares
        self._by_feature = columns.tocsc()
        self._norms = self._norms_of(columns)
        self._prepared: dict[str, tuple[Any, Array]] = {}

    def tile(self, queries: Index, precision: Precision, own: Array | None = None) -> Tile:
        rows, dtype = self._points.scaled(self._points.query_rows, queries), precision.dtype
        values = np.empty((rows.shape[0], len(self._norms)), dtype)
        if precision.form == "product":
            if dtype not in self._prepared:
                self._prepared[dtype] = _arrays(self._by_feature, dtype), self._norms.astype(dtype)
            ours = _arrays(rows, dtype), self._norms_of(rows).astype(dtype)
            loops.by_products(*ours, *self._prepared[dtype], self._squares, values)
        else:
            loops.by_differences(_arrays(rows), _arrays(self._columns), self._squares, values)
        return Tile(Precision("stored", dtype), self._backend.asarray(values), None, own)

    def error(self, precision: Precision) -> Error:
        if precision.form != "product":
            return Error()
        limits, terms = np.finfo(precision.dtype), np.diff(self._columns.indptr).max()
        # Each term is rounded against the sum of both norms, which is at most twice the value
        # and three times the column's norm.
        share = float(limits.eps) * (2 + math.sqrt(terms))
        return Error(3 * share * float(self._norms.max()) + float(limits.tiny) * 1e4, 2 * share)

    def _norms_of(self, rows: csr_array) -> Array:
        return loops.norms(_arrays(rows)[0], rows.data, self._squares)


def _sparse(rows: Rows) -> SparseRows:
    assert isinstance(rows, SparseRows)
    return rows


def _arrays(matrix: Any, dtype: str = "float64") -> loops.Compressed:
    """In fixed dtypes, so that few versions of a loop are compiled."""
    parts = (matrix.indptr, np.int64), (matrix.indices, np.int32), (matrix.data, dtype)
    offsets, positions, values = (np.ascontiguousarray(part, kind) for part, kind in parts)
    return offsets, positions, values
