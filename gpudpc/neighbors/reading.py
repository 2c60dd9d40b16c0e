"""A neighbour graph that the user already has, in any of its usual forms."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from gpudpc.backends.arrays import Floats, dtype_name, to_host
from gpudpc.errors import InputError

_ROUNDING = 1e-5  # a distance may be below 0 by this share of the largest


class GivenGraph(NamedTuple):
    """Each row's neighbours, nearest first. A list may hold its own row, and -1 for no row."""

    indices: NDArray[np.int32]
    distances: Floats | None  # None unless the graph's own values can be distances


def read_graph(graph: Any, size: int) -> GivenGraph:
    """From an index matrix, a (distances, indices) pair either way round, or a sparse matrix."""
    values = None
    if issparse(graph):
        if graph.shape != (size, size):
            raise _wrong_shape(size, graph.shape)
        graph, values = _padded(graph.tocsr())
    elif isinstance(graph, tuple) and len(graph) == 2:
        graph, values = sorted(map(to_host, graph), key=lambda x: "int" not in dtype_name(x.dtype))
        if graph.dtype.kind not in "iu" or values.dtype.kind != "f" or graph.shape != values.shape:
            raise InputError(
                "neighbors given as a pair must be integer indices and float distances of one shape"
            )
    indices = _checked(to_host(graph), size)
    if values is None:
        return GivenGraph(indices, None)
    return _by_values(indices, np.where(indices < 0, np.inf, values))


def _checked(indices: NDArray[Any], size: int) -> NDArray[np.int32]:
    if indices.ndim != 2 or len(indices) != size or not indices.size:
        raise _wrong_shape(size, indices.shape)
    kind = indices.dtype.kind
    if kind not in "iuf" or (kind == "f" and np.any(indices != np.round(indices))):
        raise InputError("neighbors must hold row numbers, not distances")
    outside = (indices < -1) | (indices >= size)
    if outside.any():
        row, place = np.argwhere(outside)[0]
        raise InputError(
            f"neighbors of row {row} include {indices[row, place]}, which is not a row"
        )
    return indices.astype(np.int32)


def _wrong_shape(size: int, shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"neighbors must have a list for each of the {size} rows; its shape is {shape}"
    )


def _by_values(indices: NDArray[np.int32], values: Floats) -> GivenGraph:
    """Infinity marks a missing neighbour, as -1 does."""
    if np.isnan(values).any():
        raise InputError(
            f"the neighbors of row {np.isnan(values).any(axis=1).argmax()} include NaN"
        )
    present = np.isfinite(values)
    indices = np.where(present, indices, -1)
    own = indices == np.arange(len(indices))[:, None]
    others = values[present & ~own]
    if not len(others) or others.min() == others.max():
        return GivenGraph(indices, None)  # a connectivity matrix
    # An inner-product search lists its largest values first, and a row's own is not 0.
    falling = np.all((values[:, 1:] <= values[:, :-1]) | ~present[:, 1:])
    similar = np.median(values[own]) > np.median(others) if own.any() else falling
    order = np.argsort(np.where(present & similar, -values, values), axis=1, kind="stable")
    indices, values = np.take_along_axis(indices, order, 1), np.take_along_axis(values, order, 1)
    sensible = not similar and others.min() >= -_ROUNDING * others.max()
    return GivenGraph(indices, np.maximum(values, 0) if sensible else None)


def _padded(graph: Any) -> tuple[NDArray[np.int32], Floats]:
    """A sparse matrix's entries, nearest first. Lists far longer than most are cut."""
    lengths = np.diff(graph.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns, values = graph.indices, graph.data.astype(np.promote_types(graph.dtype, np.float32))
    if np.any((values[1:] < values[:-1]) & (rows[1:] == rows[:-1])):
        order = np.lexsort((values, rows))
        columns, values = columns[order], values[order]
    width = min(lengths.max(), 2 * int(np.median(lengths)) + 2)
    kept = np.arange(len(rows)) - graph.indptr[rows] < width
    filled = np.arange(width) < lengths[:, None]
    indices, padded = np.full(filled.shape, -1, np.int32), np.zeros(filled.shape, values.dtype)
    indices[filled], padded[filled] = columns[kept], values[kept]
    return indices, padded
