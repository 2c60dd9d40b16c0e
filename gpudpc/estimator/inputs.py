"""From whatever a user passes as X to rows, or to a matrix of distances."""

from os import PathLike
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj, is_dask_array, is_numpy_array
from scipy.sparse import issparse
from sklearn.utils import check_array

from gpudpc.backends.arrays import Array, dtype_name, to_host
from gpudpc.errors import InputError
from gpudpc.pairs.mapped import MappedArray
from gpudpc.pairs.matrix import side_of
from gpudpc.pairs.rows import ArrayRows, Rows
from gpudpc.pairs.shortlists import MOST_ROWS

_REAL = ("float", "bfloat", "int", "uint", "bool")


def as_rows(X: Any, least: int) -> Rows:
    """At least `least` rows of features. Their values are checked later, block by block."""
    rows = X if isinstance(X, Rows) else _rows_of(X)
    count, features = rows.shape
    if count < least or not features:
        # scikit-learn words this message, and needs only the shape to do so.
        _checked(np.empty((min(count, least), features)), ensure_min_samples=least)
    if count > MOST_ROWS:
        raise InputError(f"{count:,} rows are more than the limit of {MOST_ROWS:,}")
    return rows


def _rows_of(X: Any) -> Rows:
    if is_dask_array(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        from gpudpc.distributed.arrays import DaskRows

        return DaskRows.of(X)
    array = as_array(X)
    mapped = MappedArray.of(array) if isinstance(array, np.ndarray) else None
    return ArrayRows(array) if mapped is None else mapped


def as_distances(X: Any) -> Array:
    """A square or condensed matrix of at least two rows, on the host."""
    stored = to_host(X.take(slice(0, len(X))) if isinstance(X, Rows) else as_array(X, flat=True))
    _checked(np.empty((min(side_of(stored), 2), 1)), ensure_min_samples=2)
    return stored


def as_array(X: Any, flat: bool = False) -> Array:
    """A real array of two dimensions (or one, if `flat`), not copied if it is one already."""
    if issparse(X):
        raise InputError(
            "sparse matrices are not supported: pass X.toarray() if it fits in memory, "
            "or reduce it first with sklearn.decomposition.TruncatedSVD"
        )
    if np.ma.is_masked(X):
        raise InputError(f"row {np.argwhere(X.mask)[0, 0]} has a masked value")
    if isinstance(X, str | PathLike):
        raise InputError(f"X is a path; pass gpudpc.files.read({str(X)!r}).points")
    if isinstance(X, list) and X and isinstance(X[0], str):
        raise InputError("X is a list of texts; embed them first, and pass the vectors")
    X = feature_columns(X)
    if not is_array_api_obj(X) or (is_numpy_array(X) and X.dtype.kind in "OUSc"):
        return _checked(X, ensure_2d=not flat, ensure_min_samples=0)
    if not dtype_name(X.dtype).startswith(_REAL):
        raise InputError(f"X must hold real numbers, not {dtype_name(X.dtype)}")
    if X.ndim != 2 and not (flat and X.ndim == 1):
        raise InputError(
            f"Expected 2D array, got {X.ndim}D array instead. Reshape your data to rows × "
            "features: X.reshape(-1, 1) for one feature, X.reshape(1, -1) for one row"
        )
    return np.asarray(X) if isinstance(X, np.matrix | np.ma.MaskedArray) or is_dask_array(X) else X


def feature_columns(X: Any) -> Any:
    """A frame or series without the columns that are not features. Anything else is unchanged."""
    if hasattr(X, "to_frame") and not _all_numeric([X.dtype]):
        X = X.to_frame()
    if hasattr(X, "columns") and hasattr(X, "dtypes") and not _all_numeric(X.dtypes):
        from gpudpc.files.frames import features_of

        return features_of(X)
    return X


def _all_numeric(dtypes: Any) -> bool:
    return all(str(dtype).lower().startswith(_REAL) for dtype in dtypes)


def _checked(X: Any, **options: Any) -> Array:
    try:
        return check_array(X, ensure_all_finite=False, estimator="DensityPeaks", **options)
    except ValueError as error:
        raise InputError(str(error)) from None
