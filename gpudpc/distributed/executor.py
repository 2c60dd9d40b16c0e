"""Runs a sweep's tasks on Dask workers, a few batches at a time."""

import pickle
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import KilledWorker, wait

from gpudpc.distributed.worker import RowsLostError, run_batch
from gpudpc.pairs.executor import Work

# What the loss of a worker raises. Any other error is the task's own.
LOSSES = (RowsLostError, KilledWorker, CancelledError)
MOST_LOSSES_IN_A_ROW = 20

# Long enough to hide the scheduler's time for a task, and short enough for Ctrl-C.
_BATCH_SECONDS = 0.5
# A batch costs the scheduler about 5 ms, so even the first and last hold several short tasks.
_FIRST_BATCH = 4
_MOST_GROWTH = 16
_LAST_BATCH_SHARE = 6
_MOST_BATCH_BYTES = 2 << 20
_QUEUED_A_THREAD = 2
_WINDOW_A_THREAD = 8  # batches, finished ones included, that wait for an earlier one
_ROLL_CALL_SECONDS = 0.5


@dataclass(eq=False)
class _Batch:
    tasks: bytes
    count: int
    future: Any = None
    worker: str = ""


class DaskExecutor:
    """The scheduler knows only a window of batches, however many tasks a sweep has."""

    def __init__(self, client: Any, job: str, repair: Callable[[], None]) -> None:
        self.client, self.job, self.repair = client, job, repair
        self._threads: dict[str, int] = {}
        self._counted = 0.0
        self._sweeps: set[_Sweep] = set()

    def map(self, work: Work, tasks: Iterable[Any]) -> Iterator[Any]:
        sweep = _Sweep(self, work, tasks if isinstance(tasks, Sequence) else list(tasks))
        self._sweeps.add(sweep)
        try:
            yield from sweep.results()
        finally:
            self._sweeps.discard(sweep)
            sweep.release()

    def cancel(self) -> None:
        """An interrupted sweep may be kept alive by a traceback, so it is ended from here."""
        for sweep in self._sweeps:
            sweep.release()

    def workers(self, fresh: bool = False) -> dict[str, int]:
        """Each worker's threads. With no worker, this waits for one."""
        while fresh or not self._threads or time.monotonic() > self._counted + _ROLL_CALL_SECONDS:
            self._threads, self._counted, fresh = self.client.nthreads(), time.monotonic(), False
            if not self._threads:
                time.sleep(0.1)
        return self._threads

    def submit(self, function: Callable[..., Any], *arguments: Any, worker: str) -> Any:
        """Left alone, Dask would put every task on the one worker that has the sweep already."""
        return self.client.submit(
            function, *arguments, pure=False, workers=[worker], allow_other_workers=True
        )

    def send(self, value: Any, worker: str) -> Any:
        """Put a value on a worker; on another, if that one has just been lost."""
        for _ in range(MOST_LOSSES_IN_A_ROW):
            with suppress(OSError, TimeoutError, CancelledError):
                return self.client.scatter([value], [worker], hash=False, timeout=1)[0]
            worker = next(iter(self.workers(fresh=True)))
        raise ConnectionError("no Dask worker accepts data")


class _Sweep:
    def __init__(self, executor: DaskExecutor, work: Work, tasks: Sequence[Any]) -> None:
        self._executor, self._work, self._tasks = executor, work, tasks
        self._window: deque[_Batch] = deque()
        self._sent: Any = None
        self._token = ""
        self._taken = 0
        self._batch_size = _FIRST_BATCH

    def results(self) -> Iterator[Any]:
        losses = 0
        while self._window or self._taken < len(self._tasks):
            self._fill()
            if not self._window[0].future.done():
                self._wait()
                continue
            batch = self._window[0]
            try:
                seconds, results = batch.future.result()
            except LOSSES:
                if (losses := losses + 1) > MOST_LOSSES_IN_A_ROW:
                    raise
                self._recover()
                continue
            losses = 0
            self._window.popleft().future.release()
            fitting = int(_BATCH_SECONDS * batch.count / max(seconds, 1e-6))
            self._batch_size = max(1, min(fitting, _MOST_GROWTH * batch.count))
            yield from pickle.loads(results)

    def release(self) -> None:
        """Dask drops what no future refers to: tasks that have not begun, and results."""
        for future in (self._sent, *(batch.future for batch in self._window)):
            if future is not None:
                future.release()

    def _fill(self) -> None:
        threads = sum(self._executor.workers().values())
        while (
            self._taken < len(self._tasks)
            and len(self._window) < _WINDOW_A_THREAD * threads
            and len(self._running()) < _QUEUED_A_THREAD * threads
        ):
            # Batches shrink toward the end, so that all workers finish together.
            left = len(self._tasks) - self._taken
            least = 1 + self._batch_size // _LAST_BATCH_SHARE
            batch = self._next_batch(min(self._batch_size, max(least, left // (2 * threads))))
            self._submit(batch)
            self._window.append(batch)

    def _next_batch(self, most: int) -> _Batch:
        parts, size = [], 0
        for task in self._tasks[self._taken : self._taken + most]:
            parts.append(pickle.dumps(task, pickle.HIGHEST_PROTOCOL))
            if (size := size + len(parts[-1])) > _MOST_BATCH_BYTES:
                break
        self._taken += len(parts)
        return _Batch(pickle.dumps(parts), len(parts))

    def _submit(self, batch: _Batch) -> None:
        executor, load = self._executor, Counter(batch.worker for batch in self._running())
        workers = executor.workers()
        batch.worker = min(workers, key=lambda address: load[address] / workers[address])
        if self._sent is None:
            self._token = uuid.uuid4().hex
            self._sent = executor.send(pickle.dumps(self._work), batch.worker)
        arguments = executor.job, self._token, self._sent, batch.tasks
        batch.future = executor.submit(run_batch, *arguments, worker=batch.worker)

    def _running(self) -> list[_Batch]:
        return [b for b in self._window if b.future is not None and not b.future.done()]

    def _wait(self) -> None:
        if futures := [batch.future for batch in self._running()]:
            with suppress(TimeoutError, CancelledError), self._executor.client.as_current():
                wait(futures, _ROLL_CALL_SECONDS, return_when="FIRST_COMPLETED")

    def _recover(self) -> None:
        """Make lost rows again, send the sweep with their new places, and repeat what is undone."""
        undone = [b for b in self._window if b is self._window[0] or b.future.status != "finished"]
        for batch in undone:
            batch.future.release()
            batch.future = None
        self._sent = None
        self._executor.repair()
        for batch in undone:
            self._submit(batch)
