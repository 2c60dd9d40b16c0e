"""Finished neighbour lists."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.pairs.shortlists import Shortlists
from gpudpc.pairs.space import Space, split

_ENTRIES_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Neighbors:
    indices: NDArray[np.int32]  # rows × neighbours, nearest first; a row is not its own
    distances: Floats  # the metric's; float32, unless that is too coarse or too narrow
    recall: float | None = 1.0  # measured on a sample; None for lists that the user gave


def finish(
    space: Space, lists: Shortlists, order: Ints, count: int, recall: float, tie: float
) -> Neighbors:
    """Lists in row order, from shortlists over a space whose rows are in `order`.

    Neighbours within a share `tie` of one another are put in order by direct differences and
    then by row, so that rounding does not rank them. With `tie` infinite, all are.
    """
    with np.errstate(over="ignore"):
        ends = space.geometry.distance(np.r_[lists.values(place=0), lists.values(place=count - 1)])
    narrow = np.isfinite(tie) and bool(np.all((ends == 0) | ((ends > 1e-18) & (ends < 1e18))))
    indices = np.empty((len(order), count), np.int32)
    distances = np.empty((len(order), count), np.float32 if narrow else np.float64)
    for block in split(0, len(order), 1 + _ENTRIES_AT_ONCE // count):
        values, places = lists.values(block), lists.rows(block)
        found = order[places]
        if tie:
            _order_ties(space, block, values, places, found, tie)
        indices[order[block]] = found[:, :count]
        distances[order[block]] = space.geometry.distance(values[:, :count])
    return Neighbors(indices, distances, recall)


def _order_ties(
    space: Space, block: slice, values: Floats, places: Ints, found: Ints, tie: float
) -> None:
    unsure = np.full(values.shape, np.isinf(tie))
    if np.isfinite(tie):
        close = np.diff(values, axis=1) <= tie * values[:, 1:]
        unsure[:, 1:] |= close
        unsure[:, :-1] |= close
    values[unsure] = space.pair_values(block.start + np.nonzero(unsure)[0], places[unsure])
    rows = np.flatnonzero(unsure.any(axis=1))
    ranking = np.lexsort((found[rows], values[rows]))
    values[rows] = np.take_along_axis(values[rows], ranking, axis=1)
    found[rows] = np.take_along_axis(found[rows], ranking, axis=1)
