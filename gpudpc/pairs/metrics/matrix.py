"""The geometry of precomputed distances, square or in SciPy's condensed form."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.data.rows import Index, positions
from gpudpc.errors import InputError
from gpudpc.pairs.metrics.geometry import (
    WIDE_TOLERANCE,
    Error,
    Geometry,
    Inspection,
    ReferenceOperand,
)

# Faults below this share of the distances' size are taken for float32 rounding. A diagonal made
# through squared distances carries the square root of that rounding.
_ROUNDING = 1e-5
_DIAGONAL_ROUNDING = 2e-3


def side_of(stored: NDArray[Any]) -> int:
    """The number of rows that a square or condensed matrix stands for."""
    if stored.ndim == 1:
        side = (1 + math.isqrt(1 + 8 * len(stored))) // 2
        if side * (side - 1) // 2 != len(stored):
            raise InputError(
                f"{len(stored)} condensed distances are not n(n-1)/2 for any number of rows n"
            )
        return side
    if stored.ndim != 2 or stored.shape[0] != stored.shape[1]:
        raise InputError(f"the distance matrix is not square: its shape is {stored.shape}")
    return stored.shape[0]


@dataclass(frozen=True, eq=False)
class Matrix(Geometry):
    stored: NDArray[Any]
    selected: Ints | None = None

    precisions = (Precision("stored", "float64"),)
    precomputed = True
    squared = False
    tolerance = WIDE_TOLERANCE

    def __len__(self) -> int:
        return side_of(self.stored) if self.selected is None else len(self.selected)

    @property
    def width(self) -> int:
        return side_of(self.stored)

    def select(self, index: Ints) -> "Matrix":
        return replace(self, selected=self._stored_rows(index))

    def block(self, rows: Index, columns: Index) -> Floats:
        """The stored distances between two lists of rows."""
        down, across = self._stored_rows(rows), self._stored_rows(columns)
        if self.stored.ndim == 1:
            return self._entries(down[:, None], across)
        # Whole runs of a row copy many times faster than its entries one by one.
        first = across.min()
        runs = self.stored[down, first : across.max() + 1]
        if self.selected is not None or not isinstance(columns, slice):
            runs = runs.take(across - first, axis=1)
        return runs.astype(np.float64, copy=False)

    def inspect(self, backend: Backend, block: slice) -> Inspection:
        everything = slice(0, len(self))
        rows = self.block(block, everything)
        diagonal = np.arange(len(rows)), positions(block)

        def refuse(faults: Any, problem: str) -> None:
            if faults.any():
                row, column = np.argwhere(faults)[0]
                place = f"row {block.start + row}, column {column}"
                raise InputError(f"the distance matrix {problem}: {place} is {rows[row, column]:g}")

        refuse(~np.isfinite(rows), "contains NaN or infinity")
        sizes = np.abs(rows).max(axis=1, keepdims=True)
        on_diagonal = np.zeros(rows.shape, bool)
        on_diagonal[diagonal] = np.abs(rows[diagonal]) > _DIAGONAL_ROUNDING * sizes[:, 0]
        refuse(on_diagonal, "has a diagonal that is not zero (are these similarities?)")
        refuse(rows < -_ROUNDING * sizes, "has a negative entry")
        if self.stored.ndim == 2:
            allowed = max(_ROUNDING, _resolution(self.stored.dtype)) * sizes
            mirror = self.block(everything, block).T
            refuse(np.abs(rows - mirror) > allowed, "is not symmetric")
        hashes = backend.library.row_hashes(backend.asarray(rows))
        return Inspection(float(sizes.max()), to_host(hashes))

    def reference_operand(self, backend: Backend, index: Index) -> ReferenceOperand:
        return _MatrixOperand(self, backend, index)

    def pair_values(self, backend: Backend, queries: Array, others: Array) -> Array:
        entries = self._entries(self._stored_rows(queries), self._stored_rows(others))
        return backend.asarray(np.maximum(entries, 0))

    def distance(self, values: Any) -> Any:
        return values

    def _value(self, distance: float) -> float:
        return distance

    def _stored_rows(self, index: Index) -> Ints:
        return positions(index) if self.selected is None else self.selected[positions(index)]

    def _entries(self, rows: Ints, columns: Ints) -> Floats:
        if self.stored.ndim == 2:
            return self.stored[rows, columns].astype(np.float64)

        def start(row: Ints) -> Ints:
            return row * (2 * self.width - row - 3) // 2 - 1

        places = np.where(rows < columns, start(rows) + columns, start(columns) + rows)
        entries = self.stored.take(places, mode="clip").astype(np.float64, copy=False)
        entries[rows == columns] = 0
        return entries


def _resolution(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) if np.issubdtype(dtype, np.floating) else 0.0


@dataclass(frozen=True, eq=False)
class _MatrixOperand(ReferenceOperand):
    matrix: Matrix
    backend: Backend
    index: Index

    def tile(self, queries: Index, precision: Precision, own: Array | None = None) -> Tile:
        values = self.matrix.block(queries, self.index)
        np.maximum(values, 0, out=values)
        return Tile(precision, self.backend.asarray(values), None, own)

    def error(self, precision: Precision) -> Error:
        return Error()
