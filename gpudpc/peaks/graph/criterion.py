"""The score by which partitions are compared: modularity plus silhouette."""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.peaks.graph.blocks import by_blocks, sample_of
from gpudpc.peaks.graph.edges import Graph

_RESOLUTION = 0.5
_SILHOUETTE_WEIGHT = 2.5
_ENTROPY_WEIGHT = 0.1
_MAX_DISTANCES = 2**20  # from sampled rows to centroids, for one partition


@dataclass(frozen=True, eq=False)
class Criterion:
    """It scores partitions of groups of rows, from the groups' sums and a sample of the rows."""

    sizes: Ints
    sums: Floats | None = None  # of the features, and in a last column of their squares
    sample: Floats | None = None
    sampled: Ints | None = None  # the group of each row of the sample

    @classmethod
    def of(cls, graph: Graph, groups: Array, sizes: Ints) -> "Criterion":
        if graph.features is None:
            return cls(sizes)
        xp, features = graph.space.backend.xp, graph.features

        def mean_squares(block: slice) -> tuple[Array]:
            return (xp.mean(features[block, :] ** 2, axis=1, keepdims=True),)

        squares = by_blocks(graph.space, features.shape, mean_squares)[0]
        sums = (to_host(scatter.row_sums(groups, part, len(sizes))) for part in (features, squares))
        sample = to_host(sample_of(features)), to_host(sample_of(groups))
        return cls(sizes, np.hstack(list(sums)), *sample)

    def score(self, labels: Ints, coverage: float) -> float:
        """Among levels. `coverage` is the share of edge weight inside the clusters."""
        concentration = float(np.sum(self._shares(labels) ** 2))
        if self.sums is None:
            return coverage - concentration
        return (
            coverage - _RESOLUTION * concentration + _SILHOUETTE_WEIGHT * self._silhouette(labels)
        )

    def score_at_count(self, labels: Ints, coverage: float) -> float:
        """Among partitions with one count, where shaving off a few rows must not win."""
        shares = self._shares(labels)
        return coverage - _ENTROPY_WEIGHT * shares @ np.log(shares)

    def means(self, labels: Ints) -> Floats:
        """Each cluster's centroid, and in a last column its rows' mean square."""
        sizes = np.bincount(labels, self.sizes).astype(np.float32)
        return scatter.row_sums(labels, self.sums, len(sizes)) / sizes[:, None]

    def _shares(self, labels: Ints) -> Floats:
        return np.bincount(labels, self.sizes) / self.sizes.sum()

    def _silhouette(self, labels: Ints) -> float:
        """On squared distances, whose mean to a cluster follows from its centroid and spread."""
        if self.sample is None or self.sampled is None or not labels.any():
            return 0.0
        sizes = np.bincount(labels, self.sizes)
        means = self.means(labels)
        step = min(1 + len(self.sample) * len(sizes) // _MAX_DISTANCES, 1 + len(self.sample) // 64)
        rows, own = self.sample[::step], labels[self.sampled[::step]]
        distances = rows @ (-2 * means[:, :-1].T)
        distances += means[:, -1] * rows.shape[1]
        places, squares = (np.arange(len(rows)), own), np.sum(rows * rows, axis=1)
        # A row is left out of its own cluster, or tiny clusters would win.
        inside = (distances[places] + squares) * sizes[own] / np.maximum(sizes[own] - 1, 1)
        distances[places] = np.inf
        outside = distances.min(axis=1) + squares
        widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
        return float(np.mean(np.clip(widths, -1, 1) * (sizes[own] > 1)))
