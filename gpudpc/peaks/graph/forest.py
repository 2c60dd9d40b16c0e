"""Disjoint sets, joined along edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints
from gpudpc.backends.compiled import sequential
from gpudpc.peaks.order import roots


def join(size: int, edges: NDArray[Any], marks: Ints | None = None) -> tuple[Ints, Ints]:
    """Take 2 × edges in turn, but for those within a set or between sets that share a mark.

    Marks are bits. A set is named by its lowest member. Returns each member's set, and for each
    edge the set that it kept and the one that it ended, or -1 twice if it was not taken.
    """
    up, (kept, ended) = np.arange(size), np.full(edges.shape, -1)
    marks = np.zeros(size, np.int64) if marks is None else marks.astype(np.int64)
    first, second = edges.astype(np.int64)
    _join(first, second, marks, up, kept, ended)
    return roots(up), np.stack([kept, ended])


@sequential
def _join(first: Any, second: Any, marks: Any, up: Any, kept: Any, ended: Any) -> None:
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        while up[one] != one or up[other] != other:
            up[one], up[other] = up[up[one]], up[up[other]]
            one, other = up[one], up[other]
        if one != other and not marks[one] & marks[other]:
            one, other = min(one, other), max(one, other)
            up[other], kept[edge], ended[edge] = one, one, other
            marks[one] |= marks[other]


def spanning_order(pairs: Any, lengths: Any) -> Ints:
    """The pairs of different nodes, shortest first. Ties go to the lower nodes."""
    crossing = np.flatnonzero(pairs[0] != pairs[1])
    low, high = np.sort(pairs[:, crossing], axis=0).astype(np.int64)
    return crossing[np.lexsort((low << 32 | high, lengths[crossing]))]
