"""The geometry of points, under the Euclidean, cosine, Manhattan or Hamming metric."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gpudpc.backends.arrays import Array, Ints, dtype_name, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import Frame, Precision, Tile
from gpudpc.data.rows import Index, Rows
from gpudpc.errors import InputError
from gpudpc.pairs.metrics.geometry import (
    NARROW_TOLERANCE,
    WIDE_TOLERANCE,
    Error,
    Geometry,
    Inspection,
    ReferenceOperand,
)

METRICS = ("euclidean", "cosine", "manhattan", "hamming")

_FITS_FLOAT32 = {"float32", "float16", "bfloat16", "int8", "uint8", "int16", "uint16", "bool"}
_SQUARED = (
    Precision("product", "float32"),
    Precision("product", "float64"),
    Precision("squares", "float64"),
)
_ABSOLUTE = (Precision("absolute", "float32"), Precision("absolute", "float64"))
_CENTRE_SAMPLE = 128
# Rounding leaves parallel rows about this far apart, squared, once they have unit length.
_PARALLEL = 4e-30


@dataclass(frozen=True, eq=False)
class RowGeometry(Geometry):
    """Rows of features, dense or sparse, and how their tile values relate to distances."""

    rows: Rows
    metric: str
    largest: float = 1.0  # the largest size of any coordinate, the queries' included
    queries: Rows | None = None  # new rows, as in predict; None if `rows` are their own queries

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def query_rows(self) -> Rows:
        return self.rows if self.queries is None else self.queries

    @property
    def frame(self) -> Frame:
        exponent = math.frexp(self.largest)[1]
        narrow = self.fits_float32(self.rows) and self.fits_float32(self.query_rows)
        cosine = self.metric == "cosine"
        wide = cosine or not narrow or abs(exponent) > 100
        return Frame(math.ldexp(1, -max(-1000, min(exponent, 1000))), cosine, wide)

    @property
    def squared(self) -> bool:
        return self.metric == "euclidean"

    @property
    def sums_squares(self) -> bool:
        """That sum is twice the cosine distance of unit rows, and the Hamming distance of bits."""
        return self.metric != "manhattan"

    @property
    def tolerance(self) -> float:
        return WIDE_TOLERANCE if dtype_name(self.rows.dtype) == "float64" else NARROW_TOLERANCE

    @property
    def zero(self) -> float:
        return _PARALLEL if self.metric == "cosine" else 0.0

    def select(self, index: Ints) -> Self:
        return replace(self, rows=self.rows.select(index))

    def scaled_for(self, largest: float) -> Self:
        return replace(self, largest=largest)

    def distance(self, values: Any) -> Any:
        if self.metric == "cosine":
            return values / 2
        if self.metric == "hamming":
            return values / self.frame.scale**2
        return (np.sqrt(values) if self.squared else values) / self.frame.scale

    def _value(self, distance: float) -> float:
        if self.metric == "cosine":
            return 2 * distance
        if self.metric == "hamming":
            return distance * self.frame.scale**2
        scaled = distance * self.frame.scale
        return scaled * scaled if self.squared else scaled

    @abstractmethod
    def project(self, backend: Backend, index: Index, basis: Array) -> Array:
        """The queries' coordinates times a float32 matrix of features × components."""

    @abstractmethod
    def project_back(self, backend: Backend, index: Index, scores: Array) -> Array:
        """Their transpose times a float32 matrix of rows × components."""

    @staticmethod
    def fits_float32(rows: Rows) -> bool:
        return dtype_name(rows.dtype) in _FITS_FLOAT32


def not_finite(value: float, row: int, column: int) -> InputError:
    fault = "NaN" if math.isnan(value) else "infinity"
    return InputError(f"row {row} contains {fault}, in column {column}")


def without_direction(row: int) -> InputError:
    return InputError(f"row {row} is all zeros, so it has no cosine distance")


