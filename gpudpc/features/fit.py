"""From the `scale` and `pca` settings to a fitted preparation."""

from typing import Any

from gpudpc.backends.arrays import current_device
from gpudpc.data.rows import ArrayRows
from gpudpc.errors import InputError
from gpudpc.features.components import add_components, check_pca
from gpudpc.features.preparation import Preparation, rows_of
from gpudpc.features.scaling import Scale, fit_scaling


def fit_preparation(rows: Any, scale: Scale = None, pca: float | None = None) -> Preparation:
    """Learn a scaling and then principal components from any matrix, a data frame or a `Rows`.

    `scale` is "standard", "minmax", "range", "unit" or one divisor for each column.
    `pca` is a number of components (an int) or the share of variance to keep (a float).
    """
    rows = rows_of(rows)
    if 0 in rows.shape:
        raise InputError(f"there is nothing to scale or project in a table of shape {rows.shape}")
    with current_device(rows.array if isinstance(rows, ArrayRows) else None):
        if pca is None:
            return fit_scaling(rows, scale)
        check_pca(pca, rows)
        return add_components(rows, fit_scaling(rows, scale), pca)
