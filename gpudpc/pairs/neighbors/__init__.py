"""Each row's nearest neighbours: exact, found through cells, or given by the user."""

from gpudpc.pairs.neighbors.lists import Neighbors
from gpudpc.pairs.neighbors.search import find_neighbors

__all__ = ["Neighbors", "find_neighbors"]