@dataclass(frozen=True, eq=False)
class Points(RowGeometry):
    """Dense rows. They have centroids, so that they can be indexed."""

    dense = True

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    @property
    def precisions(self) -> tuple[Precision, ...]:
        if self.sums_squares:
            return _SQUARED
        return _ABSOLUTE[1:] if self.frame.wide else _ABSOLUTE

    def coordinates(self, backend: Backend, index: Index, dtype: str = "float64") -> Array:
        """These queries on the backend's device, in the units of tile values."""
        raw = backend.asarray(self.query_rows.gather(index))
        return backend.kernels.coordinates(raw, self.frame, dtype)

    def inspect(self, backend: Backend, block: slice) -> Inspection:
        xp = backend.xp
        raw = backend.asarray(self.rows.take(block))
        narrow = self.fits_float32(self.rows)
        rows = xp.astype(raw, xp.float32 if narrow else xp.float64, copy=False)
        extremes = float(xp.max(rows)), -float(xp.min(rows))
        if not all(map(math.isfinite, extremes)):
            row, column = np.argwhere(~np.isfinite(to_host(rows)))[0]
            raise not_finite(float(rows[int(row), int(column)]), block.start + row, column)
        if self.metric == "cosine":
            empty = np.flatnonzero(~to_host(xp.any(rows != 0, axis=1)))
            if len(empty):
                raise without_direction(block.start + empty[0])
        return Inspection(max(extremes), to_host(backend.library.row_hashes(rows)))

    def reference_operand(self, backend: Backend, index: Index) -> ReferenceOperand:
        return _PointsOperand(self, backend, backend.asarray(self.rows.gather(index)))

    def pair_values(self, backend: Backend, queries: Array, others: Array) -> Array:
        first, second = self.query_rows.gather(queries), self.rows.gather(others)
        values = backend.kernels.pair_values(
            backend.asarray(first), backend.asarray(second), self.frame, self.sums_squares
        )
        return backend.xp.where(values > self.zero, values, 0.0)

    def project(self, backend: Backend, index: Index, basis: Array) -> Array:
        return backend.library.matmul(self._narrow(backend, index), backend.asarray(basis))

    def project_back(self, backend: Backend, index: Index, scores: Array) -> Array:
        return backend.library.matmul(self._narrow(backend, index).T, backend.asarray(scores))

    def _narrow(self, backend: Backend, index: Index) -> Array:
        points = self.coordinates(backend, index, "float32")
        return backend.xp.astype(points, backend.xp.float32, copy=False)


class _PointsOperand(ReferenceOperand):
    """Products are taken about the references' mean, so their error follows that block's spread."""

    def __init__(self, points: Points, backend: Backend, raw: Array) -> None:
        self._points, self._backend, self._raw = points, backend, raw
        self._frame = points.frame
        self._prepared: dict[Precision, tuple[Array, Array, Error]] = {}

    def tile(self, queries: Index, precision: Precision, own: Array | None = None) -> Tile:
        centre, columns, _ = self._prepare(precision)
        raw = self._backend.asarray(self._points.query_rows.gather(queries))
        rows = self._backend.kernels.operand(raw, self._frame, precision, centre, False)
        return Tile(precision, rows, columns, own)

    def error(self, precision: Precision) -> Error:
        return self._prepare(precision)[2]

    def _prepare(self, precision: Precision) -> tuple[Array, Array, Error]:
        if precision not in self._prepared:
            kernels = self._backend.kernels
            sample = self._raw[:: 1 + self._raw.shape[0] // _CENTRE_SAMPLE, :]
            points = kernels.coordinates(sample, self._frame, precision.dtype)
            centre = self._backend.xp.mean(points, axis=0)
            columns = kernels.operand(self._raw, self._frame, precision, centre, True)
            self._prepared[precision] = centre, columns, self._bound(precision, columns)
        return self._prepared[precision]

    def _bound(self, precision: Precision, columns: Array) -> Error:
        if precision == self._points.precisions[-1]:
            return Error()
        limits = np.finfo(precision.dtype)
        relative = float(limits.eps) * self._backend.kernels.rounding(precision, self._points.width)
        underflow = float(limits.tiny) * 1e4
        spread = self._backend.kernels.spread(columns) if precision.form == "product" else 0.0
        return Error(relative * spread + underflow, relative)
