"""A geometry with what computes on it. The algorithms see the data only as a Space."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.data.rows import ArrayRows, Rows, SelectedRows
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.budget import tile_rows
from gpudpc.pairs.sweep.executor import Accumulating, Executor, InOrder, Threads
from gpudpc.pairs.sweep.fold import Fold, State, on_device
from gpudpc.pairs.sweep.monitor import Monitor
from gpudpc.sizes import parse_memory

_MAX_GATHERED_SHARE = 1 / 16


def split(start: int, stop: int, most: int) -> list[slice]:
    """The fewest near-equal slices, of at most `most` rows, that cover a range."""
    count = math.ceil((stop - start) / most)
    edges = [start + (stop - start) * part // count for part in range(count + 1)] if count else []
    return [slice(int(first), int(last)) for first, last in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class Space:
    geometry: Geometry
    backend: Backend
    executor: Executor
    threads: Threads  # this process's, for side jobs too small to send anywhere
    monitor: Monitor
    memory: int
    tile_rows: int

    def __len__(self) -> int:
        return len(self.geometry)

    @property
    def points(self) -> Points:
        """The geometry, for a step that only dense rows can take."""
        assert isinstance(self.geometry, Points)
        return self.geometry

    def select(self, index: Array) -> "Space":
        """The space of these rows, in this order."""
        xp = array_namespace(index)
        if index.shape[0] == len(self) and bool(xp.all(index[1:] > index[:-1])):
            return self
        return self.of(self.geometry.select(index))

    def gathered(self) -> "Space":
        """The same space, with selected rows copied side by side if there is room to spare."""
        geometry: Any = self.geometry
        rows = getattr(geometry, "rows", None)
        scattered = isinstance(rows, SelectedRows) and isinstance(rows.source, ArrayRows)
        if rows is None or not scattered or rows.nbytes > _MAX_GATHERED_SHARE * self.memory:
            return self
        return self.of(replace(geometry, rows=ArrayRows(rows.take(slice(0, len(rows))))))

    def of(self, geometry: Geometry) -> "Space":
        """Another geometry, computed in the same way."""
        return replace(self, geometry=geometry)

    def with_queries(self, queries: Rows) -> "Space":
        """The same dense rows, as the references of these queries."""
        return self.of(replace(self.points, queries=queries))

    def local(self) -> "Space":
        return replace(self, executor=self.threads)

    def row_blocks(self, count: int) -> list[slice]:
        """Blocks for a pass that reads `count` whole rows, each of a tile's memory at most."""
        width = self.geometry.width
        least = self.tile_rows if self.geometry.dense else 1
        return split(0, count, max(least, self.tile_rows**2 // (width + 64) // 2))

    def map[T, R](self, work: Callable[[Any, Backend, T], R], tasks: Sequence[T]) -> Iterable[R]:
        """`work(geometry, backend, task)` for each task, in order. It must be picklable."""
        results = self.executor.map(partial(work, self.geometry), tasks)
        return self.monitor.track(results, len(tasks))

    def fold(self, fold: Fold, tasks: Sequence[Any], state: State | None = None) -> State:
        """The state after these tasks, on the backend's device. A given one is used up."""
        for _, latest in self.steps(fold, tasks, state):
            state = latest
        assert state is not None
        return state

    def steps(
        self, fold: Fold, tasks: Sequence[Any], state: State | None
    ) -> Iterator[tuple[int, State]]:
        """The state at first and as it grows, each time with how many of the tasks it holds."""
        backend, local = self.backend, fold.on(self.backend)
        state, done = local.start(backend) if state is None else state, 0
        yield done, state
        if isinstance(self.executor, Accumulating):
            with self.monitor.bar(len(tasks)) as advance:
                for count, other in self.executor.fold(fold, self.geometry, tasks):
                    done += count
                    advance(count)
                    if other is not None:
                        state = local.merge(backend, state, on_device(backend, other))
                        yield done, state
            return
        batches = local.batches(self.geometry, backend, self.tile_rows, tasks)
        threads = InOrder(backend) if fold.is_light(self.geometry, tasks) else self.threads
        computed = threads.map(partial(local.compute, self.geometry), batches)
        for batch, results in zip(batches, self.monitor.track(computed, len(batches)), strict=True):
            for result in results:
                state = local.update(backend, state, result)
            done += len(batch)
            yield done, state

    def pair_values(self, rows: Ints, others: Ints) -> Floats:
        """The exact tile value of each pair (rows[i], others[i])."""
        tasks = [(rows[block], others[block]) for block in self.row_blocks(len(rows))]
        return np.concatenate([np.empty(0), *self.map(_pair_values, tasks)])


def _pair_values(geometry: Geometry, backend: Backend, pairs: tuple[Ints, Ints]) -> Floats:
    return to_host(geometry.pair_values(backend, *pairs))


@contextmanager
def open_space(
    geometry: Geometry,
    backend: Backend,
    memory: float | str | None = None,
    monitor: Monitor | None = None,
) -> Iterator[Space]:
    """A space that computes in this process. Without a budget, it takes half of what is free."""
    library = backend.library
    with library.running(), Threads(backend) as threads:
        budget = library.default_budget() if memory is None else parse_memory(memory)
        features = geometry.width if geometry.dense else 0
        side = tile_rows(budget, library.tile_rows, features, threads.count)
        yield Space(geometry, backend, threads, threads, monitor or Monitor(), budget, side)
