"""Scaling and principal components of sparse rows. Centring would fill them, so it is implicit."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from gpudpc.backends.arrays import Floats
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError

_FIRST_TRY = 32  # components, when a share of the variance is asked for


def check_finite(rows: SparseRows) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(rows.matrix.data))):
        row = rows.matrix.indptr.searchsorted(bad[0], "right") - 1
        raise InputError(f"row {row} contains NaN or infinity")


def extremes(rows: SparseRows) -> tuple[Floats, Floats]:
    check_finite(rows)
    matrix = rows.matrix.astype(np.float64).tocsc()
    return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()


def moments(matrix: csr_array) -> tuple[Floats, Floats]:
    """Each column's mean and variance."""
    from sklearn.utils.sparsefuncs import mean_variance_axis

    return mean_variance_axis(matrix.astype(np.float64, copy=False), axis=0)


def scaled(matrix: csr_array, scale: str | None, divisors: Floats | None, rows: Any) -> csr_array:
    """In float64, and scaled but not shifted. `rows` has each row's number, for an error."""
    matrix = matrix.astype(np.float64)
    if scale == "unit":
        from gpudpc.backends.cpu.sparse import to_unit_length

        if len(zero := np.flatnonzero(np.diff(matrix.indptr) == 0)):
            raise InputError(
                f"row {rows[zero[0]]} is all zeros, so it cannot be scaled to unit length"
            )
        to_unit_length(matrix.indptr.astype(np.int64), matrix.data)
    elif divisors is not None:
        matrix.data /= divisors[matrix.indices]
    return matrix


def leading_components(
    matrix: csr_array, mean: Floats, total: float, count: int | None, share: float
) -> tuple[Floats, Floats] | None:
    """The `count` largest eigenvalues and their axes, or enough for a `share` of the `total`.

    None if they are so many that a full decomposition is quicker.
    """
    rows, width = matrix.shape

    def covariance_times(vector: Floats) -> Floats:
        scores = matrix @ vector.ravel() - mean @ vector.ravel()
        return (matrix.T @ scores - mean * scores.sum()) / (rows - 1)

    covariance = LinearOperator((width, width), covariance_times, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(width)
    wanted = count or _FIRST_TRY
    while total > 0 and 4 * wanted < min(rows, width):
        eigenvalues, axes = eigsh(covariance, wanted, which="LA", v0=start, tol=1e-12)
        if count or eigenvalues.sum() >= share * total:
            return eigenvalues[::-1].clip(min=0), axes.T[::-1]
        # No later component explains more than the last one.
        missing = (share * total - eigenvalues.sum()) / max(eigenvalues[0], 1e-300)
        wanted += int(min(max(wanted, missing), width))
    return None
