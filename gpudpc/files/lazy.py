"""Rows that stay in their files. Each holds paths, not data, so it is cheap to send to a worker."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpudpc.data.rows import Index, Rows, positions
from gpudpc.data.rows.mapped import MappedArray

# Shards and batches are copied this much at a time, so that reading makes one copy and not two.
PIECE_BYTES = 16 << 20


class FileRows(Rows):
    """A matrix that is read from disk, a block at a time."""

    in_memory = False

    @property
    @abstractmethod
    def paths(self) -> tuple[Path, ...]: ...

    @abstractmethod
    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        """These rows, which are in increasing order, as a series of small blocks."""

    @property
    def rows_per_piece(self) -> int:
        return max(1, PIECE_BYTES // max(1, self.shape[1] * self.dtype.itemsize))

    def take(self, index: Index) -> NDArray[Any]:
        rows = positions(index)
        order = np.argsort(rows, kind="stable")
        taken = np.empty((len(rows), self.shape[1]), self.dtype)
        done = 0
        for piece in self.pieces(rows[order]):
            taken[order[done : done + len(piece)]] = piece
            done += len(piece)
        return taken


@dataclass(frozen=True, eq=False)
class MappedRows(FileRows):
    """A matrix stored as plain bytes. Unlike a `MappedArray`, it keeps no file open."""

    path: Path
    offset: int
    stored_shape: tuple[int, int]
    stored_dtype: str  # NumPy's name, or "bfloat16"
    order: Literal["C", "F"] = "C"
    margin: int = 0  # columns at the start of each stored row that are not data

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored_shape[0], self.stored_shape[1] - self.margin

    @property
    def dtype(self) -> np.dtype[Any]:
        name = "float32" if self.stored_dtype == "bfloat16" else self.stored_dtype
        return np.dtype(name).newbyteorder("=")

    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        for start in range(0, len(rows), self.rows_per_piece):
            yield self._read(rows[start : start + self.rows_per_piece])

    def _read(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        halved = self.stored_dtype == "bfloat16"
        dtype = np.dtype("<u2" if halved else self.stored_dtype)
        size, (count, width) = dtype.itemsize, self.stored_shape
        strides = (width * size, size) if self.order == "C" else (size, count * size)
        offset = self.offset + self.margin * strides[1]
        block = MappedArray(self.path, offset, self.shape, strides, dtype.str).take(rows)
        # A bfloat16 is the upper half of a float32.
        return (block.astype(np.uint32) << 16).view(np.float32) if halved else block


@dataclass(frozen=True, eq=False)
class ShardedRows(FileRows):
    """Several files' rows, one after the other."""

    shards: tuple[FileRows, ...]

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(path for shard in self.shards for path in shard.paths)

    @cached_property
    def _bounds(self) -> NDArray[np.int64]:
        return np.cumsum([0, *map(len, self.shards)])

    @property
    def shape(self) -> tuple[int, int]:
        return int(self._bounds[-1]), self.shards[0].shape[1]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{shard.dtype for shard in self.shards})

    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        for number, local in by_part(rows, self._bounds):
            yield from self.shards[number].pieces(local)


def by_part(
    rows: NDArray[np.int64], bounds: NDArray[np.int64]
) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Split increasing rows at `bounds`: each part that has any, with its rows counted from 0."""
    cuts = np.searchsorted(rows, bounds)
    for part in np.flatnonzero(np.diff(cuts)):
        yield int(part), rows[cuts[part] : cuts[part + 1]] - bounds[part]
