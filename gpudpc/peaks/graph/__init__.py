"""The graph method: density peaks and communities on the neighbour graph.

`pipeline.py` has the stages in order, and docs/graph-method.md their equations.
"""

from gpudpc.peaks.graph.method import GraphPeaks

DEFAULT_NEIGHBORS = 30

__all__ = ["DEFAULT_NEIGHBORS", "GraphPeaks"]
