"""The choice between the exact and the probed search."""

import numpy as np

from gpudpc.pairs.neighbors.exact import exact_neighbors
from gpudpc.pairs.neighbors.lists import Neighbors
from gpudpc.pairs.neighbors.probed import probed_neighbors
from gpudpc.pairs.points import Points
from gpudpc.pairs.space import Space

MOST_EXACT_ROWS = 10_000


def find_neighbors(
    space: Space, count: int, exact: bool, rng: np.random.Generator, precise: bool = False
) -> Neighbors:
    """Up to `count` neighbours a row. `precise` asks for distances by direct differences."""
    count = min(count, len(space) - 1)
    if count == 0:
        return Neighbors(np.empty((len(space), 0), np.int32), np.empty((len(space), 0), np.float32))
    if not exact and len(space) > MOST_EXACT_ROWS and isinstance(space.geometry, Points):
        probed = probed_neighbors(space, count, rng, precise)
        if probed is not None:
            return probed
    return exact_neighbors(space, count, rng, precise)
