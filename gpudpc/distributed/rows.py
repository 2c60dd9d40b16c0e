"""Rows that lie on the workers, as a future for each chunk."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.backends.host import free_host_memory
from gpudpc.data.rows import Index, Rows, SelectedRows, positions, size
from gpudpc.data.rows.streaming import FarRows
from gpudpc.distributed import tasks
from gpudpc.distributed.workers import Workers, attempts
from gpudpc.files.lazy import by_part

_MAX_CHUNK_BYTES = 2 << 30
_CHUNKS_PER_ROOM = 8
_MAX_UPLOADS = 4  # at once

type Maker = Callable[[str, slice], Any]  # the future of a run of rows, on a worker


class SpreadRows(FarRows):
    """A worker's device has `room` bytes for them. If `near`, the client reads `like` instead."""

    def __init__(self, workers: Workers, like: Rows, make: Maker, room: int, near: bool) -> None:
        self._workers, self._like, self._make, self.room = workers, like, make, room
        self._dtype, self._near = like.host_dtype, near
        self.replicated = self.nbytes <= room
        most = min(_MAX_CHUNK_BYTES, min(room, free_host_memory()) / _CHUNKS_PER_ROOM)
        count = max(len(workers.known), math.ceil(self.nbytes / most))
        self._bounds = np.unique(np.arange(count + 1) * len(self) // count)
        self._chunks: dict[int, Any] = {}
        self._replicas: dict[str, Any] = {}

    @property
    def shape(self) -> tuple[int, int]:
        return self._like.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def take(self, index: Index) -> NDArray[Any]:
        if self._near:
            return to_host(self._like.take(index))
        for attempt in attempts():
            with attempt:
                block = self._arranged(min(self._workers.running()), positions(index)).result()
                break
        return block

    def parts(self, wanted: list[Index]) -> dict[int, Index]:
        """What to fetch of each chunk: scattered rows, or one run that covers all that it needs."""
        bounds = self._bounds
        scattered = [positions(index) for index in wanted if not isinstance(index, slice)]
        found = by_part(np.unique(np.concatenate([bounds[:0], *scattered])), bounds)
        parts: dict[int, Any] = {number: bounds[number] + local for number, local in found}
        ends = {number: [rows[0], rows[-1] + 1] for number, rows in parts.items()}
        for start, stop in {(run.start, run.stop) for run in wanted if isinstance(run, slice)}:
            for number in range(bounds.searchsorted(start, "right") - 1, bounds.searchsorted(stop)):
                both = [*ends.get(number, ()), *np.clip([start, stop], *bounds[number:][:2])]
                ends[number] = [int(min(both)), int(max(both))]
                parts[number] = slice(*ends[number])
        return dict(sorted(parts.items()))

    def held(self, worker: str, parts: dict[int, Index]) -> Any:
        """The future of these parts, together on one worker. Each is cut out where it lies."""
        blocks = {number: self._chunk(number) for number in parts}
        cut = [number for number in parts if size(parts[number]) < size(self._span(number))]
        arguments = [*map(blocks.get, cut)], [*map(parts.get, cut)], self._bounds[cut].tolist()
        pieces = self._workers.client.map(tasks.piece, *arguments, pure=False)
        blocks.update(zip(cut, pieces, strict=True))
        none = np.empty((0, self.shape[1]), self.dtype)
        numbers = [slice(0, 0), *parts.values()]
        return self._workers.submit(worker, tasks.hold, len(self), numbers, none, *blocks.values())

    def replica(self, worker: str) -> Any:
        """The future of all the rows on one worker, which keeps them from sweep to sweep."""
        known = self._workers.known
        self._replicas = {w: f for w, f in self._replicas.items() if w in known and _usable(f)}
        if worker not in self._replicas:
            with ThreadPoolExecutor(min(len(known), _MAX_UPLOADS)) as uploads:
                list(uploads.map(self._chunk, range(len(self._bounds) - 1)))
            self._replicas[worker] = self.held(worker, self.parts([slice(0, len(self))]))
        return self._replicas[worker]

    def _chunk(self, number: int) -> Any:
        if number not in self._chunks or not _usable(self._chunks[number]):
            worker = list(self._workers.known)[number % len(self._workers.known)]
            self._chunks[number] = self._make(worker, self._span(number))
        return self._chunks[number]

    def _span(self, number: int) -> slice:
        return slice(*self._bounds[number : number + 2].tolist())

    def _arranged(self, worker: str, index: Ints) -> Any:
        held = self.held(worker, self.parts([index]))
        return self._workers.submit(worker, tasks.arrange, held, index)

    def _copy(self, index: Ints) -> Rows | None:
        if self.replicated:
            return None

        def make(worker: str, part: slice) -> Any:
            return self._arranged(worker, index[part])

        like = SelectedRows(self._like, index)
        return SpreadRows(self._workers, like, make, self.room, self._near)


def _usable(future: Any) -> bool:
    return future.status not in ("cancelled", "error")
