"""The training rows and new ones, as one matrix in memory."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_cupy_array
from scipy.sparse import vstack

from gpudpc.backends.arrays import current_device, like, to_host
from gpudpc.backends.host import free_host_memory
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.estimator.training import Training
from gpudpc.sizes import format_memory


def stacked(training: Training, new: Rows) -> Rows:
    """A copy of both, in the training rows' dtype unless that is too narrow for the new ones."""
    old = training.source
    if isinstance(old, SparseRows):
        return SparseRows.of(vstack([old.matrix, SparseRows.of(new).matrix]))
    dtype = old.host_dtype
    if training.metric != "hamming" and not np.can_cast(new.host_dtype, dtype):
        dtype = np.promote_types(dtype, np.float32)
    if isinstance(old, ArrayRows) and is_cupy_array(old.array) and old.dtype == dtype:
        with current_device(old.array):
            added = like(_on_host([new], dtype), old.array)
            return ArrayRows(array_namespace(added).concat([old.array, added]))
    return ArrayRows(_on_host([old, new], dtype))


def _on_host(parts: list[Rows], dtype: np.dtype[Any]) -> Any:
    shape = sum(map(len, parts)), parts[0].shape[1]
    if (needed := shape[0] * shape[1] * dtype.itemsize) > free_host_memory():
        raise InputError(
            f"update holds all rows in memory, and these need {format_memory(needed)}; "
            "fit again on the files instead"
        )
    whole, start = np.empty(shape, dtype), 0
    for rows in parts:
        array = rows.array if isinstance(rows, ArrayRows) else None
        for piece in rows.pieces(np.arange(len(rows))) if array is None else [to_host(array)]:
            with np.errstate(over="ignore"):  # infinity is refused with the other faults
                whole[start : start + len(piece)] = piece
            start += len(piece)
    return whole
