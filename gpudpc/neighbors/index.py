"""The index of a model's rows: an inverted file (Sivic and Zisserman 2003), or none at all."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, Floats
from gpudpc.backends.search import search_kernels
from gpudpc.neighbors.approximate import Prober
from gpudpc.neighbors.exact import exact_search
from gpudpc.neighbors.probes import Probing
from gpudpc.neighbors.results import finish
from gpudpc.neighbors.scan import Postings, scan
from gpudpc.pairs.sweep.space import Space


@dataclass(frozen=True, eq=False)
class Index:
    """It holds no rows and never changes, so any number of threads may search it."""

    centroids: Floats  # lists × features, in the rows' units; none in a flat index
    assignment: NDArray[np.int32]  # each row's list
    width: int  # how a query probes: see `Probing`
    limit: float
    trained: int  # how many rows there were when the centroids were found

    @classmethod
    def flat(cls, size: int) -> "Index":
        """An index that compares each query with every row."""
        return cls(np.empty((0, 0), np.float32), np.zeros(size, np.int32), 1, 0.0, size)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Index":
        return cls(**{name: a if a.ndim else a.item() for name, a in arrays.items()})

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    def __len__(self) -> int:
        return len(self.assignment)

    @property
    def probing(self) -> Probing:
        return Probing(self.width, self.limit)

    def search(self, space: Space, count: int) -> tuple[Array, Array]:
        """The indices and distances of each query's `count` nearest rows, on the device.

        The space's geometry has the indexed rows, and the queries.
        """
        geometry: Any = space.geometry
        count, queries = min(count, len(self)), slice(0, len(geometry.query_rows))
        if not geometry.dense:
            return exact_search(space, queries.stop, count)
        buffers = search_kernels(space.backend.kernels).empty(queries.stop, count)
        if len(self.centroids):
            prober = Prober(space, self.centroids, self._lists, count, symmetric=False)
            buffers = prober.probe(buffers, queries, self.probing)
            buffers = prober.complete(buffers, queries, self.probing)
        else:
            ours, theirs = Postings.all_pairs(space.backend, queries.stop, len(self))
            buffers = scan(space, ours, theirs, buffers, count)
        return finish(space, buffers, count)

    @cached_property
    def _lists(self) -> Postings:
        sizes = np.bincount(self.assignment, minlength=len(self.centroids))
        order = np.argsort(self.assignment, kind="stable").astype(np.int32)
        return Postings(order, np.r_[0, np.cumsum(sizes)])
