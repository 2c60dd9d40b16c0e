"""In many dimensions, borders must on the whole cross lower density than the clusters hold."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.peaks.graph.edges import Contracted
from gpudpc.peaks.graph.louvain import contracted, totals_inside

# In log density. The best cuts through Gaussian and uniform rows reach about 0.3.
_MIN_DEPTH = 0.45
# Of a part as small as one list. A longer part of a line has the same border, and so less.
_MIN_CONDUCTANCE = 0.05


@dataclass(frozen=True, eq=False)
class Valleys:
    """Between nodes: the edges' weight, and the sum of weight × span.

    A depth is a difference of spans, which a dimension turns into one of log densities.
    """

    weight: csr_array
    span: csr_array

    @classmethod
    def of(cls, graph: Contracted) -> "Valleys":
        (first, second), size = graph.pairs, len(graph.sizes)
        order = np.argsort(first, kind="stable")
        layout = second[order], np.r_[0, np.cumsum(np.bincount(first, minlength=size))]
        parts = graph.weight[order], graph.span[order]
        return cls(*(csr_array((part, *layout), (size, size)) for part in parts))

    def between(self, labels: Ints) -> "Valleys":
        return Valleys(contracted(self.weight, labels), contracted(self.span, labels))

    def are_flat(self, groups: Ints, dimension: Floats, lists: Floats) -> Bools:
        """For each group of nodes, whether it has borders inside it and they are no valleys.

        `lists` is the mean size of a group's nodes, in neighbour lists.
        """
        depth, border = self._depths(groups)
        inner, largest = self.weight.diagonal(), np.zeros(len(border))
        np.maximum.at(largest, groups, inner)
        conductance = border / np.maximum(border + np.bincount(groups, inner) - largest, 1)
        # One stray row makes a border of ordinary edges, but of far too few.
        is_wide = conductance * np.maximum(lists, 1) > _MIN_CONDUCTANCE
        return (depth * dimension < _MIN_DEPTH) & is_wide

    def are_deep(self, groups: Ints, dimension: float) -> bool:
        """Whether the borders inside all the groups, taken together, are valleys."""
        depth, weight = self._depths(groups)
        return bool(dimension * depth @ weight >= _MIN_DEPTH * weight.sum())

    def _depths(self, groups: Ints) -> tuple[Floats, Floats]:
        """Each group's mean span on borders less that on all edges; and border weight."""
        parts = self.weight, self.span
        weight, span = (totals_inside(part, groups) for part in parts)
        inner = [np.bincount(groups, part.diagonal()) for part in parts]
        border = weight - inner[0]
        depth = (span - inner[1]) / np.maximum(border, 1) - span / np.maximum(weight, 1)
        return depth, border
