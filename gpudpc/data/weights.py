"""Sample weights: checked, and for rows of no weight, the row that stands for them."""

from typing import Any

import numpy as np

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.data.duplicates import Duplicates
from gpudpc.errors import InputError
from gpudpc.pairs.ivf.bounds import row_bounds
from gpudpc.pairs.ivf.lists import build_lists, list_count
from gpudpc.pairs.reductions.closest import closest
from gpudpc.pairs.sweep.space import Space

_MAX_TOTAL = 2**53  # float64 counts exactly up to here


def checked_weights(sample_weight: Any, size: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = to_host(sample_weight).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers ({error})") from None
    if weights.shape not in ((), (size,)):
        raise InputError(
            f"sample_weight needs a number for each of the {size} rows; got shape {weights.shape}"
        )
    weights = np.broadcast_to(weights, size)
    if (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = faulty.argmax()
        raise InputError(
            f"the weight of row {row} is {weights[row]}; it must be 0 or more, and finite"
        )
    if not weights.any():
        raise InputError("every sample weight is zero")
    if weights.sum() > _MAX_TOTAL:
        raise InputError(f"the sample weights add up to {weights.sum():.3g}; the limit is 2**53")
    return weights


def without_weightless(space: Space, duplicates: Duplicates) -> Duplicates:
    """Each row of no weight joins the group of the nearest row that has some."""
    weightless = duplicates.weights == 0
    if not weightless.any():
        return duplicates
    space = space.select(duplicates.distinct)
    lists = build_lists(space, list_count(space, len(space)), np.random.default_rng(0))
    space, order = space.select(lists.order), np.argsort(weightless, kind="stable")
    rank = np.argsort(order)[lists.order]
    limits = np.where(weightless, np.count_nonzero(~weightless), 0)[lists.order]
    bounds = row_bounds(space, lists, space, lists)
    found = closest(space, lists, bounds, *map(space.backend.asarray, (rank, limits)))[1]
    # The rows with weight come first in `order`, so a rank among them is a new group's number.
    groups = np.where(weightless, lists.unsort(to_host(found)), np.argsort(order))
    kept = ~weightless
    return Duplicates(
        duplicates.distinct[kept], groups[duplicates.inverse], duplicates.weights[kept]
    )
