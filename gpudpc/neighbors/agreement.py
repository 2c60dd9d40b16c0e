"""Whether a user's graph is that of the rows, or tells of something else, such as a correction."""

from dataclasses import replace

import numpy as np

from gpudpc.backends.arrays import to_host
from gpudpc.neighbors.exact import exact_lists
from gpudpc.neighbors.given import measured
from gpudpc.neighbors.results import Neighbors
from gpudpc.pairs.sweep.space import Space

_SAMPLE = 64
_MIN_RECALL = 0.8


def remeasured(space: Space, given: Neighbors) -> Neighbors | None:
    """The lists with the rows' own distances, if they name most of the rows' true neighbours."""
    if not space.geometry.complete:
        return None
    rows = np.arange(0, len(space), 1 + len(space) // _SAMPLE)
    last = to_host(exact_lists(space, rows, given.indices.shape[1]))[:, -1].astype(np.int64)
    listed = given.indices[rows]
    values = space.pair_values(np.repeat(rows, listed.shape[1]), listed.ravel())
    near = values.reshape(listed.shape) <= space.pair_values(rows, last)[:, None] * (1 + 1e-3)
    return (
        replace(given, distances=measured(space, given.indices))
        if near.mean() >= _MIN_RECALL
        else None
    )
