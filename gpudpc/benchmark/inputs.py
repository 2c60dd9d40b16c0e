"""Inputs to time on: generated blobs, or the first rows of a user's own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.data.rows import Rows
from gpudpc.samples import blobs


def generated(rows: int, features: int, dtype: str = "float32", **shape: Any) -> NDArray[Any]:
    return _as_dtype(blobs(rows, features, **shape)[0], dtype)


def leading(source: Rows, rows: int, dtype: str | None) -> NDArray[Any]:
    X = np.array(source.take(slice(0, min(rows, len(source)))))
    return X if dtype is None else _as_dtype(X, dtype)


def _as_dtype(X: NDArray[Any], dtype: str) -> NDArray[Any]:
    if dtype == "int8" and X.dtype != np.int8:
        X = np.round(X * (127 / float(np.abs(X).max() or 1)))
    return X.astype(dtype, copy=False)
