"""Near copies: a few rows far closer to one another than to any other."""

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.neighbors import Neighbors
from gpudpc.peaks.order import roots

_MOST_TWINS = 6  # a row with more is in a cluster
_JUMP = 0.3  # the length to a row's last twin, over that to its next neighbour
# Chance gives fewer rows than this share a twin, and so few do no harm.
_LEAST_SHARE = 0.5


def first_twins(neighbors: Neighbors, power: float) -> Ints | None:
    """The first row among each row and its near copies, or None unless those are common."""
    distances = neighbors.distances[:, : _MOST_TWINS + 1]
    rows = np.arange(len(distances))
    jumps = distances[:, :-1] < _JUMP ** (1 / power) * distances[:, 1:]
    if np.mean(jumps.any(axis=1)) < _LEAST_SHARE:
        return None
    is_twin = np.logical_or.accumulate(jumps[:, ::-1], axis=1)[:, ::-1]
    twins = np.where(is_twin, neighbors.indices[:, : jumps.shape[1]], rows[:, None])
    first = np.minimum(twins.min(axis=1), rows)
    # A row beside a tight group may list it, but is not listed back.
    first = roots(np.where((twins[first] == rows[:, None]).any(axis=1), first, rows))
    return first if np.mean(np.bincount(first)[first] > 1) >= _LEAST_SHARE else None
