"""Where one process keeps a job's rows: on the device, in host memory, or on disk."""

from typing import Any

import numpy as np
from array_api_compat import is_numpy_array
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.bits import BitRows
from gpudpc.data.rows.mapped import MappedArray
from gpudpc.data.rows.scratch import Scratch
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.data.rows.streaming import StreamedRows, batches, by_spans
from gpudpc.estimator.external import ExternalRows
from gpudpc.features.preparation import PreparedRows

# The rest of the budget is for tiles and tables.
_MAX_LOADED_SHARE = 0.6


def is_far(rows: Rows) -> bool:
    """Whether the rows come from a file or a Dask array."""
    return not (rows.source if isinstance(rows, PreparedRows) else rows).in_memory


def placed(backend: Backend, budget: int, host_budget: int, scratch: Scratch, rows: Rows) -> Rows:
    """The rows as near to the backend as the budgets allow."""
    if isinstance(rows, BitRows):
        return BitRows(placed(backend, budget, host_budget, scratch, rows.packed))
    if is_far(rows):
        if rows.nbytes > _MAX_LOADED_SHARE * host_budget:
            streamed = StreamedRows(rows, scratch, host_budget)
            return streamed if _is_plain(rows) else streamed.staged()
        rows = loaded(rows)
    if not isinstance(rows, ArrayRows):
        return rows
    if is_numpy_array(rows.array) and rows.array.nbytes > _MAX_LOADED_SHARE * budget:
        return rows  # each block goes to the device when it is needed
    return ArrayRows(backend.library.adopt(rows.array))


def loaded(rows: Rows) -> ArrayRows:
    if isinstance(rows, MappedArray):
        return ArrayRows(rows.array)
    return ArrayRows(next(batches(rows, np.arange(len(rows)), len(rows))))


def scattered(rows: Rows, index: Ints) -> NDArray[Any]:
    """A few rows from anywhere, on the host. Sparse ones stay sparse."""
    source = rows.location if isinstance(rows, ExternalRows) else rows
    if isinstance(source, SparseRows):
        return source.sparse(index)
    if source is not None and not source.in_memory and _is_plain(source):
        return by_spans(rows, index)
    return to_host(rows.take(index))


def _is_plain(rows: Rows) -> bool:
    """Whether a run of rows is a run of bytes, with nothing to decode or compute."""
    if isinstance(rows, MappedArray):
        return abs(rows.strides[1]) == rows.dtype.itemsize
    from gpudpc.files.lazy import MappedRows, ShardedRows

    if isinstance(rows, ShardedRows):
        return all(map(_is_plain, rows.shards))
    return isinstance(rows, MappedRows) and rows.order == "C"
