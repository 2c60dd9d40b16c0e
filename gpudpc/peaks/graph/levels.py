"""Which levels of a tree of basins the links support.

A partition's score is the share of link weight that it keeps inside clusters, less a price on
each cluster that grows with its share of the volume.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.peaks.graph.forest import Hierarchy, join
from gpudpc.peaks.graph.links import STEPS, Borders
from gpudpc.peaks.graph.merges import Merges
from gpudpc.peaks.graph.terrain import Terrain

# A cluster with share p of the volume pays p × (_SHARE_PRICE × p + _ENTROPY_PRICE × log p).
_SHARE_PRICE = 0.15
_ENTROPY_PRICE = 0.065
# Those are the prices at this many rows. See `_discount`.
_USUAL_ROWS = 5000
_MANY_ROWS = 20_000
_LEAST_DIMENSION = 7
_MOST_SURCHARGE = 1.15
# Link weight that a level cuts beyond this share counts half as much again: past it, broad classes
# can crumble into their peaks for next to nothing.
_TOLERABLE_CUT = 0.25
# A short border is judged as if it had this many more rows, as deep as the level's other borders.
_PRIOR_ROWS = 10
# A group is a cluster, however small, if it lets out less than this share of its volume, and that
# over ground this far below its own in log density.
_SEALED = 0.01
_MOAT = 1.5
# To ask for more clusters than the data supports is to set a higher price: this multiple of it.
_ASKED_PRICE = 2
# The other counts offered are those that win at the most of these multiples of the price.
_OTHER_PRICES = np.linspace(0.15, 1.4, 40) ** 2
_OTHER_COUNTS = 4


@dataclass(frozen=True, eq=False)
class Levels:
    """A spanning sequence of merges, and what each does."""

    merges: Merges
    hierarchy: Hierarchy
    share: Floats  # of the volume, once merged
    kept: Floats  # the share of link weight that it brings inside
    price: Floats  # how much it adds to the price
    valley: Floats  # how far its border's log density lies below the whole's, beyond chance
    sealed: Bools  # whether its smaller side is cut off from all else

    @classmethod
    def of(cls, merges: Merges, borders: Borders, terrain: Terrain) -> "Levels":
        hierarchy = Hierarchy.of(merges.first, merges.second)
        merged = slice(hierarchy.leaves, None)
        volume = hierarchy.totals(borders.volume)
        share, kept = volume / volume[-1], 2 * merges.weight / volume[-1]
        price = hierarchy.change(share * (_SHARE_PRICE * share + _ENTROPY_PRICE * np.log(share)))
        price *= _discount(len(terrain.rho), terrain.dimension)

        # Log densities, of each node's links and of those on each merge's border.
        to_density = -terrain.wide_dimension / STEPS
        usual = to_density * hierarchy.totals(borders.reach) / volume
        border = to_density * merges.reach / np.maximum(merges.weight, 1)
        left, right = hierarchy.left, hierarchy.right
        smaller = np.where(volume[left] < volume[right], left, right)
        inner = hierarchy.totals(borders.totals.diagonal().real, 2 * merges.weight)
        sealed = (inner > (1 - _SEALED) * volume)[smaller] & (usual[smaller] - border > _MOAT)
        sealed |= merges.weight == 0
        valley = usual[merged] - border - terrain.chance_valley
        return cls(merges, hierarchy, share[merged], kept, price, valley, sealed)

    def best(self, factor: float = 1.0) -> int:
        """How many merges give the best score, with prices multiplied by `factor`."""
        kept, price = (np.r_[0, np.cumsum(values)] for values in (self.kept, self.price))
        excess = np.maximum(kept[-1] - kept - _TOLERABLE_CUT, 0)
        return int(np.argmax(kept - excess / 2 - factor * price))

    def featureless(self, made: int, rows: int) -> Bools:
        """The first merges, and those of any subtree whose further borders are not valleys."""
        further = np.arange(len(self.kept)) >= made
        border_rows = further * self.kept * rows / 2
        depth = border_rows * self.valley
        prior = _PRIOR_ROWS * depth.sum() / max(border_rows.sum(), _PRIOR_ROWS)
        within = self.hierarchy.totals(0.0, depth)[self.hierarchy.leaves :]
        flat = ~self.sealed & (np.maximum(depth, within) + prior <= 0)
        return self.hierarchy.highest_above(flat | ~further) > 0

    def groups(self, chosen: Bools) -> Ints:
        """The densest leaf of each leaf's group, after the chosen merges that break no seal."""
        made = self.merges.take(chosen & ~self.sealed)
        return join(self.hierarchy.leaves, made.first, made.second)[0]

    def has_subtrees(self, group: Ints) -> bool:
        """Whether each group of leaves is a subtree."""
        inside = group[self.merges.first] == group[self.merges.second]
        whole = inside.sum() == len(group) - len(np.unique(group))
        return bool(whole and np.array_equal(self.hierarchy.highest_above(inside), inside))

    def order(self, inside: Bools) -> Ints:
        """The merges inside clusters, those that the score needs most first; then the others.

        So more clusters than the data supports come from the splits that do least harm.
        """
        gain = self.kept - _ASKED_PRICE * self.price
        need = np.where(inside, gain / np.sqrt(self.share), -np.inf)
        return np.argsort(-self.hierarchy.highest_above(need), kind="stable")

    def counts(self, made: int, terrain: Terrain) -> Ints:
        """The count after `made` merges, then the others that hold over a range of prices."""
        leaves = self.hierarchy.leaves

        def is_supported(other: int) -> bool:
            if other >= made:
                return made < other < leaves - 1
            valleys = self.kept[other:made] @ self.valley[other:made] > 0
            return bool(valleys and not terrain.resolves(leaves - other))

        wins = Counter(filter(is_supported, map(self.best, _OTHER_PRICES)))
        others = [other for other, times in wins.most_common(_OTHER_COUNTS) if times > 1]
        return leaves - np.array([made, *others])


def _discount(rows: int, dimension: float) -> float:
    """The factor on prices that keeps the count from growing with the sample.

    With more rows, links are shorter and every border leaks less. Large samples of real data also
    bring out finer structure, which is seldom the level that is wanted.
    """
    shorter = (rows / _USUAL_ROWS) ** (-1 / max(dimension, _LEAST_DIMENSION))
    return min(shorter, _MOST_SURCHARGE) * max(1.0, rows / _MANY_ROWS) ** (-1 / 6)
