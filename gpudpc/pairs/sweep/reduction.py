"""The one loop over tiles. A stage says which blocks form tiles and how a tile is reduced.

Each tile is computed at the fastest precision that may do. Rows whose result is left in doubt by
its error bound are computed again at the next one, so the accumulator never sees a doubtful
result. A batch of tasks waits for the device once for its error bounds and once for its doubts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from array_api_compat import is_array_api_obj

from gpudpc.backends.arrays import Array, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.indexing import put, take
from gpudpc.backends.tiles import Tile, Weights
from gpudpc.data.rows import size
from gpudpc.pairs.metrics.geometry import Error, Geometry, ReferenceOperand
from gpudpc.pairs.sweep.fold import Fold, Partial
from gpudpc.pairs.sweep.space import Space
from gpudpc.pairs.sweep.tasks import Block, Task, numbers

_VALUES_PER_RESULT = 64  # what a batch allows for one row's result from one tile
_FEATURES_PER_REDUCTION = 12  # a pass over a tile costs about as much as this many features
_LIGHT_TILE = 8_000_000  # pairs × features that take about as long as the Python around them


class TileContext(NamedTuple):
    """What a reduction knows of one tile."""

    backend: Backend
    geometry: Geometry
    queries: Block
    references: Block
    error: Error

    def weights(self, weights: Array | None) -> Weights | None:
        """The tile's share of the space's weights, if it has any."""
        if weights is None:
            return None
        return Weights(take(weights, self.queries.rows), take(weights, self.references.rows))


class TileMap(ABC):
    """What a stage computes from each tile. It must be picklable."""

    @abstractmethod
    def accepts(self, error: Error) -> bool:
        """Whether tiles with this error are worth a first try."""

    @abstractmethod
    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        """Call a primitive: a result for the queries and, if `symmetric`, for the references."""

    def doubtful(self, context: TileContext, side: Side) -> Array | None:
        """For each query, whether the error leaves its result undecided."""
        return None

    def collect(self, context: TileContext, side: Side) -> Partial:
        """What `update` gets of a settled result. Work that needs no state belongs here."""
        return context.queries.rows, *side

    def on_host(self, space: Space, tasks: Sequence[Task]) -> Iterator[Partial]:
        """Every tile's result, in order, for a stage whose results are no accumulator."""
        for results in space.map(self.compute, [[task] for task in tasks]):
            for result in results:
                yield tuple(to_host(part) if is_array_api_obj(part) else part for part in result)

    def compute(self, geometry: Geometry, backend: Backend, batch: Sequence[Task]) -> list[Partial]:
        operands = [geometry.reference_operand(backend, task.references.rows) for task in batch]
        results = []
        for task, operand, (level, error) in zip(
            batch, operands, self._first_levels(geometry, backend, operands), strict=True
        ):
            for queries in task.queries:
                context = TileContext(backend, geometry, queries, task.references, error)
                side, *others = self._reduce(context, operand, level, task.symmetric)
                results.append(_Result(context, side, level, operand))
                mirrored = context._replace(queries=task.references, references=queries)
                results += [_Result(mirrored, other, level, None) for other in others]
        self._settle(geometry, backend, results)
        return [self.collect(result.context, result.side) for result in results]

    def _first_levels(
        self, geometry: Geometry, backend: Backend, operands: list[ReferenceOperand]
    ) -> list[tuple[int, Error]]:
        """For each block of references, the fastest precision that is accepted, and its error."""
        chosen: dict[int, tuple[int, Error]] = {}
        for level, precision in enumerate(geometry.precisions):
            left = [place for place in range(len(operands)) if place not in chosen]
            errors = _on_host(backend, [operands[place].error(precision) for place in left])
            for place, error in zip(left, errors, strict=True):
                if precision == geometry.precisions[-1] or self.accepts(error):
                    chosen[place] = level, error
        return [chosen[place] for place in range(len(operands))]

    def _reduce(
        self, context: TileContext, operand: ReferenceOperand, level: int, symmetric: bool
    ) -> list[Side]:
        rows, _, own = context.queries
        own = None if own is None else numbers(context.backend, own)
        tile = operand.tile(rows, context.geometry.precisions[level], own)
        return self.reduce(context, tile, symmetric and own is None)

    def _settle(self, geometry: Geometry, backend: Backend, results: list["_Result"]) -> None:
        """Compute the doubtful rows of these results again, one precision finer, in place."""
        finest = len(geometry.precisions) - 1
        asked = [(r, self.doubtful(r.context, r.side)) for r in results if r.level < finest]
        asked = [(result, flags) for result, flags in asked if flags is not None]
        found = _true_places(backend, [flags for _, flags in asked])
        doubts = [(r, places) for (r, _), places in zip(asked, found, strict=True) if len(places)]
        # The references' finer operands are held together, so they get one tile's room.
        widest = max((result.width for result, _ in doubts), default=0)
        for group in _groups(doubts, lambda doubt: doubt[0].width * geometry.width, widest**2):
            self._retry(geometry, backend, group)

    def _retry(
        self, geometry: Geometry, backend: Backend, doubts: Sequence[tuple["_Result", Ints]]
    ) -> None:
        operands, errors = [], []
        for result, _ in doubts:
            operand = result.operand or geometry.reference_operand(
                backend, result.context.references.rows
            )
            operands.append(operand)
            errors.append(operand.error(geometry.precisions[result.level + 1]))
        retries = []
        for (result, places), operand, error in zip(
            doubts, operands, _on_host(backend, errors), strict=True
        ):
            queries, level = result.context.queries.subset(places), result.level + 1
            context = result.context._replace(queries=queries, error=error)
            (side,) = self._reduce(context, operand, level, False)
            retries.append(_Result(context, side, level, operand))
        self._settle(geometry, backend, retries)
        for (result, places), retry in zip(doubts, retries, strict=True):
            result.patch(places, retry.side)


