"""Each row's nearest rows so far, and the reduction that adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs import plans
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.rows import Index, positions
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Arrays, Block, Meeting, Reduction, Visit, sweep

# An entry is one integer: the leading bits of its value, then its row. A plain sort of integers
# is many times faster than an indirect one, and puts the lower row first in a tie.
_ROW_BITS = 31
_LOST_BITS = _ROW_BITS - 1  # the sign is always 0
MOST_ROWS = 2**_ROW_BITS - 1


def _entries(values: Floats, rows: Ints) -> NDArray[np.uint64]:
    bits = np.abs(values, dtype=np.float64).view(np.uint64)
    bits >>= _LOST_BITS
    bits <<= _ROW_BITS
    bits |= rows.view(np.uint64)
    return bits


class Shortlists:
    """For each of `size` rows, the `count` nearest found so far, nearest first."""

    def __init__(self, size: int, count: int, tolerance: float) -> None:
        self.count = count
        self._reduction = _Nearest(count, tolerance)
        self._entries = np.full((size, count), _entries(np.full(1, np.inf), np.zeros(1, np.int64)))

    def values(self, index: Index = slice(None), place: int | slice = slice(None)) -> Floats:
        """Tile values to seven digits; infinity where a list is not yet full."""
        return (self._entries[index, place] >> _ROW_BITS << _LOST_BITS).view(np.float64)

    def rows(self, index: Index = slice(None)) -> Ints:
        return (self._entries[index] & MOST_ROWS).view(np.int64)

    def bounds(self) -> Floats:
        """For each row, a value above which nothing can enter its list."""
        return self.values(place=-1) * (1 + 1e-6)

    def search(self, space: Space, visits: Sequence[Visit]) -> None:
        """Add what these tiles hold. Their blocks carry `bounds()`; no pair may come twice."""
        for rows, entries in sweep(space, self._reduction, visits, (self._entries,)):
            self._merge(rows, entries)

    def add(self, rows: Ints, values: Floats, others: Ints) -> None:
        """Add known values, a row of them for each of these rows."""
        self._merge(rows, _entries(values, others))

    def _merge(self, rows: Ints, entries: NDArray[np.uint64]) -> None:
        merged = np.concatenate([self._entries[rows], entries], axis=1)
        merged.sort(axis=1)
        self._entries[rows] = merged[:, : self.count]


def nearest_to_guests(space: Space, guests: int, count: int, tolerance: float) -> Shortlists:
    """The nearest rows of a space to each of its guests, by trying them all."""
    lists = Shortlists(guests, count, tolerance)
    everyone = Block(slice(0, guests), (lists.bounds(),))
    anchors = map(Block, split(0, len(space), space.tile_rows))
    lists.search(space, [v for anchor in anchors for v in plans.one_way(space, anchor, everyone)])
    return lists


@dataclass(frozen=True)
class _Nearest(Reduction):
    count: int
    tolerance: float

    def accepts(self, error: Error) -> bool:
        return error.relative <= self.tolerance / 4

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        def bounds(block: Block) -> Floats:
            return meeting.backend.asarray(block.data[0] + meeting.error.at(block.data[0]))

        column_bounds = bounds(meeting.columns) if mutual else None
        return meeting.backend.kernels.nearest(
            tile, self.count, bounds(meeting.rows), column_bounds
        )

    def doubtful(self, meeting: Meeting, result: Arrays) -> Bools | None:
        error = meeting.error
        unsure = result[0] < error.absolute / (self.tolerance - error.relative)
        return np.asarray(unsure.any(axis=1)) if unsure.any() else None

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[Ints, NDArray[np.uint64]]:
        values, columns = result
        useful = np.flatnonzero((values <= np.minimum(meeting.rows.data[0], 1e308)[:, None]).any(1))
        found = positions(meeting.columns.rows).take(columns[useful], mode="clip")
        return positions(meeting.rows.rows)[useful], _entries(values[useful], found)
