"""What runs on the workers. Each function is a Dask task, and gets its rows as arguments."""

import pickle
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.indexing import take
from gpudpc.data.rows import ArrayRows, Index, Rows, SelectedRows, positions
from gpudpc.data.rows.bits import BitRows
from gpudpc.distributed.resident import Resident, dumps
from gpudpc.pairs.sweep.fold import Fold, State, on_device

type View = tuple[Any, ...]  # which of the stored rows, or None for all; and whether to unpack bits

backend_for = lru_cache(maxsize=1)(choose)


@dataclass(frozen=True, eq=False)
class Sweep:
    """What all tasks of one sweep share."""

    backend: tuple[str, int, int]  # the arguments of `choose`
    tile_rows: int
    work: Any  # a `Fold`, or a function of a geometry, a backend and a task
    geometry: Any  # without the rows that are on the workers
    views: dict[str, View]  # for each such field

    def on_device(self) -> "Sweep":
        backend = backend_for(*self.backend)
        views = {name: on_device(backend, view) for name, view in self.views.items()}
        work = self.work.on(backend) if isinstance(self.work, Fold) else self.work
        return replace(self, work=work, views=views)


@dataclass(frozen=True, eq=False)
class _SomeRows(Rows):
    """A matrix of which only the rows with these ascending numbers are here."""

    count: int
    numbers: Ints
    array: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.array.shape[1]

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def take(self, index: Index) -> Array:
        places = self.numbers.searchsorted(wanted := positions(index))
        assert np.array_equal(self.numbers[places], wanted), "a task read rows that it did not name"
        return take(self.array, places)


def piece(chunk: Array, rows: Index, first: int) -> Array:
    return chunk[positions(rows) - first]


def hold(count: int, numbers: list[Index], *blocks: Array) -> Resident:
    """Blocks of a matrix of `count` rows. The first task to read them joins them on the device."""
    return Resident((count, np.concatenate([*map(positions, numbers)]), *blocks))


def arrange(held: Resident, index: Ints) -> Array:
    count, numbers, *blocks = held.get(lambda value: value)
    return _SomeRows(count, numbers, np.concatenate(blocks)).take(index)


def apply(shared: Resident, tasks: bytes, _: None, *held: Resident) -> bytes:
    sweep, backend, geometry = _opened(shared, held)
    with backend.library.running():
        return dumps([sweep.work(geometry, backend, task) for task in pickle.loads(tasks)])


def accumulate(shared: Resident, tasks: bytes, last: Resident | None, *held: Resident) -> Resident:
    sweep, backend, geometry = _opened(shared, held)
    fold = sweep.work
    with backend.library.running():
        state = fold.start(backend) if last is None else on_device(backend, last.pop())
        for batch in fold.batches(geometry, backend, sweep.tile_rows, pickle.loads(tasks)):
            for partial in fold.compute(geometry, backend, batch):
                state = fold.update(backend, state, partial)
    return Resident(state)


def merge(shared: Resident, ours: Resident, theirs: State) -> Resident:
    sweep = shared.get(Sweep.on_device)
    backend = backend_for(*sweep.backend)
    with backend.library.running():
        states = on_device(backend, ours.pop()), on_device(backend, theirs)
        return Resident(sweep.work.merge(backend, *states))


def export(state: Resident) -> State:
    return tuple(to_host(part) if getattr(part, "ndim", 0) else part for part in state.pop())


def _opened(shared: Resident, held: tuple[Resident, ...]) -> tuple[Sweep, Backend, Any]:
    sweep = shared.get(Sweep.on_device)
    backend, fields = backend_for(*sweep.backend), {}

    def joined(value: tuple[Any, ...]) -> tuple[Any, ...]:
        return *value[:2], backend.xp.concat(on_device(backend, value[2:]))

    for (name, (index, bits)), blocks in zip(sweep.views.items(), held, strict=True):
        count, numbers, array = blocks.get(joined)
        rows: Rows = ArrayRows(array) if len(numbers) == count else _SomeRows(count, numbers, array)
        rows = rows if index is None else SelectedRows(rows, index)
        fields[name] = BitRows(rows) if bits else rows
    return sweep, backend, replace(sweep.geometry, **fields)
