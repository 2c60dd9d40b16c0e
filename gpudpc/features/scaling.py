"""Each column's offset and divisor."""

from collections.abc import Sequence

import numpy as np

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.data.rows import Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.features import sparse
from gpudpc.features.blocks import finite_blocks
from gpudpc.features.preparation import Preparation

SCALES = ("standard", "minmax", "range", "unit")
type Scale = str | Sequence[float] | Floats | None


def fit_scaling(rows: Rows, scale: Scale) -> Preparation:
    """A preparation that only scales. The column scalings turn a constant column into zeros."""
    width = rows.shape[1]
    if scale is None:
        return Preparation(width)
    if not isinstance(scale, str):
        return Preparation(width, "divisors", np.zeros(width), _checked_divisors(scale, width))
    if scale not in SCALES:
        raise InputError(f"scale must be one of {', '.join(SCALES)} or divisors, not {scale!r}")
    if scale == "unit":
        return Preparation(width, scale)

    low, high = _extremes(rows)
    constant = low == high
    span = np.where(constant, 1.0, high - low)
    if scale == "minmax":
        return Preparation(width, scale, low, span)
    if scale == "range":
        return Preparation(width, scale, np.where(constant, low, 0.0), span)
    mean, deviation = _moments(rows, low, span)
    return Preparation(width, scale, low + mean * span, deviation * span)


def _checked_divisors(given: Sequence[float] | Floats, width: int) -> Floats:
    try:
        divisors = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"scale must be a name or a list of numbers, not {given!r}") from None
    if divisors.shape != (width,):
        raise InputError(
            f"scale needs one divisor for each of {width} columns, got {divisors.size}"
        )
    usable = np.isfinite(divisors) & (divisors > 0)
    if not usable.all():
        raise InputError(f"divisors must be positive and finite, not {divisors[usable.argmin()]}")
    return divisors


def _extremes(rows: Rows) -> tuple[Floats, Floats]:
    if isinstance(rows, SparseRows):
        return sparse.extremes(rows)
    low, high = np.full(rows.shape[1], np.inf), np.full(rows.shape[1], -np.inf)
    for block in map(to_host, finite_blocks(rows)):
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    return low, high


def _moments(rows: Rows, low: Floats, span: Floats) -> tuple[Floats, Floats]:
    """Mean and deviation of the columns mapped to 0..1, where no offset or unit can harm them."""
    if isinstance(rows, SparseRows):
        mean, variance = sparse.moments(sparse.scaled(rows.matrix, None, span, ()))
        return mean - low / span, np.where(variance > 1e-20, np.sqrt(variance), 1.0)
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler()
    for block in map(to_host, finite_blocks(rows)):
        scaler.partial_fit((block - low) / span)
    return scaler.mean_, scaler.scale_
