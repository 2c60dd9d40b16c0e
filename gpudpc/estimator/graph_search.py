"""A neighbour graph for a model whose fit needed none."""

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats
from gpudpc.data.duplicates import find_duplicates
from gpudpc.data.validation import validate
from gpudpc.neighbors import find_neighbors
from gpudpc.pairs.sweep.space import Space

_NEIGHBORS = 10


def searched_graph(space: Space, exact: bool) -> tuple[Floats, NDArray[np.int32]]:
    """(distances, indices) for every row, among the distinct rows."""
    space, hashes = validate(space)
    duplicates = find_duplicates(space, hashes)
    distinct = space.select(duplicates.distinct)
    found = find_neighbors(distinct, _NEIGHBORS, exact, np.random.default_rng(0)).on_host()
    indices = duplicates.distinct.astype(np.int32)[found.indices]
    return found.distances[duplicates.inverse], indices[duplicates.inverse]
