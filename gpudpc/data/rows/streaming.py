"""Rows that are too many to hold. They stay on disk, and are copied there into each new order."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.data.rows import Index, Rows, SelectedRows, positions
from gpudpc.data.rows.scratch import Scratch, ScratchFile
from gpudpc.sizes import format_memory

# A mapped file brings in the pages around each row, so one read spans no more than this.
_MAX_SPAN_BYTES = 4 << 20
_MAX_SORTED_BYTES = 64 << 20


class FarRows(Rows):
    """Rows for which a run is much cheaper to read than as many scattered ones."""

    in_memory = False
    _latest: tuple[Ints, Rows] | None = None

    def select(self, index: Ints) -> Rows:
        index = positions(index)
        if np.all(index[1:] > index[:-1]):
            return SelectedRows(self, index)
        # Several stages ask for the same order.
        if self._latest is None or not np.array_equal(self._latest[0], index):
            self._latest = None  # frees the old copy's room for the new one
            copy = self._copy(index)
            self._latest = index, SelectedRows(self, index) if copy is None else copy
        return self._latest[1]

    @abstractmethod
    def _copy(self, index: Ints) -> Rows | None:
        """These rows stored in this order, or None where there is no room."""


class StreamedRows(FarRows):
    """Another matrix's rows, read a little at a time."""

    def __init__(self, source: Rows, scratch: Scratch, budget: int) -> None:
        self._source, self._scratch, self._budget = source, scratch, budget
        self._dtype = source.host_dtype

    @property
    def shape(self) -> tuple[int, int]:
        return self._source.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def take(self, index: Index) -> NDArray[Any]:
        if isinstance(index, slice) or isinstance(self._source, ScratchFile):
            return to_host(self._source.take(index))
        return by_spans(self._source, positions(index))

    def staged(self) -> Rows:
        """The same rows as plain bytes, for a source that must decode or compute each read."""
        copy = self._copy(np.arange(len(self)))
        return self if copy is None else copy

    def _copy(self, index: Ints) -> Rows | None:
        """Read in the source's order. Neighbours in the new order are written together."""
        copy = self._scratch.create((len(index), self.shape[1]), self.dtype)
        if copy is None:
            warnings.warn(
                f"{self._scratch.folder} has no room for a copy of the rows "
                f"({format_memory(len(index) * self.row_bytes)}), so they are read in place, "
                "which is slower; set TMPDIR to a larger disk",
                RuntimeWarning,
                stacklevel=1,
            )
            return None
        places = np.argsort(index, kind="stable")
        most = max(1, min(self._budget // 8, _MAX_SORTED_BYTES) // self.row_bytes)
        done = 0
        for batch in batches(self._source, index[places], most):
            targets = places[done : done + len(batch)]
            order = np.argsort(targets)
            for run in _runs(targets[order], step=1):
                copy.write(int(targets[order[run.start]]), batch[order[run]])
            done += len(batch)
        return StreamedRows(copy, self._scratch, self._budget)


def by_spans(source: Rows, index: Ints) -> NDArray[Any]:
    """Scattered rows, read from one short stretch of the source at a time."""
    order = np.argsort(index, kind="stable")
    rows = index[order]
    taken = np.empty((len(rows), source.shape[1]), source.host_dtype)
    for part in _runs(rows * source.row_bytes // _MAX_SPAN_BYTES, step=0):
        taken[order[part]] = to_host(source.take(rows[part]))
    return taken


def batches(source: Rows, rows: Ints, most: int) -> Iterator[NDArray[Any]]:
    """These rows, which are in increasing order, `most` at a time and in one pass."""
    left, filled = len(rows), 0
    batch = np.empty((min(most, left), source.shape[1]), source.host_dtype)
    for piece in source.pieces(rows):
        while len(piece):
            part, piece = piece[: len(batch) - filled], piece[len(batch) - filled :]
            batch[filled : filled + len(part)] = part
            filled += len(part)
            if filled == len(batch):
                yield batch
                left, filled = left - filled, 0
                batch = np.empty_like(batch[:left])


def _runs(values: Ints, step: int) -> list[slice]:
    """The stretches in which each value is `step` above the one before."""
    edges = [0, *(np.flatnonzero(np.diff(values) != step) + 1).tolist(), len(values)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]