@dataclass(frozen=True, eq=False)
class Reduction(TileMap, Fold):
    """A fold over tiles."""

    def is_light(self, geometry: Geometry, tasks: Sequence[Task]) -> bool:
        tiles = [size(t.references.rows) * size(block.rows) for t in tasks for block in t.queries]
        return sum(tiles) * (geometry.width + _FEATURES_PER_REDUCTION) < _LIGHT_TILE * len(tiles)

    def batches(
        self, geometry: Geometry, backend: Backend, tile_rows: int, tasks: Sequence[Task]
    ) -> list[Sequence[Task]]:
        """As many tasks as hold a tile's worth of references and results."""
        if not backend.library.asynchronous:
            return super().batches(geometry, backend, tile_rows, tasks)

        def held(task: Task) -> int:
            count = size(task.references.rows)
            results = sum(size(block.rows) + task.symmetric * count for block in task.queries)
            return count * geometry.width + results * _VALUES_PER_RESULT

        return list(_groups(tasks, held, tile_rows**2))


@dataclass(eq=False)
class _Result:
    context: TileContext
    side: Side
    level: int
    operand: ReferenceOperand | None  # the references', if they have one already

    @property
    def width(self) -> int:
        return size(self.context.references.rows)

    def patch(self, places: Ints, finer: Side) -> None:
        xp = self.context.backend.xp
        kinds = [xp.result_type(old, new) for old, new in zip(self.side, finer, strict=True)]
        self.side = tuple(map(xp.astype, self.side, kinds))
        for old, new in zip(self.side, finer, strict=True):
            put(old, places, xp.astype(new, old.dtype, copy=False))


def _groups[T](items: Sequence[T], cost: Callable[[T], int], room: int) -> Iterator[Sequence[T]]:
    """Runs of items that cost `room` at most, or are a single item."""
    start = held = 0
    for place, item in enumerate(items):
        held += (own := cost(item))
        if held > room and place > start:
            yield items[start:place]
            start, held = place, own
    if items:
        yield items[start:]


def _on_host(backend: Backend, errors: list[Error]) -> list[Error]:
    """Bounds whose absolute parts may still lie on the device, in one copy."""
    remote = [error.absolute for error in errors if not isinstance(error.absolute, float)]
    values = iter(to_host(backend.xp.stack(remote)).tolist() if remote else ())
    return [
        Error(float(absolute) if isinstance(absolute, float) else next(values), relative)
        for absolute, relative in errors
    ]


def _true_places(backend: Backend, flags: list[Array]) -> list[Ints]:
    """Where each of these vectors is true, in one copy of only those places."""
    if not flags:
        return []
    xp = backend.xp
    places = to_host(xp.nonzero(xp.concat(flags))[0])
    starts = np.cumsum([0, *(vector.shape[0] for vector in flags[:-1])])
    parts = np.split(places, places.searchsorted(starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]
