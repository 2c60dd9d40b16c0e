"""One job's hold on a Dask cluster: its rows on the workers, and the executor that reads them."""

import pickle
import time
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from distributed import wait
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.distributed.arrays import DaskRows
from gpudpc.distributed.executor import LOSSES, MOST_LOSSES_IN_A_ROW, DaskExecutor
from gpudpc.distributed.rows import Maker, SpreadRows, chunk_bounds
from gpudpc.distributed.worker import Capacity, Job, Request, capacity_here
from gpudpc.errors import InputError
from gpudpc.features.preparation import PreparedRows
from gpudpc.files.lazy import FileRows
from gpudpc.pairs.budget import format_memory
from gpudpc.pairs.rows import ArrayRows, Index, Rows

_MOST_CHUNK_BYTES = 64 << 20
_CHUNKS_IN_A_WORKER = 32
# Dask begins to move a worker's data to disk at 0.6 of its memory.
_MOST_HELD_SHARE = 0.5


class Cluster:
    """Use it in a `with` block, at whose end the workers hold nothing of the job."""

    def __init__(
        self, client: Any, backend: Any, memory: float | str | None, pairs: int, features: int
    ) -> None:
        self.name = f"gpudpc_{uuid.uuid4().hex}"
        self.executor = DaskExecutor(client, self.name, self.repair)
        self._client = client
        named = backend.name if isinstance(backend, Backend) else backend
        self._request = Request(self.name, named, memory, pairs, features)
        self._spread: list[weakref.ref[SpreadRows]] = []  # each after those that it is made from

    def __enter__(self) -> "Cluster":
        try:
            self._client.register_plugin(Job(self._request))
            capacities = self._capacities()
        except BaseException:
            self.__exit__()
            raise
        self.tile_rows = min(capacity.tile_rows for capacity in capacities)
        memories = [capacity.host_memory for capacity in capacities]
        self._room = _MOST_HELD_SHARE * min(memories) * len(memories)
        self._chunk_bytes = min(_MOST_CHUNK_BYTES, min(memories) // _CHUNKS_IN_A_WORKER)
        return self

    def __exit__(self, *_: object) -> None:
        self.executor.cancel()
        for rows in self._living():
            rows.futures = []
        # An error here would hide the one that ended the job.
        with suppress(Exception):
            self._client.unregister_worker_plugin(self.name)

    def spread(self, rows: Rows) -> Rows:
        """The rows, shared out among the workers. They read or compute what they can themselves."""
        source = rows.source if isinstance(rows, PreparedRows) else rows
        in_reach = isinstance(source, FileRows) and self._workers_see(source.paths)
        if not self._has_room(rows.nbytes):
            if in_reach:
                return rows  # each task reads its own from the files
            raise InputError(
                f"the workers need {format_memory(rows.nbytes / _MOST_HELD_SHARE)} of memory in "
                f"all to hold the rows, and have {format_memory(self._room / _MOST_HELD_SHARE)}; "
                "add workers, or give files that they can all read"
            )
        if isinstance(source, DaskRows):
            return self._computed(rows, source.array)
        submit, send = self.executor.submit, self.executor.send
        if in_reach:
            recipe = pickle.dumps(rows)
            return self._made(rows, len(rows), lambda _, at, w: submit(_read, recipe, at, worker=w))
        return self._made(rows, len(rows), lambda _, at, w: send(to_host(rows.take(at)), w))

    def reordered(self, rows: SpreadRows, index: Ints) -> Rows | None:
        """A copy in this order, if the workers have room for one."""

        def make(_: int, part: slice, worker: str) -> Any:
            return self.executor.submit(_read, pickle.dumps(rows), index[part], worker=worker)

        fits = self._has_room(len(index) * rows.row_bytes)
        return self._made(rows, len(index), make) if fits else None

    def read(self, rows: SpreadRows, index: Index) -> NDArray[Any]:
        """A few rows, for the client."""
        (block,) = self.executor.map(_Reading(rows), [index])
        return block

    def repair(self) -> None:
        """Make every chunk that is missing, and note where each one is."""
        for _ in range(MOST_LOSSES_IN_A_ROW):
            if all(self._complete(rows) for rows in self._living()):
                return
            time.sleep(0.1)  # for the scheduler to notice the loss
        raise ConnectionError("the Dask workers keep losing their rows; is their memory too small?")

    def _complete(self, rows: SpreadRows) -> bool:
        workers = list(self.executor.workers(fresh=True))
        for number, future in enumerate(rows.futures):
            if future is None or future.status in ("error", "cancelled", "lost"):
                rows.make_chunk(number, workers[number % len(workers)])
        try:
            with self._client.as_current():
                wait(rows.futures)
            for future in rows.futures:
                if future.status == "error":
                    future.result()
        except LOSSES:
            return False
        holders = self._client.who_has(rows.futures)
        rows.holders = [next(iter(holders.get(future.key, ())), "") for future in rows.futures]
        return all(rows.holders)

    def _computed(self, rows: Rows, array: Any) -> Rows:
        whole_rows = array.rechunk({1: -1})
        blocks = whole_rows.to_delayed().ravel()
        preparation = rows.preparation if isinstance(rows, PreparedRows) else None

        def make(number: int, _: slice, worker: str) -> Any:
            block = self._client.compute(blocks[number])
            return self.executor.submit(_prepared, block, preparation, worker=worker)

        return self._held(SpreadRows(self, rows, np.cumsum([0, *whole_rows.chunks[0]]), make))

    def _made(self, like: Rows, count: int, make: Maker) -> Rows:
        workers = len(self.executor.workers())
        bounds = chunk_bounds(count, like.row_bytes, workers, self._chunk_bytes)
        return self._held(SpreadRows(self, like, bounds, make))

    def _held(self, rows: SpreadRows) -> Rows:
        self._spread.append(weakref.ref(rows))
        self.repair()
        return rows

    def _living(self) -> list[SpreadRows]:
        return [rows for reference in self._spread if (rows := reference()) is not None]

    def _has_room(self, size: int) -> bool:
        return size + sum(rows.nbytes for rows in self._living()) <= self._room

    def _capacities(self) -> list[Capacity]:
        submit, workers = self.executor.submit, self.executor.workers()
        return self._client.gather([submit(capacity_here, self.name, worker=w) for w in workers])

    def _workers_see(self, paths: tuple[Path, ...]) -> bool:
        ours = _sizes(paths)
        return all(
            theirs == ours for theirs in self._client.run(_sizes, paths, on_error="return").values()
        )


class _Reading:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def __call__(self, backend: Backend, index: Index) -> NDArray[Any]:
        return self.rows.take(index)


def _read(rows: bytes, index: Index) -> NDArray[Any]:
    return pickle.loads(rows).take(index)


def _prepared(block: Any, preparation: Any) -> NDArray[Any]:
    block = to_host(block)
    return (
        block
        if preparation is None
        else preparation.apply(ArrayRows(block)).take(slice(0, len(block)))
    )


def _sizes(paths: tuple[Path, ...]) -> list[int | None]:
    return [path.stat().st_size if path.is_file() else None for path in paths]
