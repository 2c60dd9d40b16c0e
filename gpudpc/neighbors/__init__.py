"""Each row's nearest neighbours, and the index that finds them for new rows too."""

from gpudpc.neighbors.build import find_neighbors
from gpudpc.neighbors.given import given_neighbors
from gpudpc.neighbors.index import Index
from gpudpc.neighbors.reading import read_graph
from gpudpc.neighbors.results import Neighbors
from gpudpc.neighbors.update import add_rows

__all__ = ["Index", "Neighbors", "add_rows", "find_neighbors", "given_neighbors", "read_graph"]
