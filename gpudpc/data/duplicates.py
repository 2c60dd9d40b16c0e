"""Identical rows, as one row with a weight."""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.pairs.sweep.space import Space


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Groups of rows. The first row of each stands for the group."""

    distinct: Ints  # the first row of each group, ascending
    inverse: Ints  # for each row, its group's place in `distinct`
    weights: Floats  # each group's total sample weight

    @classmethod
    def of(cls, first: Ints, sample_weight: Floats | None = None) -> "Duplicates":
        """From the first row of each row's group."""
        is_first = first == np.arange(len(first))
        inverse = (np.cumsum(is_first) - 1)[first]
        weights = np.bincount(inverse, sample_weight).astype(np.float64)
        return cls(np.flatnonzero(is_first), inverse, weights)

    @property
    def counts(self) -> Ints:
        return np.bincount(self.inverse)

    @property
    def first(self) -> Ints:
        """For each row, the first row of its group."""
        return self.distinct[self.inverse]

    def spread_parents(self, delta: Floats, parent: Ints) -> tuple[Floats, Ints]:
        """Every row's delta and parent from its group's. A duplicate follows the first, at 0."""
        all_delta, all_parent = np.zeros(len(self.inverse)), self.first
        all_delta[self.distinct] = delta
        all_parent[self.distinct] = np.where(parent < 0, -1, self.distinct[parent])
        return all_delta, all_parent


def find_duplicates(space: Space, hashes: Ints, sample_weight: Floats | None = None) -> Duplicates:
    first = np.arange(len(hashes))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.isin(hashes, repeated))
    while len(suspects):
        _, places, groups = np.unique(hashes[suspects], return_index=True, return_inverse=True)
        models = suspects[places[groups]]
        suspects, models = suspects[suspects != models], models[suspects != models]
        # Different rows can share a hash; those go round again among themselves.
        same = space.pair_values(suspects, models) == 0
        first[suspects[same]] = models[same]
        suspects = suspects[~same]
    return Duplicates.of(first, sample_weight)
