"""A sweep as Dask tasks. Each worker thread is a lane, with its own accumulator."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pickle import loads
from typing import Any

from gpudpc.backends.indexing import take
from gpudpc.data.rows import Index, SelectedRows, size
from gpudpc.data.rows.bits import BitRows
from gpudpc.distributed import tasks as remote
from gpudpc.distributed.resident import Resident, dumps
from gpudpc.distributed.rows import SpreadRows
from gpudpc.distributed.workers import Workers, attempts
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.sweep.fold import Fold, State
from gpudpc.pairs.sweep.space import split
from gpudpc.pairs.sweep.tasks import Task

# Tasks in a group: enough to hide the scheduler's time, which is more if rows must be fetched.
_MIN_GROUP, _MIN_FETCHING_GROUP = 16, 256
_GROUPS_AHEAD = 3  # for each lane, so that rows arrive while others are worked on
# Between two checkpoints a lane does enough tasks to outweigh sending its accumulator.
_MIN_TASKS_PER_SAVE = 64
_ROWS_PER_TASK_PER_SAVE = 10_000


@dataclass(frozen=True)
class DaskExecutor:
    workers: Workers
    backend: tuple[str, int, int]
    tile_rows: int
    saving: bool  # whether a checkpoint wants states from within a sweep

    def map(self, work: Any, tasks: Iterable[Any]) -> Iterator[Any]:
        *arguments, geometry = work.args  # as `Space.map` bound them
        left = deque(tasks)
        for attempt in attempts():
            with attempt:
                run = _Run(self, partial(work.func, *arguments), geometry)
                for _, future in run.groups(list(left)):
                    for result in loads(future.result()):
                        left.popleft()
                        yield result
                return

    def fold(
        self, fold: Fold, geometry: Geometry, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, State | None]]:
        each = max(_MIN_TASKS_PER_SAVE, len(geometry) // _ROWS_PER_TASK_PER_SAVE)
        most = each * len(self.workers.known) if self.saving and fold.resumable else len(tasks)
        for part in split(0, len(tasks), most or 1):
            for attempt in attempts():
                done = 0
                with attempt:
                    run = _Run(self, fold, geometry)
                    for count, _ in run.groups(tasks[part]):
                        done += count
                        yield count, None
                    yield 0, run.merged()
                    break
                yield -done, None


class _Run:
    """One attempt at some tasks. They are dealt in a fixed order, so that sums are repeatable."""

    def __init__(self, executor: DaskExecutor, work: Any, geometry: Any) -> None:
        self._workers, self._work = executor.workers, work
        self._rows_are_queries = geometry.queries is None
        self._spread: dict[str, SpreadRows] = {}
        self._views: dict[str, remote.View] = {}
        for name in ("rows", "queries"):
            rows, view = _unwrapped(getattr(geometry, name))
            if isinstance(rows, SpreadRows):
                self._spread[name], self._views[name] = rows, view
        geometry = replace(geometry, **dict.fromkeys(self._spread))
        sweep = remote.Sweep(executor.backend, executor.tile_rows, work, geometry, self._views)
        self._shared = self._workers.send(min(self._workers.running()), Resident(sweep))
        self._states: dict[tuple[str, int], Any] = {}

    def groups(self, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """The size and the finished future of each group of tasks, in order."""
        window: deque[tuple[int, Any]] = deque()
        replicated = all(rows.replicated for rows in self._spread.values())
        start, least = 0, _MIN_GROUP if replicated else _MIN_FETCHING_GROUP
        while start < len(tasks):
            running = self._workers.running()
            lanes = [(at, thread) for at in running for thread in range(running[at]["nthreads"])]
            most = max(least, math.isqrt(len(tasks) // len(lanes)))
            share = (len(tasks) - start) / len(lanes)
            count = math.ceil(share / math.ceil(share / most))
            for lane in lanes:
                if start < len(tasks):
                    window.append(self._submit(lane, tasks[start : start + count]))
                    start += window[-1][0]
            while len(window) > (_GROUPS_AHEAD - 1) * len(lanes) * (start < len(tasks)):
                yield window[0][0], self._workers.finished(window.popleft()[1])

    def merged(self) -> State:
        """The lanes' accumulators, merged in pairs on the workers."""
        states, submit = deque(self._states.items()), self._workers.submit
        while True:
            (source, _), theirs = states.popleft()
            theirs = submit(source, remote.export, theirs)
            if not states:
                return self._workers.finished(theirs).result()
            lane, ours = states.popleft()
            states.append((lane, submit(lane[0], remote.merge, self._shared, ours, theirs)))

    def _submit(self, lane: tuple[str, int], group: Sequence[Any]) -> tuple[int, Any]:
        """The first of these tasks, as many as the worker has room for the rows of."""
        parts = {}
        for name, rows in self._spread.items():
            parts[name] = {} if rows.replicated else self._parts(name, group)
            needed = sum(map(size, parts[name].values())) * rows.row_bytes
            if len(group) > 1 and _GROUPS_AHEAD * needed > rows.room:
                return self._submit(lane, group[: len(group) // 2])
        held = [
            rows.replica(lane[0]) if rows.replicated else rows.held(lane[0], parts[name])
            for name, rows in self._spread.items()
        ]
        function = remote.accumulate if isinstance(self._work, Fold) else remote.apply
        arguments = self._shared, dumps(group), self._states.get(lane), *held
        future = self._workers.submit(lane[0], function, *arguments)
        if function is remote.accumulate:
            self._states[lane] = future
        return len(group), future

    def _parts(self, name: str, group: Sequence[Any]) -> dict[int, Index]:
        wanted: list[Index] = []
        index, _ = self._views[name]
        for queries, references in map(getattr(self._work, "reads", _reads), group):
            wanted += queries if name == "queries" or self._rows_are_queries else []
            wanted += references if name == "rows" else []
        wanted = wanted if index is None else [take(index, rows) for rows in wanted]
        return self._spread[name].parts(wanted)


def _unwrapped(rows: Any) -> tuple[Any, remote.View]:
    """The stored matrix under some rows, and how they are made from it."""
    if isinstance(rows, BitRows):
        stored, (index, _) = _unwrapped(rows.packed)
        return stored, (index, True)
    if isinstance(rows, SelectedRows):
        stored, (index, bits) = _unwrapped(rows.source)
        return stored, (rows.index if index is None else take(index, rows.index), bits)
    return rows, (None, False)


def _reads(task: Any) -> tuple[list[Index], list[Index]]:
    """The queries and the references that a task reads, unless its fold has a `reads` method."""
    match task:
        case Task(references, queries):
            return [block.rows for block in queries], [references.rows]
        case [Task() as only]:
            return _reads(only)
        case (slice() as queries, _):
            return [queries], []
        case (queries, references):
            return [queries], [references]
    return [task], []
