"""The rows of an `np.memmap`, read without keeping its pages in this process."""

import mmap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.data.rows import Index, Rows


@dataclass(frozen=True, eq=False)
class MappedArray(Rows):
    """The fields say where the values lie, so that a saved model finds them again."""

    path: Path | None  # None for a file that has no name
    offset: int
    size: tuple[int, int]
    strides: tuple[int, int]
    stored_dtype: str

    in_memory = False

    @classmethod
    def of(cls, array: NDArray[Any]) -> "MappedArray | None":
        """None unless this is a view of a file's own bytes."""
        whole: Any = array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        # Under mode "c", the array's changes are in its pages and not in the file.
        if not (isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap)):
            return None
        if whole.mode == "c":
            return None
        # A view's own `offset` is still its parent's.
        offset = whole.offset + array.ctypes.data - whole.ctypes.data
        path = Path(whole.filename) if whole.filename else None
        (count, width), (down, across) = array.shape, array.strides
        rows = cls(path, offset, (count, width), (down, across), array.dtype.str)
        vars(rows)["_opened"] = np.asarray(array), whole.base
        return rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.size[0], self.size[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.stored_dtype)

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,) if self.path else ()

    @property
    def array(self) -> NDArray[Any]:
        return self._opened[0]

    def take(self, index: Index) -> NDArray[Any]:
        array, pages = self._opened
        block = array[index].copy() if isinstance(index, slice) else array[index]
        if pages is not None and hasattr(pages, "madvise"):
            # The system's cache keeps them, for as long as nothing else needs the room.
            pages.madvise(mmap.MADV_DONTNEED)
        return block

    @cached_property
    def _opened(self) -> tuple[NDArray[Any], Any]:
        assert self.path is not None
        file = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, file, self.offset, self.strides), file.base

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the values, as that of an `np.memmap` does."""
        return {**vars(self), "_opened": (self.array, None)}
