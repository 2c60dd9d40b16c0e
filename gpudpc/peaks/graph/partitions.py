"""Two partitions of the same items, combined."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints


def meet(first: Ints, second: Ints | int = 0) -> Ints:
    """Labels from 0, with no gaps, that are equal where both partitions' are."""
    return np.unique(
        first.astype(np.int64) * (int(np.max(second)) + 1) + second, return_inverse=True
    )[1]


def overlaps(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs of labels that occur together, and how often."""
    stride = int(second.max()) + 1
    pairs, counts = np.unique(first.astype(np.int64) * stride + second, return_counts=True)
    return pairs // stride, pairs % stride, counts


def majority(labels: Ints, others: Ints, sizes: Ints) -> Ints:
    """For each label, the other label that most of its size has."""
    cells = meet(labels, others)
    order = np.argsort(np.bincount(cells, sizes)[cells], kind="stable")
    found = np.zeros(labels.max() + 1, np.int64)
    found[labels[order]] = others[order]
    return found


def totals(labels: Ints, values: Floats | Ints) -> Floats:
    """The sum of the values for each label."""
    return np.bincount(labels, values).astype(np.float64, copy=False)
