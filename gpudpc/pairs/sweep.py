"""The one loop over tiles. A stage says which blocks meet and how a tile is reduced.

Each tile is computed at the fastest precision that may do. Rows whose result is left in doubt by
its error bound are computed again at the next one, so a stage never sees a doubtful result.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.geometry import Anchor, Error, Geometry
from gpudpc.pairs.rows import Index, positions
from gpudpc.pairs.space import Space

Arrays = tuple[NDArray[Any], ...]


class Block(NamedTuple):
    """Some rows, and what the reduction needs to know of each."""

    rows: Index
    data: Arrays = ()
    own: Ints | None = None  # where each row stands in the anchor, if it is one of the anchor's

    def subset(self, chosen: Ints) -> "Block":
        own = None if self.own is None else self.own[chosen]
        return Block(positions(self.rows)[chosen], tuple(part[chosen] for part in self.data), own)


class Visit(NamedTuple):
    """One task: an anchor block, and the blocks that each form a tile with it."""

    anchor: Block
    visitors: Sequence[Block]
    mutual: bool = False  # whether the anchor's rows get a result from each tile too


class Meeting(NamedTuple):
    """What a reduction knows of one tile."""

    backend: Backend
    geometry: Geometry
    rows: Block
    columns: Block
    error: Error


class Reduction(ABC):
    """What a stage computes from a tile. It must be picklable."""

    @abstractmethod
    def accepts(self, error: Error) -> bool:
        """Whether tiles with this error are worth a first try."""

    @abstractmethod
    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        """Call a primitive: one result for the rows and, if `mutual`, one for the columns."""

    def doubtful(self, meeting: Meeting, result: Arrays) -> Bools | None:
        """The rows whose result the error leaves undecided."""
        return None

    @abstractmethod
    def finish(self, meeting: Meeting, result: Arrays) -> Any:
        """What the stage merges, from the settled result for `meeting.rows`."""


def sweep(
    space: Space, reduction: Reduction, visits: Sequence[Visit], into: Arrays = ()
) -> Iterator[Any]:
    """The reduction's finished results for every tile, in a fixed order. See `Space.map`."""
    for results in space.map(partial(_visit, reduction), visits, into):
        yield from results


def _visit(reduction: Reduction, geometry: Geometry, backend: Backend, visit: Visit) -> list[Any]:
    anchor = geometry.anchor(backend, visit.anchor.rows)
    errors = (_error(anchor, precision) for precision in geometry.precisions[:-1])
    level = next(
        (level for level, error in enumerate(errors) if reduction.accepts(error)),
        len(geometry.precisions) - 1,
    )
    error = _error(anchor, geometry.precisions[level])
    meetings = [Meeting(backend, geometry, rows, visit.anchor, error) for rows in visit.visitors]
    # Every tile is queued on the device before the first result is waited for.
    queued = [_reduce(reduction, meeting, anchor, level, visit.mutual) for meeting in meetings]
    results = []
    for meeting, sides in zip(meetings, queued, strict=True):
        results.append(_settle(reduction, meeting, sides[0], level, anchor))
        if len(sides) == 2:
            mirrored = meeting._replace(rows=meeting.columns, columns=meeting.rows)
            results.append(_settle(reduction, mirrored, sides[1], level, None))
    return results


def _reduce(
    reduction: Reduction, meeting: Meeting, anchor: Anchor, level: int, mutual: bool
) -> list[Side]:
    own = meeting.rows.own
    on_device = None if own is None else meeting.backend.asarray(own)
    tile = anchor.tile(meeting.rows.rows, meeting.geometry.precisions[level], on_device)
    return reduction.reduce(meeting, tile, mutual and own is None)


def _settle(
    reduction: Reduction, meeting: Meeting, side: Side, level: int, anchor: Anchor | None
) -> Any:
    geometry = meeting.geometry
    result = latest = tuple(to_host(part) for part in side)
    retry, places = meeting, None
    for finer in range(level + 1, len(geometry.precisions)):
        doubtful = reduction.doubtful(retry, latest)
        if doubtful is None or not doubtful.any():
            break
        chosen = np.flatnonzero(doubtful)
        places = chosen if places is None else places[chosen]
        anchor = anchor or geometry.anchor(meeting.backend, meeting.columns.rows)
        error = _error(anchor, geometry.precisions[finer])
        retry = retry._replace(rows=retry.rows.subset(chosen), error=error)
        latest = tuple(map(to_host, _reduce(reduction, retry, anchor, finer, False)[0]))
        result = tuple(_patched(old, new, places) for old, new in zip(result, latest, strict=True))
    return reduction.finish(meeting, result)


def _patched(old: NDArray[Any], new: NDArray[Any], places: Ints) -> NDArray[Any]:
    patched = old.astype(np.result_type(old, new))
    patched[places] = new
    return patched


def _error(anchor: Anchor, precision: Any) -> Error:
    return Error(*map(float, anchor.error(precision)))
