"""The first pass over the input: refuse bad values, find the scale, and find identical rows."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.backend import Backend
from gpudpc.pairs.geometry import Geometry, Inspection
from gpudpc.pairs.points import Points
from gpudpc.pairs.space import Space


@dataclass(frozen=True, eq=False)
class Copies:
    """Which rows are identical. The first of each kind stands for them all."""

    distinct: Ints  # the first row of each kind, ascending
    kind: Ints  # for each row, its place in `distinct`

    @property
    def counts(self) -> Ints:
        return np.bincount(self.kind)

    @property
    def first(self) -> Ints:
        """For each row, the first row that equals it."""
        return self.distinct[self.kind]

    def spread_links(self, delta: Floats, parent: Ints) -> tuple[Floats, Ints]:
        """Every row's delta and parent from the distinct rows'. A copy follows its first, at 0."""
        all_delta, all_parent = np.zeros(len(self.kind)), self.first
        all_delta[self.distinct] = delta
        all_parent[self.distinct] = np.where(parent < 0, -1, self.distinct[parent])
        return all_delta, all_parent


def inspect(space: Space) -> tuple[Space, Ints]:
    """The space, checked and scaled, and a hash of each row."""
    blocks = list(space.map(_inspect, space.row_blocks(len(space))))
    if isinstance(space.geometry, Points):
        largest = max(block.largest for block in blocks)
        space = space.of(replace(space.geometry, largest=largest))
    return space, np.concatenate([block.hashes for block in blocks])


def fingerprint(hashes: Ints) -> str:
    """A digest that changes with any value of the input, or with the order of its rows."""
    return hashlib.sha256(hashes.astype("<i8").tobytes()).hexdigest()


def find_copies(space: Space, hashes: Ints) -> Copies:
    first = np.arange(len(hashes))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    suspects = np.flatnonzero(np.isin(hashes, repeated))
    while len(suspects):
        _, places, kinds = np.unique(hashes[suspects], return_index=True, return_inverse=True)
        models = suspects[places[kinds]]
        suspects, models = suspects[suspects != models], models[suspects != models]
        # Different rows can share a hash; those go round again among themselves.
        same = space.pair_values(suspects, models) == 0
        first[suspects[same]] = models[same]
        suspects = suspects[~same]
    is_first = first == np.arange(len(first))
    return Copies(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first])


def _inspect(geometry: Geometry, backend: Backend, block: slice) -> Inspection:
    return geometry.inspect(backend, block)
