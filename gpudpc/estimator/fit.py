"""What a fitted model knows. The estimator shows it, and the model file stores it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.backends.cuda import releasing_memory
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.training import Training
from gpudpc.pairs.reductions.distances import distance_matrix
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.clusters import Choice, Partition, Peaks
from gpudpc.peaks.graph import GraphPeaks
from gpudpc.peaks.lineage import Lineage


@dataclass(frozen=True, eq=False)
class Fit:
    training: Training
    peaks: Peaks
    partition: Partition
    lineage: Lineage
    backend: str
    recall: float | None
    timings: dict[str, float]

    def __len__(self) -> int:
        return len(self.partition.labels)

    @property
    def ids(self) -> Ints:
        """Each row's cluster, as the user knows it."""
        return self.lineage.ids[self.partition.labels]

    @cached_property
    def outlier_score(self) -> Floats:
        return self.peaks.outlier_score(self.partition)

    def space(self, execution: Execution) -> AbstractContextManager[Space]:
        # The graph method's cuts read the rows once at most.
        return execution.open(self.training.unchanged(), light=isinstance(self.peaks, GraphPeaks))

    @releasing_memory()
    def recut(self, choice: Choice, execution: Execution) -> "Fit":
        partition = self.peaks.cut(choice, partial(self.space, execution))
        return replace(self, partition=partition, lineage=Lineage.first(partition))

    def halo(self, execution: Execution) -> Bools:
        """After a classic recut this takes a sweep, so it waits until it is asked for."""
        if self.partition.halo is None:
            with releasing_memory():
                opener = partial(self.space, execution)
                self.partition.halo = self.peaks.halo(self.partition, opener)
        return self.partition.halo

    @releasing_memory()
    def supported_counts(self, min_size: int | None, execution: Execution) -> list[int]:
        if self.partition.supported_counts is None:
            opener = partial(self.space, execution)
            self.partition.supported_counts = self.peaks.supported_counts(min_size, opener)
        return list(self.partition.supported_counts)

    def hierarchy(self, min_size: int | None, execution: Execution) -> dict[str, NDArray[np.int64]]:
        above, levels = np.full(len(self), -1), []
        for level, count in enumerate(sorted(self.supported_counts(min_size, execution))):
            found = self.recut(Choice(count, min_cluster_size=min_size), execution).partition
            columns = np.full(count, level), np.arange(count), above[found.centers]
            levels.append([*columns, np.bincount(found.labels)])
            above = found.labels
        return dict(zip(("level", "cluster", "parent", "size"), np.hstack(levels), strict=True))

    def distances(self, rows: Ints, columns: Ints, execution: Execution) -> Floats:
        geometry, rows, columns = self.training.around(rows, columns)
        with execution.open(geometry, pairs=0, light=True) as space:
            return distance_matrix(space, rows, columns)
