"""Inputs that hold distances: the original program's `i j distance` lines, or a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import issparse

from gpudpc.backends.host import free_host_memory
from gpudpc.errors import InputError
from gpudpc.files.dataset import Dataset, in_memory

# Two mentions of a pair may differ by this share, as after rounding to float32.
_AGREEMENT = 1e-6


def from_pairs(data: Dataset) -> Dataset:
    """SciPy's condensed form, from lines in any order whose ids count from 1."""
    if issparse(data.points):
        raise InputError("it holds a sparse matrix, not pairs; use --distances matrix")
    if data.points.shape[1] != 3:
        raise InputError(
            f"a pairs file has three numbers a line, `i j distance`, not {data.points.shape[1]}"
        )
    lines = in_memory(data)
    ids, distance = lines[:, :2], lines[:, 2].astype(np.float64)
    if len(odd := np.flatnonzero(((ids < 1) | (ids != np.floor(ids))).any(axis=1))):
        raise InputError(f"{_pair(ids[odd[0]])}: ids must be whole numbers that count from 1")
    largest = float(ids.max())
    if 4 * largest * largest > free_host_memory():
        raise InputError(
            f"the id {largest:.15g} implies {4e-9 * largest * largest:,.0f} GB of distances, "
            "more than memory holds; ids must count from 1 without gaps"
        )
    n = int(largest)
    apart = ids[:, 0] != ids[:, 1]
    ids, distance = ids[apart].astype(np.int64), distance[apart]
    if len(odd := np.flatnonzero(~(np.isfinite(distance) & (distance >= 0)))):
        raise InputError(f"{_pair(ids[odd[0]])}: {distance[odd[0]]} is not a distance")

    before = np.concatenate([[0], np.cumsum(np.arange(n - 1, 0, -1))])  # pairs of lower rows
    low, high = np.minimum(*ids.T) - 1, np.maximum(*ids.T) - 1
    places = before[low] + high - low - 1
    given = np.zeros(before[-1], bool)
    given[places] = True
    if not given.all():
        gap = int(given.argmin())
        row = np.searchsorted(before, gap, side="right") - 1
        pair = _pair(np.array([row + 1, gap - before[row] + row + 2]))
        raise InputError(f"{pair} is missing; every pair of the ids 1 to {n} needs a distance")
    condensed = np.empty(len(given))
    condensed[places] = distance
    if len(odd := np.flatnonzero(abs(condensed[places] - distance) > _AGREEMENT * distance)):
        both = f"{distance[odd[0]]} and {condensed[places[odd[0]]]}"
        raise InputError(f"{_pair(ids[odd[0]])} is given twice, with the distances {both}")
    return Dataset(condensed, ids=pa.array(np.arange(1, n + 1)), precomputed=True)


def from_matrix(data: Dataset) -> Dataset:
    """A square matrix as it is, and a single row or column as the condensed form."""
    rows, columns = data.points.shape
    if 1 not in (rows, columns) or issparse(data.points):
        if rows != columns:
            raise InputError(f"a distance matrix must be square, not {rows:,} × {columns:,}")
        # A column that repeats the header names the rows.
        labels = (n for n, column in data.carried.items() if _as_text(column) == data.features)
        id_column = data.id_column or next(labels, "")
        return replace(data, precomputed=True, features=None, id_column=id_column)
    condensed = Dataset(in_memory(data).ravel(), precomputed=True)
    if condensed.n_rows * (condensed.n_rows - 1) // 2 != rows * columns:
        raise InputError(
            f"a condensed matrix has n(n-1)/2 distances, and {rows * columns:,} is no such number"
        )
    return condensed


def looks_like_pairs(lines: NDArray[Any]) -> bool:
    """Whether three columns are more likely `i j distance` lines than points in space."""
    if lines.shape[1] != 3 or len(lines) < 2 or lines.min() < 0:
        return False
    i, j, distance = lines.T
    if (i != np.floor(i)).any() or (j != np.floor(j)).any():
        return False
    n = max(i.max(), j.max()) + (min(i.min(), j.min()) == 0)
    if n < 3 or n > len(lines) + 1 or distance[i == j].any():
        return False
    pairs = len(np.unique((np.minimum(i, j) * (n + 1) + np.maximum(i, j))[i != j]))
    # Most of all pairs, each at most twice; or any number of them, each once and in one order.
    if 2 * pairs >= n * (n - 1) / 2:
        return bool(len(lines) <= 2 * pairs + n)
    return pairs == len(lines) and bool((i < j).all()) and len(np.union1d(i, j)) == n


def _as_text(column: pa.Array) -> list[str]:
    return [str(value) for value in column.to_pylist()]


def _pair(ids: NDArray[Any]) -> str:
    return f"the pair {ids[0]:.15g} {ids[1]:.15g}"
