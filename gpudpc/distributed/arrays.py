"""The rows of a Dask array."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.data.rows import Index, Rows
from gpudpc.files.lazy import by_part


@dataclass(frozen=True, eq=False)
class DaskRows(Rows):
    """Each read computes the chunks that it touches."""

    array: Any

    in_memory = False

    @classmethod
    def of(cls, array: Any) -> "DaskRows":
        return cls(array.copy().compute_chunk_sizes() if np.isnan(array.size) else array)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.array.shape[0]), int(self.array.shape[1])

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    @property
    def _owner(self) -> Any:
        """The client that a persisted array lies on. It need not be Dask's default one."""
        distributed = sys.modules.get("distributed")
        futures = distributed.futures_of(self.array) if distributed else []
        return futures[0].client if futures else None

    def take(self, index: Index) -> NDArray[Any]:
        return to_host(self.array[index].compute(scheduler=self._owner))

    def pieces(self, rows: Ints) -> Iterator[NDArray[Any]]:
        owner = self._owner
        for number, local in by_part(rows, np.cumsum([0, *self.array.chunks[0]])):
            yield to_host(self.array.blocks[number].compute(scheduler=owner))[local]
