"""From whatever a user passes as X to rows, or to a matrix of distances."""

from os import PathLike
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj, is_dask_array, is_numpy_array
from scipy.sparse import issparse
from sklearn.utils import check_array

from gpudpc.backends.arrays import Array, dtype_name, to_host
from gpudpc.backends.search.keys import MAX_ROWS
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.bits import BitRows
from gpudpc.data.rows.mapped import MappedArray
from gpudpc.data.rows.sparse import SparseRows, own_csr
from gpudpc.errors import InputError
from gpudpc.features import Preparation
from gpudpc.neighbors.build import MAX_EXACT_ROWS
from gpudpc.pairs.metrics.matrix import side_of

_REAL = ("float", "bfloat", "int", "uint", "bool")
_MIN_SPARSE_WIDTH = 1024
_MAX_SPARSE_SHARE = 0.05


def as_rows(X: Any, least: int) -> Rows:
    """At least `least` rows of features. Their values are checked later, block by block."""
    rows = X if isinstance(X, Rows) else _rows_of(X)
    count, features = rows.shape
    if count < least or not features:
        # scikit-learn words this message, and needs only the shape to do so.
        _checked(np.empty((min(count, least), features)), ensure_min_samples=least)
    if count > MAX_ROWS:
        raise InputError(f"{count:,} rows are more than the limit of {MAX_ROWS:,}")
    return rows


def prepared(rows: Rows, training: Rows, metric: str, preparation: Preparation | None) -> Rows:
    """Any rows in the form in which the training rows are compared."""
    if metric == "hamming":
        if preparation is not None:
            raise InputError("scale and pca would turn bits into numbers; leave them out")
        if isinstance(training, SparseRows):
            raise InputError("for sparse rows of 0 and 1, metric='manhattan' is the Hamming metric")
        return BitRows.of(rows, are_bits=training.host_dtype.kind == "b")
    if isinstance(training, SparseRows) and (preparation is None or preparation.components is None):
        sparse = SparseRows.of(rows)
        return sparse if preparation is None else preparation.keeping_sparse(sparse, metric)
    if preparation is None:
        return SparseRows.of(rows) if _is_mostly_zeros(training) else rows
    if not rows.in_memory or (isinstance(rows, SparseRows) and preparation.components is None):
        return preparation.apply(rows)
    return ArrayRows(preparation.transform(rows))


