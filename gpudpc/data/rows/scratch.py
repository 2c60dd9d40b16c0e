"""Temporary files of rows. They have no name, so not even a killed process leaves one behind."""

import os
import shutil
import tempfile
import threading
import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from gpudpc.data.rows import Index, Rows, positions

_IN_MEMORY = ("tmpfs", "ramfs")
_LARGE_TEMPORARY_FILES = Path("/var/tmp")
_MAX_OF_FREE_DISK = 0.9


class ScratchFile(Rows):
    """Read by system calls, not mapped: a map would count against the process's memory."""

    in_memory = False

    def __init__(self, folder: Path, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._width = self.row_bytes
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._seeking = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def write(self, start: int, block: NDArray[Any]) -> None:
        self._file.seek(start * self._width)
        self._file.write(np.ascontiguousarray(block, self.dtype).data)
        self._file.flush()

    def take(self, index: Index) -> NDArray[Any]:
        rows = positions(index)
        block = np.empty((len(rows), self.shape[1]), self.dtype)
        space = block.reshape(-1).view(np.uint8).data
        starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
        edges = (np.append(starts, len(rows)) * self._width).tolist()
        offsets = (rows[starts] * self._width).tolist()
        for start, stop, offset in zip(edges, edges[1:], offsets, strict=False):
            while start < stop:
                count = self._read(space[start:stop], offset)
                if not count:
                    raise OSError("a temporary file of rows ended early")
                start, offset = start + count, offset + count
        return block

    def _read(self, space: memoryview, offset: int) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self._file.fileno(), [space], offset)
        with self._seeking:
            self._file.seek(offset)
            return self._file.readinto(space)


class Scratch:
    """Makes one job's temporary files. Each goes when it is no longer used, or at `close`."""

    def __init__(self) -> None:
        self._files: weakref.WeakSet[ScratchFile] = weakref.WeakSet()

    @cached_property
    def folder(self) -> Path:
        """The usual temporary folder, unless that is itself memory and the user did not name it."""
        usual = Path(tempfile.gettempdir()).resolve()
        if "TMPDIR" in os.environ or not os.access(_LARGE_TEMPORARY_FILES, os.W_OK):
            return usual
        kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
        kind = next((kinds[above] for above in (usual, *usual.parents) if above in kinds), "")
        return _LARGE_TEMPORARY_FILES if kind in _IN_MEMORY else usual

    def create(self, shape: tuple[int, int], dtype: np.dtype[Any]) -> ScratchFile | None:
        """A file to write these rows to, or None if the disk has no room for them."""
        needed = shape[0] * shape[1] * dtype.itemsize
        if needed > _MAX_OF_FREE_DISK * shutil.disk_usage(self.folder).free:
            return None
        file = ScratchFile(self.folder, shape, dtype)
        self._files.add(file)
        return file

    def close(self) -> None:
        for file in list(self._files):
            file.close()
