"""Where the input's rows lie. Everything else reads them a block at a time through `Rows`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_numpy_array
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, dtype_name, to_host

Index = slice | NDArray[np.integer[Any]]

_PIECE_BYTES = 4 << 20


def positions(index: Index) -> NDArray[np.int64]:
    """The row numbers that an index stands for. Slices here always have a start and a stop."""
    if isinstance(index, slice):
        return np.arange(index.start, index.stop)
    return index.astype(np.int64, copy=False)


def size(index: Index) -> int:
    return index.stop - index.start if isinstance(index, slice) else len(index)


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

    def select(self, index: NDArray[np.int64]) -> "Rows":
        """These rows as a matrix of their own, about to be read many times in this order."""
        return SelectedRows(self, index)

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
        if isinstance(index, slice) or is_numpy_array(self.array):
            return self.array[index, :]
        xp = array_namespace(self.array)
        return xp.take(self.array, xp.asarray(positions(index), device=device(self.array)), axis=0)


@dataclass(frozen=True, eq=False)
class SelectedRows(Rows):
    """Some of another matrix's rows, gathered when they are read."""

    source: Rows
    index: NDArray[np.int64]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), self.source.shape[1]

    @property
    def dtype(self) -> Any:
        return self.source.dtype

    def take(self, index: Index) -> Array:
        return self.source.take(self.index[index])

    def select(self, index: NDArray[np.int64]) -> Rows:
        return self.source.select(self.index[index])
