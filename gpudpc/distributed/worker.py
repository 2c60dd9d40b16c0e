"""What a worker keeps for one job: its backend, the current sweep, and a few blocks of rows."""

import asyncio
import pickle
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

from distributed import WorkerPlugin, get_worker
from distributed.protocol.serialize import to_serialize
from numpy.typing import NDArray

from gpudpc.backends.arrays import to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.host import free_host_memory
from gpudpc.distributed.recent import RecentRows
from gpudpc.pairs.budget import parse_memory, tile_rows
from gpudpc.pairs.executor import Work
from gpudpc.pairs.rows import Index

# Consecutive tasks of a triangle share their visitors, and this many tiles' rows hold them.
_KEPT_BLOCKS = 40
_PATIENCE_SECONDS = 0.5

Wanted = list[tuple[int, Any, Index]]  # for each chunk: its number, its key, and some rows


class RowsLostError(Exception):
    """A chunk is no longer where it was. The client makes it again, and repeats the task."""


@dataclass(frozen=True)
class Request:
    """The job as a worker needs to know it, to choose its own backend and budget."""

    name: str
    backend: str
    memory: float | str | None
    pairs: int
    features: int


class Capacity(NamedTuple):
    tile_rows: int
    host_memory: int
    budget: int


class Job(WorkerPlugin):
    """Dask sets one up on every worker, also on those that join later."""

    def __init__(self, request: Request) -> None:
        self.request, self.name = request, request.name

    def setup(self, worker: Any) -> None:
        self._worker = worker
        self._lock = threading.Lock()
        self._backend: Backend | None = None
        self._sweep: tuple[str, Work] | None = None
        worker.handlers[self.name] = self._serve

    def teardown(self, worker: Any) -> None:
        worker.handlers.pop(self.name, None)

    def backend(self) -> Backend:
        with self._lock:
            if self._backend is None:
                request = self.request
                self._backend = choose(request.backend, request.pairs, request.features)
            return self._backend

    def capacity(self) -> Capacity:
        library, threads = self.backend().library, self._worker.state.nthreads
        host = self._worker.memory_manager.memory_limit or free_host_memory()
        budget = host // 4 if library.name == "numpy" else library.free_memory() // 2
        if self.request.memory is not None:
            budget = parse_memory(self.request.memory)
        side = tile_rows(budget, library.tile_rows, self.request.features, threads)
        return Capacity(side, host, budget)

    def work(self, token: str, pickled: bytes) -> Work:
        with self._lock:
            if self._sweep is None or self._sweep[0] != token:
                self._sweep = token, pickle.loads(pickled)
            return self._sweep[1]

    @cached_property
    def recent(self) -> RecentRows:
        side, host, budget = self.capacity()
        return RecentRows(_KEPT_BLOCKS * side, min(budget // 2, host // 8), 2 * _KEPT_BLOCKS)

    def fetch(self, wanted: dict[str, Wanted]) -> list[NDArray[Any]]:
        """Rows of chunks, by the address of the worker that holds them. Only those rows travel."""

        async def from_all() -> list[Any]:
            return await asyncio.gather(*(self._fetch(*item) for item in wanted.items()))

        if list(wanted) == [self._worker.address]:
            return self._read(wanted[self._worker.address])
        loop = self._worker.loop.asyncio_loop
        answers = asyncio.run_coroutine_threadsafe(from_all(), loop).result()
        return [block for answer in answers for block in answer]

    async def _fetch(self, holder: str, wanted: Wanted) -> list[NDArray[Any]]:
        if holder == self._worker.address:
            return self._read(wanted)
        key = wanted[0][1]
        ask = getattr(self._worker.rpc(holder), self.name)
        asking = asyncio.ensure_future(ask(wanted=pickle.dumps(wanted)))
        try:
            # Connecting to a dead worker is tried for long; the scheduler knows sooner.
            while not (await asyncio.wait([asking], timeout=_PATIENCE_SECONDS))[0]:
                holders = await self._worker.scheduler.who_has(keys=[key])
                if holder not in holders[key]:
                    raise RowsLostError(holder)
            blocks = asking.result()["blocks"]
        except (OSError, asyncio.CancelledError) as error:
            raise RowsLostError(holder) from error
        finally:
            asking.cancel()
        if blocks is None:
            raise RowsLostError(holder)
        return list(blocks)

    def _serve(self, wanted: bytes) -> dict[str, Any]:
        try:
            return {"blocks": [to_serialize(block) for block in self._read(pickle.loads(wanted))]}
        except RowsLostError:
            return {"blocks": None}

    def _read(self, wanted: Wanted) -> list[NDArray[Any]]:
        try:
            return [to_host(self._worker.data[key][rows]) for _, key, rows in wanted]
        except KeyError as error:
            raise RowsLostError(self._worker.address) from error


def job_here(name: str) -> Job:
    return cast(Job, get_worker().plugins[name])


def capacity_here(name: str) -> Capacity:
    return job_here(name).capacity()


def run_batch(name: str, token: str, work: bytes, tasks: bytes) -> tuple[float, bytes]:
    """The seconds that these tasks took, and their results.

    Both travel as bytes, as Dask would otherwise search through them for its own keys.
    """
    job = job_here(name)
    backend, run = job.backend(), job.work(token, work)
    start = time.perf_counter()
    with backend.library.running():
        results = [run(backend, pickle.loads(task)) for task in pickle.loads(tasks)]
    return time.perf_counter() - start, pickle.dumps(results, pickle.HIGHEST_PROTOCOL)
