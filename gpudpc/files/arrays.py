"""Named arrays as a table, whichever file holds them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind, Table
from gpudpc.files.dataset import Values, whole
from gpudpc.files.streams import check_fits


@dataclass(frozen=True)
class Unusable:
    """Stands for an array that is neither a matrix nor a column."""

    reason: str


@dataclass(frozen=True, eq=False)
class Stored:
    """An array that is read only if it is used."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Values]
    may_exceed_memory: bool = False  # if it stays in its file, or is sparse

    @cached_property
    def values(self) -> Values:
        if not self.may_exceed_memory:
            check_fits(prod(self.shape) * self.dtype.itemsize)
        return self.read()


class ArrayTable(Table):
    """A matrix counts as a vector column, and a 1-D array as a plain one."""

    def __init__(self, arrays: Mapping[str, Values | pa.Array | Stored | Unusable]) -> None:
        self._arrays = {name: _checked(array, name) for name, array in arrays.items()}
        self.kinds = {name: _kind(array) for name, array in self._arrays.items()}
        unusable = [a.reason for a in self._arrays.values() if isinstance(a, Unusable)]
        if unusable and Kind.VECTOR not in self.kinds.values():
            raise InputError(unusable[0])
        if not arrays:
            raise InputError("it holds no arrays")

    def fit_to(self, name: str) -> None:
        """An array with another length than the matrix, such as class names, is no column."""
        for other, kind in self.kinds.items():
            plain = kind not in (Kind.OTHER, Kind.VECTOR)
            if plain and _shape(self._arrays[other])[0] != _shape(self._arrays[name])[0]:
                self.kinds[other] = Kind.OTHER

    def _array(self, name: str) -> Values:
        array = self._arrays[name]
        return array.values if isinstance(array, Stored) else array

    def column(self, name: str) -> pa.Array:
        if isinstance(values := self._array(name), pa.Array):
            return values
        values = whole(values).ravel()
        if values.dtype.kind == "S":
            return pa.array(np.char.decode(values, errors="replace"))
        if values.dtype.kind == "T":
            return pa.array(values.tolist())
        return pa.array(values.astype(values.dtype.newbyteorder("=")))

    def points(self, names: list[str]) -> Values:
        if self.kinds[names[0]] is Kind.VECTOR:
            self.fit_to(names[0])
            matrix = self._array(names[0])
            return checked_sparse(matrix) if issparse(matrix) else matrix
        for name in names:
            if self.kinds[name] is not Kind.NUMBER:
                raise InputError(f"{name or 'the array'} holds text, not numbers; embed it first")
        columns = [np.asarray(whole(self._array(name))) for name in names]
        return columns[0].reshape(-1, 1) if len(names) == 1 else np.column_stack(columns)


def checked_sparse(matrix: Any) -> Any:
    """In CSR form. SciPy trusts indices, and would read outside its arrays on wrong ones."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    check_fits(8 * max(matrix.shape))
    return matrix.tocsr()


def _shape(array: Any) -> tuple[int, ...]:
    return (len(array),) if isinstance(array, pa.Array) else tuple(array.shape)


def _checked(array: Any, name: str) -> Any:
    if isinstance(array, Unusable | pa.Array):
        return array
    name, dimensions = name or "the array", len(array.shape)
    if array.dtype.kind not in ("biufSUTM" if dimensions == 1 else "biuf"):
        return Unusable(f"{name} holds {array.dtype.name} values, not real numbers")
    if dimensions not in (1, 2):
        return Unusable(f"{name} has shape {array.shape}; reshape it to rows × features")
    return array


def _kind(array: Any) -> Kind:
    if isinstance(array, Unusable):
        return Kind.OTHER
    if isinstance(array, pa.Array):
        return Kind.TEXT
    if len(array.shape) == 2:
        return Kind.VECTOR
    return Kind.NUMBER if array.dtype.kind in "biuf" else Kind.TEXT
