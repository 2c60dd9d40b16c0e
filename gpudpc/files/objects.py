"""Columns of Python objects, from JSON or from a data frame, as Arrow arrays."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from array_api_compat import is_array_api_obj

from gpudpc.backends.arrays import to_host
from gpudpc.files.cells import TEXT

_MIXED = (pa.ArrowException, OverflowError, TypeError)


def to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """Values of mixed types become text, in which a stray one can be found and named."""
    if hasattr(values, "sparse"):
        values = np.asarray(values)
    try:
        return pa.array(values, from_pandas=not isinstance(values, list))
    except _MIXED:
        values = list(values)
    # Tensors, and arrays of several dimensions or dtypes, which Arrow does not convert.
    present = [value for value in values if value is not None]
    if all(is_array_api_obj(value) and value.ndim for value in present):
        flat = [None if value is None else to_host(value).ravel() for value in values]
        dtype = np.result_type(*{row.dtype for row in flat if row is not None})
        if dtype.kind in "biuf":
            return pa.array([row if row is None else row.astype(dtype, copy=False) for row in flat])
    return as_text(values)


def joined(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Batches of one column, in a type that holds them all."""
    try:
        tables = [pa.table([part], ["column"]) for part in parts]
        return pa.concat_tables(tables, promote_options="permissive")[0]
    except _MIXED:
        return pa.chunked_array([as_text(part.to_pylist()) for part in parts])


def as_text(values: Sequence[Any]) -> pa.Array:
    return pa.array([_text(value) for value in values], TEXT)


def _text(value: Any) -> str | None:
    if is_array_api_obj(value):
        value = value.tolist()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return None if value is None else str(value)
