"""Labels, strength, halo and outlier scores for new rows, from their nearest training rows."""

from functools import cached_property
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.fit import Fit
from gpudpc.estimator.membership import Membership
from gpudpc.estimator.search import Search
from gpudpc.peaks.graph import GraphPeaks, halo
from gpudpc.peaks.graph.blocks import sample_of
from gpudpc.peaks.graph.density import NEAR
from gpudpc.peaks.voting import probabilities, vote_shares, winners

_SCORED = 3  # neighbours in a new row's outlier score: more miss small topics, and one is noisy


class Predictor:
    """Labels are cluster ids. A training row gets its own values."""

    def __init__(self, fit: Fit, halo_share: float | None) -> None:
        self.fit, self.halo_share = fit, halo_share
        self._search = Search(fit.training, fit.peaks)

    def labels(self, X: Any, execution: Execution) -> Ints:
        votes = self._votes(*self._search.nearest(X, execution))
        return self.fit.lineage.ids[winners(*votes)[0]]

    def probabilities(self, X: Any, execution: Execution) -> Floats:
        labels, shares = self._votes(*self._search.nearest(X, execution))
        ids = self.fit.lineage.ids
        return probabilities(ids[labels], shares, ids[-1] + 1)

    def membership(self, X: Any, execution: Execution) -> Membership:
        fit, (nearest, distances) = self.fit, self._search.nearest(X, execution)
        first, distance = nearest[:, 0], distances[:, 0]
        labels, share = winners(*self._votes(nearest, distances))
        ids = fit.lineage.ids[labels]
        own = fit.partition.strength[first], fit.halo(execution)[first], fit.outlier_score[first]
        if nearest.shape[1] == 1:
            limit = fit.peaks.neighbor_radius(first)
            far = distance > limit
            fading = np.divide(limit, distance, out=np.ones(len(far)), where=far)
            return Membership(ids, own[0] * fading, own[1] | far, own[2] + distance / self._unit)
        others, usual, limits = (part[labels] for part in self._clusters)
        # As in the fit, a small cluster's rows are judged by the neighbours that it can supply.
        radii = _mean_of_first(distances, others) / self._unit
        scores = (
            _mean_of_first(distances, np.minimum(others, _SCORED)) / self._unit / self._shrinkage
        )
        new = share * usual / np.maximum(radii, usual), radii > limits, scores
        return Membership(
            ids, *(np.where(distance == 0, *pair) for pair in zip(own, new, strict=True))
        )

    def _votes(self, nearest: Ints, distances: Floats) -> tuple[Ints, Floats]:
        return self.fit.partition.labels[nearest], vote_shares(distances)

    @cached_property
    def _unit(self) -> float:
        """The distance that scores 1."""
        peaks = self.fit.peaks
        if isinstance(peaks, GraphPeaks):
            return 1 / float(np.median(peaks.tree.rho))
        return float(peaks.describe().dc or 1)

    @cached_property
    def _shrinkage(self) -> float:
        """How much nearer than all its near neighbours a row's scored ones usually are."""
        peaks = self.fit.peaks
        assert isinstance(peaks, GraphPeaks)
        if peaks.neighbors.distances is None:
            return 1.0
        listed = to_host(sample_of(peaks.neighbors.distances))
        few, all_near = (
            float(np.median(listed[:, :count].mean(axis=1))) for count in (_SCORED, NEAR)
        )
        return max(few / (all_near or 1), _SCORED / NEAR)  # rows on a line; or near-duplicates

    @cached_property
    def _clusters(self) -> tuple[Ints, Floats, Floats]:
        """Each cluster's distinct rows, its usual score, and the score past which a row is halo."""
        peaks, partition, all_scores = self.fit.peaks, self.fit.partition, self.fit.outlier_score
        assert isinstance(peaks, GraphPeaks) and partition.halo is not None
        distinct = peaks.duplicates.distinct
        labels, scores = partition.labels[distinct], all_scores[distinct].clip(min=1e-300)
        sizes = np.bincount(labels)
        if self.halo_share is None:
            limits = halo.limits(scores, labels, (peaks.unrelated or np.inf) / self._unit)
        else:
            highest = all_scores[~partition.halo].max(initial=0)
            limits = np.full(len(sizes), highest if self.halo_share else np.inf)
        return sizes, np.exp(np.bincount(labels, np.log(scores)) / sizes), limits


def _mean_of_first(distances: Floats, counts: Ints | Floats) -> Floats:
    inside = np.arange(distances.shape[1]) < counts[:, None]
    return np.sum(distances * inside, axis=1) / inside.sum(axis=1)
