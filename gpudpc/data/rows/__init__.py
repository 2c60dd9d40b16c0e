"""Where the input's rows lie. Everything else reads them a block at a time through `Rows`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, dtype_name, to_host
from gpudpc.backends.indexing import beside, take

type Index = slice | NDArray[np.integer[Any]]

_PIECE_BYTES = 4 << 20


def positions(index: Index) -> NDArray[np.int64]:
    """An index's row numbers, on the host. Slices here always have a start and a stop."""
    if isinstance(index, slice):
        return np.arange(index.start, index.stop)
    return to_host(index).astype(np.int64, copy=False)


def size(index: Index) -> int:
    return index.stop - index.start if isinstance(index, slice) else index.shape[0]


def within(index: Index, part: slice) -> Index:
    """A stretch of an index, still a slice if the index is one."""
    if isinstance(index, slice):
        return slice(index.start + part.start, index.start + part.stop)
    return index[part]


class Rows(ABC):
    """A matrix that need not be in memory."""

    in_memory = True  # whether reading scattered rows is cheap

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def dtype(self) -> Any: ...

    @abstractmethod
    def take(self, index: Index) -> Array:
        """These rows, in this order and in their own dtype."""

    def gather(self, index: slice | Array) -> Array:
        """`take`, for row numbers that may lie on a device."""
        return self.take(index if isinstance(index, slice) else positions(index))

    def select(self, index: Array) -> "Rows":
        """These rows as a matrix of their own, about to be read many times in this order."""
        return SelectedRows(self, positions(index))

    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        """These rows, which are in increasing order, as a series of small blocks on the host."""
        step = max(1, _PIECE_BYTES // self.row_bytes)
        for start in range(0, len(rows), step):
            yield to_host(self.take(rows[start : start + step]))

    @property
    def host_dtype(self) -> np.dtype[Any]:
        """The dtype of these rows in NumPy, which has no bfloat16."""
        dtype = self.dtype
        name = np.dtype(dtype).name if isinstance(dtype, type) else dtype_name(dtype)
        return np.dtype(name.replace("bfloat16", "float32"))

    @property
    def row_bytes(self) -> int:
        return self.shape[1] * self.host_dtype.itemsize

    @property
    def nbytes(self) -> int:
        return len(self) * self.row_bytes

    def __len__(self) -> int:
        return self.shape[0]


@dataclass(frozen=True, eq=False)
class ArrayRows(Rows):
    """The rows of one array, on whichever device it lies."""

    array: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def take(self, index: Index) -> Array:
        return take(self.array, index)

    gather = take

    def select(self, index: Array) -> Rows:
        return SelectedRows(self, beside(index, self.array))


@dataclass(frozen=True, eq=False)
class SelectedRows(Rows):
    """Some of another matrix's rows, gathered when they are read."""

    source: Rows
    index: Array  # beside the source

    @property
    def shape(self) -> tuple[int, int]:
        return self.index.shape[0], self.source.shape[1]

    @property
    def dtype(self) -> Any:
        return self.source.dtype

    def take(self, index: Index) -> Array:
        return self.source.take(take(self.index, index))

    gather = take

    def select(self, index: Array) -> Rows:
        return self.source.select(take(self.index, index))