def _is_mostly_zeros(rows: Rows) -> bool:
    """Whether a dense array is several times quicker to compare as the sparse one that it is.

    Larger arrays stay dense, since only dense rows have an approximate search.
    """
    count, width = rows.shape
    if not (isinstance(rows, ArrayRows) and is_numpy_array(rows.array)):
        return False
    if count > MAX_EXACT_ROWS or width < _MIN_SPARSE_WIDTH:
        return False
    sample = rows.array[:: 1 + count // 64]
    return bool(np.count_nonzero(sample) <= _MAX_SPARSE_SHARE * sample.size)


def _rows_of(X: Any) -> Rows:
    if not _is_numeric_frame(X):  # its columns may have been chosen already
        X = feature_columns(X)
    if issparse(X):
        return SparseRows.of(X)
    if is_dask_array(X) and X.ndim == 2 and X.dtype.kind in "biuf":
        from gpudpc.distributed.arrays import DaskRows

        return DaskRows.of(X)
    array = as_array(X)
    mapped = MappedArray.of(array) if isinstance(array, np.ndarray) else None
    return ArrayRows(array) if mapped is None else mapped


def as_distances(X: Any) -> Array:
    """A square or condensed matrix of at least two rows, on the host, or a sparse graph."""
    if issparse(X := feature_columns(X, distances=True)):
        stored = own_csr(X)
    else:
        stored = to_host(
            X.take(slice(0, len(X))) if isinstance(X, Rows) else as_array(X, flat=True)
        )
    _checked(np.empty((min(side_of(stored), 2), 1)), ensure_min_samples=2)
    return stored


def as_array(X: Any, flat: bool = False) -> Array:
    """A real array of two dimensions (or one, if `flat`), not copied if it is one already."""
    if np.ma.is_masked(X):
        raise InputError(f"row {np.argwhere(X.mask)[0, 0]} has a masked value")
    if isinstance(X, str | PathLike):
        raise InputError(f"X is a path; pass gpudpc.files.read({str(X)!r}).points")
    if isinstance(X, list | tuple) and X and all(map(is_array_api_obj, X)):
        X = [to_host(row)[0] if row.shape[:-1] == (1,) else to_host(row) for row in X]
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


def feature_columns(X: Any, expect: Any = None, distances: bool = False) -> Any:
    """The features of a table, a column of vectors or an AnnData. Anything else is unchanged.

    `expect` has the names of a fitted model's features. A frame of `distances` keeps all of them.
    """
    if hasattr(X, "obsm"):
        X = _embedding_of(X)
    if isinstance(X, Rows) or issparse(X):
        return X
    if hasattr(type(X), "columns") and not hasattr(type(X), "column_names"):
        # The lazy frames of Polars and Dask, and cuDF's.
        loaders = ("collect",) if _library(X) == "polars" else ("compute", "to_pandas")
        X = next((getattr(X, name)() for name in loaders if hasattr(type(X), name)), X)
    if hasattr(X, "column_names") and (isinstance(X, dict) or not hasattr(X, "num_rows")):
        raise InputError(f"X is a {type(X).__name__}; pass one split, as a Dataset held whole")
    if _is_table(X):
        from gpudpc.files.frames import features_of

        if distances and _is_numeric_frame(X) and X.shape[0] == X.shape[1]:
            return X
        return features_of(X, () if expect is None else list(expect), distances)
    if _is_column_of_objects(X):
        from gpudpc.files.frames import vectors_of

        return vectors_of(X)
    return X


def _embedding_of(data: Any) -> Any:
    if "X_pca" not in data.obsm:
        others = "".join(f'adata.obsm["{key}"], ' for key in data.obsm)
        raise InputError(
            'the AnnData has no obsm["X_pca"]; run scanpy.pp.pca(adata) first, '
            f"or pass {others}adata.X with pca=50"
        )
    embedding = data.obsm["X_pca"]
    return np.asarray(embedding) if isinstance(embedding, np.ndarray) else embedding


def _is_table(X: Any) -> bool:
    # A pandas series would answer for a row labelled "columns".
    return hasattr(type(X), "column_names") or (
        hasattr(type(X), "columns") and _library(X) in ("pandas", "polars")
    )


def _is_column_of_objects(X: Any) -> bool:
    """One dimension of things other than numbers: lists, arrays, tensors or text."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and isinstance(X[0], str | bytes)
    if _library(X) == "pyarrow":
        return True
    is_column = len(getattr(X, "shape", ())) == 1 and hasattr(X, "dtype") and len(X) > 0
    return is_column and not _is_real(X.dtype) and getattr(X.dtype, "kind", "O") in "OUST"


def _library(X: Any) -> str:
    """The package that defines X's class, or the nearest class that it inherits from."""
    packages = (cls.__module__.partition(".")[0] for cls in type(X).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), "")


def _is_numeric_frame(X: Any) -> bool:
    dtypes = X.schema.types if _library(X) == "pyarrow" and _is_table(X) else None
    return _is_table(X) and all(map(_is_real, dtypes or getattr(X, "dtypes", ["object"])))


def _is_real(dtype: Any) -> bool:
    return dtype_name(dtype).lower().startswith((*_REAL, "double", "halffloat"))


def _checked(X: Any, **options: Any) -> Array:
    try:
        return check_array(X, ensure_all_finite=False, estimator="DensityPeaks", **options)
    except ValueError as error:
        raise InputError(str(error)) from None
