"""The geometry of a neighbour graph with no rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.backend import Backend
from gpudpc.data.rows import Index, positions
from gpudpc.data.rows.sparse import own_csr
from gpudpc.errors import InputError
from gpudpc.pairs.metrics.geometry import Inspection
from gpudpc.pairs.metrics.matrix import Matrix


@dataclass(frozen=True, eq=False)
class SparseMatrix(Matrix):
    """A stored 0 is a distance. Where a pair is stored both ways, the lesser counts."""

    stored: Any

    complete = False

    @cached_property
    def far(self) -> float:
        """The distance of a pair that is not stored. It is finite, since deltas are drawn."""
        return 2 * float(self.stored.data.max(initial=0)) or 1.0

    def block(self, rows: Index, columns: Index) -> Floats:
        down, across = self._stored_rows(rows), self._stored_rows(columns)
        values = np.full((len(down), len(across)), self.far)
        for side, first, second in ((values, down, across), (values.T, across, down)):
            edges = self.stored[first][:, second].tocoo()
            np.minimum.at(side, (edges.row, edges.col), edges.data)
        values[down[:, None] == across] = 0
        return values

    def inspect(self, backend: Backend, block: slice) -> Inspection:
        rows = self.stored[block]
        check_edges(rows, block.start)
        largest = float(rows.data.max(initial=0))
        if len(own := np.flatnonzero(rows.diagonal(block.start) > 2e-3 * largest)):
            raise InputError(
                "the distance graph has a diagonal that is not zero (are these similarities?): "
                f"see row {block.start + own[0]}"
            )
        # With its number in it, no row's hash is another's: a graph shows no duplicates.
        terms = rows.data.astype(np.float64).view(np.int64) * (2 * rows.indices.astype(int) + 1)
        sums = np.diff(np.r_[0, np.cumsum(terms)][rows.indptr])
        return Inspection(largest, (sums >> 32 << 32) + positions(block))

    def _entries(self, rows: Ints, columns: Ints) -> Floats:
        graph, values = self.stored, np.where(rows == columns, 0.0, self.far)
        # Entries count from 1 here, so that a stored 0 differs from none.
        places = csr_array((np.arange(1, graph.nnz + 1), graph.indices, graph.indptr), graph.shape)
        for pair in ((rows, columns), (columns, rows)) if len(rows) else ():
            found = places[pair]
            values = np.where(found, np.minimum(values, graph.data[found - 1]), values)
        return values


def check_edges(graph: csr_array, first_row: int = 0) -> None:
    values = graph.data.astype(np.float64)
    faults = {
        "NaN or infinity": ~np.isfinite(values),
        "a negative distance": values < -1e-5 * np.nanmax(values, initial=0),
    }
    for fault, found in faults.items():
        if found.any():
            row = first_row + graph.indptr.searchsorted(found.argmax(), "right") - 1
            raise InputError(f"row {row} of the distance graph contains {fault}")


def nearest_in_graph(given: Any, training: Any, size: int) -> tuple[Ints, Floats]:
    """For each row of a graph of new rows × training rows, its nearest column and the distance."""
    if (graph := own_csr(given)).shape[1] != size:
        raise InputError(
            f"predict needs a column for each of the {size} training rows; got shape {graph.shape}"
        )
    check_edges(graph)
    parts = ("indptr", "indices", "data")
    if all(np.array_equal(getattr(graph, p), getattr(training, p, ())) for p in parts):
        return np.arange(graph.shape[0]), np.zeros(graph.shape[0])  # it leaves out each row itself
    lengths = np.diff(graph.indptr)
    if not lengths.all():
        raise InputError(f"row {lengths.argmin()} has no distance to any training row")
    order = np.lexsort((graph.data, np.repeat(np.arange(len(lengths)), lengths)))
    best = order[graph.indptr[:-1]]
    return graph.indices[best].astype(np.int64), graph.data[best].astype(np.float64).clip(min=0)
