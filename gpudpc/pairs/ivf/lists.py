"""A few inverted lists of about a tile each, so that an exact sweep can skip the far tiles."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.pairs.ivf.centroids import assign, find_centroids
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import Space, split

# Stages keep a float32 for each row and list, and a few times that while they search it.
_MAX_LISTS = 128
_BYTES_PER_TABLE_ENTRY = 32
_MIN_LISTS = 4


@dataclass(frozen=True, eq=False)
class InvertedLists:
    order: Ints  # the rows, list by list
    edges: Ints  # where each list starts in that order, and where the last one stops
    centroids: Floats | None = None  # None where lists are only runs of rows

    @classmethod
    def runs(cls, size: int, count: int) -> "InvertedLists":
        return cls(np.arange(size), np.arange(count + 1) * size // count)

    @classmethod
    def around(cls, centroids: Floats, assignment: Ints) -> "InvertedLists":
        """Lists from each row's centroid. Some may be empty."""
        sizes = np.bincount(assignment, minlength=len(centroids))
        return cls(np.argsort(assignment, kind="stable"), np.r_[0, np.cumsum(sizes)], centroids)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.edges)

    @property
    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.edges.tolist())]

    def blocks(self, most: int) -> tuple[list[slice], Ints]:
        """The lists cut into blocks of at most `most` rows, and the list of each block."""
        blocks = [block for span in self.spans for block in split(span.start, span.stop, most)]
        return blocks, np.array([self.list_at(block.start) for block in blocks], np.int64)

    def list_at(self, place: int) -> int:
        return int(self.edges.searchsorted(place, side="right")) - 1

    def unsort(self, values: np.ndarray) -> np.ndarray:
        """Values in the order of the lists, put back in row order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


def list_count(space: Space, table_rows: int) -> int:
    """Lists of about half a tile each, if a table of rows × lists stays within the budget."""
    by_size = 2 * len(space) // space.tile_rows
    by_memory = space.memory // (_BYTES_PER_TABLE_ENTRY * table_rows)
    return max(1, min(by_size, by_memory, _MAX_LISTS))


def build_lists(space: Space, count: int, rng: np.random.Generator) -> InvertedLists:
    """About `count` lists. Too few to skip any, or with no coordinates, they are runs of rows."""
    if count < _MIN_LISTS or not space.geometry.dense:
        return InvertedLists.runs(len(space), count)
    centroids = find_centroids(space, count, rng)
    return InvertedLists.around(centroids, assign_lists(space, centroids, space.points.rows))


def assign_lists(space: Space, centroids: Floats, rows: Rows) -> Ints:
    """The list of each of these rows: that of its nearest centroid."""
    return to_host(assign(space.with_queries(rows), centroids))


def centroid_points(space: Space, centroids: Floats) -> Points:
    """The centroids as a geometry, in the units of the space's own."""
    points = space.points
    metric = points.metric if points.sums_squares else "euclidean"
    return Points(ArrayRows(centroids), metric, points.largest)
