"""Who runs a sweep's tasks. Threads here; Dask workers fit the same interface."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, runtime_checkable

from gpudpc.backends.backend import Backend
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.sweep.fold import Fold, State

type Work = Callable[[Backend, Any], Any]


class Executor(Protocol):
    def map(self, work: Work, tasks: Iterable[Any]) -> Iterator[Any]:
        """Yield `work(backend, task)` for each task, in order, so that merges are repeatable."""
        ...


@runtime_checkable
class Accumulating(Protocol):
    """An executor whose workers keep accumulators of their own."""

    def fold(
        self, fold: Fold, geometry: Geometry, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, State | None]]:
        """Yield how many more tasks are done, and now and then a state, to be merged in order.

        A state holds every task counted since the last one, and those are the next in the list.
        The last task ends with a state.
        """
        ...


class InOrder(NamedTuple):
    """Runs tasks in the caller's own thread, so that a device sees one queue and need not wait."""

    backend: Backend

    def map(self, work: Work, tasks: Iterable[Any]) -> Iterator[Any]:
        return (work(self.backend, task) for task in tasks)


class Threads:
    """Runs tasks in this process. Use it in a `with` block."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.count = backend.library.threads()
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="gpudpc")

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, work: Work, tasks: Iterable[Any]) -> Iterator[Any]:
        if self.count == 1:
            yield from InOrder(self.backend).map(work, tasks)
            return
        waiting: deque[Future[Any]] = deque()
        for task in tasks:
            waiting.append(self._pool.submit(self._run, work, task))
            # Enough ahead to keep every thread busy, and no more, as results hold memory.
            if len(waiting) > 3 * self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _run(self, work: Work, task: Any) -> Any:
        with self.backend.library.running():
            return work(self.backend, task)
