"""The graph method: density peaks on the neighbour graph, linked into a tree.

twins → terrain → basins → links → merges → levels and summits → tree → cutting → settling
"""

from gpudpc.peaks.graph.cutting import Clusters, cut, supported_counts
from gpudpc.peaks.graph.tree import PeakTree, link_peaks

DEFAULT_NEIGHBORS = 30

__all__ = ["DEFAULT_NEIGHBORS", "Clusters", "PeakTree", "cut", "link_peaks", "supported_counts"]
