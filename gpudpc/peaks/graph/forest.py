"""Sets joined by links, and the binary tree that a sequence of such links makes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.backends.compiled import sequential
from gpudpc.peaks.order import roots


def join(size: int, first: Ints, second: Ints, marks: Ints | None = None) -> tuple[Ints, Ints]:
    """Take the links in turn, but for those within a set or between sets that share a mark (a bit).

    Returns the lowest member of each member's set, and for each link the set that it ended,
    named by its lowest member, or -1 if it was not taken.
    """
    up, ended = np.arange(size), np.full(len(first), -1)
    marks = np.zeros(size, np.int64) if marks is None else marks.astype(np.int64)
    _join(np.asarray(first, np.int64), np.asarray(second, np.int64), marks, up, ended)
    return roots(up), ended


@sequential
def _join(first: Any, second: Any, marks: Any, up: Any, ended: Any) -> None:
    for link in range(len(first)):
        one, other = first[link], second[link]
        while up[one] != one or up[other] != other:
            up[one], up[other] = up[up[one]], up[up[other]]
            one, other = up[one], up[other]
        if one != other and not marks[one] & marks[other]:
            keeps, joins = min(one, other), max(one, other)
            up[joins], ended[link] = keeps, joins
            marks[keeps] |= marks[joins]


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A binary tree, numbered as SciPy does: the leaves, and then a node for each merge."""

    left: Ints
    right: Ints

    @classmethod
    def of(cls, first: Ints, second: Ints) -> "Hierarchy":
        """The tree made by joining these pairs of leaves in turn. They must span the leaves."""
        left, right = first.astype(np.int64), second.astype(np.int64)
        _nest(left, right, np.arange(2 * len(first) + 1))
        return cls(left, right)

    @property
    def leaves(self) -> int:
        return len(self.left) + 1

    def totals(self, leaves: Floats | Ints | float, merges: Floats | float = 0.0) -> Floats:
        """For every node, the sum of the values at and under it."""
        values = np.empty(2 * self.leaves - 1)
        values[: self.leaves], values[self.leaves :] = leaves, merges
        _add_upward(self.left, self.right, values)
        return values

    def highest_above(self, merges: Floats | Bools) -> Floats:
        """For every merge, the largest of the values at and above it."""
        values = np.r_[np.zeros(self.leaves), merges]
        _raise_downward(self.left, self.right, values)
        return values[self.leaves :]

    def change(self, nodes: Floats) -> Floats:
        """How each merge changes the sum of a value over the clusters."""
        return nodes[self.leaves :] - nodes[self.left] - nodes[self.right]


@sequential
def _nest(left: Any, right: Any, up: Any) -> None:
    for merge in range(len(left)):
        one, other = left[merge], right[merge]
        while up[one] != one or up[other] != other:
            up[one], up[other] = up[up[one]], up[up[other]]
            one, other = up[one], up[other]
        left[merge], right[merge] = min(one, other), max(one, other)
        up[one] = up[other] = len(left) + 1 + merge


@sequential
def _add_upward(left: Any, right: Any, values: Any) -> None:
    for merge in range(len(left)):
        values[len(left) + 1 + merge] += values[left[merge]] + values[right[merge]]


@sequential
def _raise_downward(left: Any, right: Any, values: Any) -> None:
    for merge in range(len(left) - 1, -1, -1):
        for child in (left[merge], right[merge]):
            values[child] = max(values[child], values[len(left) + 1 + merge])
