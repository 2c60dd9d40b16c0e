"""In many dimensions, borders must on the whole cross lower density than the clusters hold."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.peaks.graph.edges import Contracted

# In log density. The best cuts through Gaussian and uniform rows reach about 0.3.
MIN_DEPTH = 0.45


def valley_depths(contracted: Contracted, labels: Ints, groups: Ints) -> tuple[Floats, Floats]:
    """For each group of clusters: the mean span of the borders inside it, less that of all its
    edges; and those borders' weight."""
    first, second = contracted.pairs
    group, count = groups[first], groups.max() + 1
    inside = group == groups[second]
    border = inside & (labels[first] != labels[second])
    (span, weight), (all_span, all_weight) = (
        [
            np.bincount(group, values * chosen, count)
            for values in (contracted.span, contracted.weight)
        ]
        for chosen in (border, inside)
    )
    return span / np.maximum(weight, 1) - all_span / np.maximum(all_weight, 1), weight
