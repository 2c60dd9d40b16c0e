"""Cluster ids that last from one update to the next."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from gpudpc.backends.arrays import Ints
from gpudpc.peaks.clusters import Partition

CHANGES = ("cluster", "change", "other", "size_before", "size")


@dataclass(frozen=True, eq=False)
class Lineage:
    ids: Ints  # of the partition's labels, rising
    next_id: int  # no cluster has had this id, or any above it
    fitted: int  # how many of the rows the first fit had
    clustered: int  # and how many the method last ran on; any after those joined by vote
    changes: dict[str, NDArray[Any]] | None = None  # in the last update

    @classmethod
    def first(cls, partition: Partition) -> "Lineage":
        count, rows = len(partition.centers), len(partition.labels)
        return cls(np.arange(count), count, rows, rows)

    def followed_by(self, before: Ints, later: Partition) -> tuple["Lineage", Partition]:
        """The next lineage, and `later` in its order. `before` has the labels of its first rows.

        A cluster takes the id of the largest of the earlier ones that went mainly to it.
        """
        count, after = len(later.centers), later.labels[: len(before)]
        target, moved = main_overlap(before, after, len(self.ids))
        source, taken = main_overlap(after, before, count)
        sizes_before, sizes = np.bincount(before), np.bincount(later.labels)
        heir_of = np.full(count, -1)
        for label in np.argsort(moved, kind="stable"):
            heir_of[target[label]] = label
        is_new = heir_of < 0
        ids = np.where(is_new, self.next_id + np.cumsum(is_new) - 1, self.ids[heir_of])
        rows: list[tuple[Any, ...]] = []
        for label, (own, size) in enumerate(zip(self.ids, sizes_before, strict=True)):
            if heir_of[target[label]] == label:
                rows.append((own, "kept", -1, size, sizes[target[label]]))
            elif 2 * moved[label] > size:
                rows.append((own, "merged", ids[target[label]], size, 0))
            else:
                rows.append((own, "gone", -1, size, 0))
        for label in np.flatnonzero(is_new):
            is_split = 2 * taken[label] > sizes[label]
            origin = ("split", self.ids[source[label]]) if is_split else ("new", -1)
            rows.append((ids[label], *origin, 0, sizes[label]))
        changes = dict(zip(CHANGES, map(np.array, zip(*rows, strict=True)), strict=True))
        order = np.argsort(ids)
        ordered = replace(
            later, labels=np.argsort(order)[later.labels], centers=later.centers[order]
        )
        next_id = self.next_id + int(is_new.sum())
        return replace(self, ids=ids[order], next_id=next_id, changes=changes), ordered


def main_overlap(labels: Ints, others: Ints, count: int) -> tuple[Ints, Ints]:
    """For each of `count` labels, the other label that most of its rows have, and how many do."""
    shape = count, others.max() + 1
    table = coo_array((np.ones(len(labels), np.int64), (labels, others)), shape).tocsr()
    return np.ravel(table.argmax(axis=1)).astype(np.int64), table.max(axis=1).toarray().ravel()
