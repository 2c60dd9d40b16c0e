"""Rows grouped into compact cells by k-means, so that tiles are either near or far."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.pairs.centroids import assign, find_centroids
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import ArrayRows, Rows
from gpudpc.pairs.space import Space, split

# Stages keep a float32 for each row and cell, and a few times that while they search it.
_MAX_CELLS = 128
_BYTES_PER_TABLE_ENTRY = 32
_MIN_CELLS = 4


@dataclass(frozen=True, eq=False)
class Cells:
    order: Ints  # the rows, cell by cell
    edges: Ints  # where each cell starts in that order, and where the last one stops
    centres: Floats | None = None  # None where cells are only runs of rows

    @classmethod
    def runs(cls, size: int, count: int) -> "Cells":
        return cls(np.arange(size), np.arange(count + 1) * size // count)

    @classmethod
    def around(cls, centres: Floats, home: Ints) -> "Cells":
        """Cells from each row's centre. Some may be empty."""
        sizes = np.bincount(home, minlength=len(centres))
        return cls(np.argsort(home, kind="stable"), np.r_[0, np.cumsum(sizes)], centres)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.edges)

    @property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.edges.tolist())]

    def blocks(self, most: int) -> tuple[list[slice], Ints]:
        """The cells cut into blocks of at most `most` rows, and the cell of each block."""
        blocks = [block for span in self.spans for block in split(span.start, span.stop, most)]
        return blocks, np.array([self.cell_at(block.start) for block in blocks], np.int64)

    def cell_at(self, place: int) -> int:
        return int(self.edges.searchsorted(place, side="right")) - 1

    def unsort(self, values: np.ndarray) -> np.ndarray:
        """Values listed cell by cell, put back in row order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


def cell_count(space: Space, table_rows: int) -> int:
    """Cells of about half a tile each, if a table of rows × cells stays within the budget."""
    by_size = 2 * len(space) // space.tile_rows
    by_memory = space.memory // (_BYTES_PER_TABLE_ENTRY * table_rows)
    return max(1, min(by_size, by_memory, _MAX_CELLS))


def partition(space: Space, count: int, rng: np.random.Generator) -> Cells:
    """About `count` cells. Too few to skip any, or with no coordinates, they are runs of rows."""
    if count < _MIN_CELLS or not isinstance(space.geometry, Points):
        return Cells.runs(len(space), count)
    centres = find_centroids(space, count, rng)
    return Cells.around(centres, home_cells(space, centres, space.geometry.rows))


def home_cells(space: Space, centres: Floats, rows: Rows) -> Ints:
    assert isinstance(space.geometry, Points)
    return to_host(assign(space.of(replace(space.geometry, guests=rows)), centres))


def centre_points(space: Space, centres: Floats) -> Points:
    """The centres as a geometry, in the units of the space's own."""
    points = space.geometry
    assert isinstance(points, Points)
    metric = points.metric if points.sums_squares else "euclidean"
    return Points(ArrayRows(centres), metric, points.largest)
