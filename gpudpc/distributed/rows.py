"""Rows that lie in chunks on the workers, each of which holds only its share."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints
from gpudpc.distributed.worker import Wanted, job_here
from gpudpc.files.lazy import by_part
from gpudpc.pairs.rows import Index, Rows, positions
from gpudpc.pairs.streaming import FarRows

if TYPE_CHECKING:
    from gpudpc.distributed.cluster import Cluster

# Makes the chunk with this number and these rows on a worker, and gives its future.
Maker = Callable[[int, slice, str], Any]


class SpreadRows(FarRows):
    """The client's side. It knows how to make each chunk again; a pickle of it is `PeerRows`."""

    def __init__(self, cluster: "Cluster", like: Rows, bounds: Ints, make: Maker) -> None:
        self._cluster, self._bounds, self._make = cluster, bounds, make
        self._shape, self._dtype = (int(bounds[-1]), like.shape[1]), like.host_dtype
        self._token = uuid.uuid4().hex
        self.futures: list[Any] = [None] * (len(bounds) - 1)
        self.holders: list[str] = []

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    def make_chunk(self, number: int, worker: str) -> None:
        start, stop = self._bounds[number : number + 2].tolist()
        self.futures[number] = self._make(number, slice(start, stop), worker)

    def take(self, index: Index) -> NDArray[Any]:
        return self._cluster.read(self, index)

    def on_workers(self) -> "PeerRows":
        chunks = [(future.key, at) for future, at in zip(self.futures, self.holders, strict=True)]
        return PeerRows(
            self._cluster.name, self._token, chunks, self._bounds, self.shape, self.dtype
        )

    def _copy(self, index: Ints) -> Rows | None:
        return self._cluster.reordered(self, index)

    def __reduce__(self) -> tuple[Any, ...]:
        return PeerRows, tuple(vars(self.on_workers()).values())


@dataclass(frozen=True, eq=False)
class PeerRows(Rows):
    """A worker's side. It asks its peers for the rows that it lacks."""

    job: str
    token: str
    chunks: list[tuple[Any, str]]  # each one's key, and the address of a worker that has it
    bounds: Ints
    size: tuple[int, int]
    element: np.dtype[Any]

    in_memory = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element

    def take(self, index: Index) -> NDArray[Any]:
        rows, back = positions(index), None
        if not len(rows):
            return np.empty((0, self.shape[1]), self.dtype)
        if not np.all(rows[1:] > rows[:-1]):
            rows, back = np.unique(rows, return_inverse=True)
        block = job_here(self.job).recent.get(self.token, rows, lambda: self._gather(rows))
        return block if back is None else block[back]

    def _gather(self, rows: Ints) -> NDArray[Any]:
        wanted: dict[str, Wanted] = {}
        for number, local in by_part(rows, self.bounds):
            key, holder = self.chunks[number]
            first, stop = int(local[0]), int(local[-1]) + 1
            run = slice(first, stop) if stop - first == len(local) else local
            wanted.setdefault(holder, []).append((number, key, run))
        numbers = [number for parts in wanted.values() for number, _, _ in parts]
        blocks = job_here(self.job).fetch(wanted)
        if len(blocks) == 1:
            return blocks[0]
        return np.concatenate([blocks[place] for place in np.argsort(numbers)])


def chunk_bounds(count: int, row_bytes: int, workers: int, most_bytes: int) -> Ints:
    """Equal chunks, the same number for each worker."""
    chunks = workers * math.ceil(count * row_bytes / most_bytes / workers)
    return np.unique(np.arange(chunks + 1) * count // chunks)
