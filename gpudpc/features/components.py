"""Exact principal components of rows that are read a block at a time.

scikit-learn's PCA needs the whole matrix, and its incremental one is approximate.
"""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np
from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.data.rows import Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.features import sparse
from gpudpc.features.blocks import finite_blocks
from gpudpc.features.preparation import Preparation, PreparedRows

MAX_RANK = 10_000  # the decomposition takes memory in its square and time in its cube


def check_pca(pca: float, rows: Rows) -> None:
    count, width = shape = rows.shape
    if isinstance(pca, bool) or not isinstance(pca, Real) or not pca > 0:
        raise InputError(f"pca must be a number of components or a share of variance, not {pca!r}")
    if not isinstance(pca, Integral) and pca > 1:
        raise InputError(f"pca must be a whole number, or a share of at most 1, not {pca}")
    if count < 2:
        raise InputError("pca needs at least 2 rows, got 1 sample")
    if pca > min(shape):
        raise InputError(
            f"pca={pca}, but {count} rows of {width} features have at most {min(shape)} components"
        )
    if not isinstance(rows, SparseRows):
        _check_rank(rows)


def _check_rank(rows: Rows) -> None:
    if min(rows.shape) > MAX_RANK:
        raise InputError(
            f"pca takes up to {MAX_RANK:,} rows or up to {MAX_RANK:,} features, "
            f"not {len(rows):,} × {rows.shape[1]:,}"
            + ", unless it keeps few components"
            * isinstance(rows, SparseRows)
        )


def add_components(rows: Rows, scaling: Preparation, pca: float) -> Preparation:
    """The scaling, followed by `pca` components or the fewest that explain that share."""
    found = _leading(rows, scaling, pca) if isinstance(rows, SparseRows) else None
    mean, eigenvalues, axes, variances = found or _all(rows, scaling)
    explained = eigenvalues / (variances.sum() or 1.0)

    kept = int(pca) if isinstance(pca, Integral) else _fewest_explaining(explained, pca)
    axes = axes[:kept]
    # An axis has no sign of its own. As in scikit-learn, its largest weight is made positive.
    axes = axes * np.sign(axes[np.arange(kept), np.abs(axes).argmax(axis=1)])[:, None]
    deviations = np.sqrt(np.where(variances > 0, variances, np.inf))
    loadings = axes.T * np.sqrt(eigenvalues[:kept]) / deviations[:, None]
    return replace(
        scaling,
        mean=mean,
        components=np.ascontiguousarray(axes),
        eigenvalues=eigenvalues,
        explained=explained,
        loadings=loadings.clip(-1, 1),
    )


def _all(rows: Rows, scaling: Preparation) -> tuple[Floats, Floats, Floats, Floats]:
    _check_rank(rows)
    scaled = PreparedRows(rows, scaling, narrow=False)
    mean = _mean(scaled)
    decompose = _from_covariance if rows.shape[0] >= rows.shape[1] else _from_rows
    return mean, *decompose(scaled, mean)


def _leading(
    rows: SparseRows, scaling: Preparation, pca: float
) -> tuple[Floats, Floats, Floats, Floats] | None:
    sparse.check_finite(rows)
    matrix = sparse.scaled(rows.matrix, scaling.scale, scaling.divisors, range(len(rows)))
    mean, variances = sparse.moments(matrix)
    variances *= len(rows) / (len(rows) - 1)
    count = int(pca) if isinstance(pca, Integral) else None
    found = sparse.leading_components(matrix, mean, float(variances.sum()), count, pca)
    return found and (mean - scaling.shift, *found, variances)


def _mean(rows: Rows) -> Floats:
    """Summed about the first row, so that a constant column's mean is exactly its value."""
    first = rows.take(slice(0, 1))[0, :]
    xp = array_namespace(first)
    total = sum(xp.sum(block - first, axis=0) for block in finite_blocks(rows))
    return to_host(first + total / len(rows))


def _from_covariance(rows: Rows, mean: Floats) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues from the largest down, their axes as rows, and each column's variance."""
    scatter = 0.0
    for block in finite_blocks(rows):
        centered = block - array_namespace(block).asarray(mean, device=device(block))
        scatter = scatter + centered.T @ centered
    covariance = to_host(scatter) / (len(rows) - 1)
    eigenvalues, axes = np.linalg.eigh(covariance)
    return eigenvalues[::-1].clip(min=0), axes.T[::-1], covariance.diagonal()


def _from_rows(rows: Rows, mean: Floats) -> tuple[Floats, Floats, Floats]:
    """The same for a wide table, which is smaller than its covariance matrix."""
    centered = np.concatenate([to_host(block) - mean for block in finite_blocks(rows)])
    _, singular, axes = np.linalg.svd(centered, full_matrices=False)
    return singular**2 / (len(rows) - 1), axes, centered.var(axis=0, ddof=1)


def _fewest_explaining(explained: Floats, share: float) -> int:
    reached = np.cumsum(explained)
    rounding = 1e-12
    return min(
        int(np.searchsorted(reached, share - rounding)) + 1, len(reached) if reached[-1] else 1
    )
