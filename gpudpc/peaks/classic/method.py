"""The classic method, whole."""

from dataclasses import dataclass, fields

import numpy as np

from gpudpc.backends.arrays import Bools, Ints
from gpudpc.peaks.classic import centres
from gpudpc.peaks.classic.border import border_densities
from gpudpc.peaks.classic.count import supported_centres
from gpudpc.peaks.classic.decision import DecisionGraph
from gpudpc.peaks.clusters import Choice, Description, Partition, Peaks, SpaceOpener


@dataclass(frozen=True, eq=False)
class ClassicPeaks(DecisionGraph, Peaks):
    @classmethod
    def of(cls, graph: DecisionGraph) -> "ClassicPeaks":
        return cls(*(getattr(graph, field.name) for field in fields(graph)))

    def describe(self) -> Description:
        return Description("classic", dc=self.dc)

    def cut(self, choice: Choice, space: SpaceOpener) -> Partition:
        chosen = self._centres(choice, space)
        labels = centres.assign(self, chosen)
        peak = self.rho[chosen][labels]
        strength = np.divide(self.rho, peak, out=np.ones(len(labels)), where=peak > 0)
        return Partition(labels, chosen, strength)

    def halo(self, partition: Partition, space: SpaceOpener) -> Bools:
        with space() as rows, rows.monitor.stage("halo"):
            border = border_densities(rows, self, self.rho, partition.labels).density
        return self.rho < border[partition.labels]

    def supported_counts(self, min_cluster_size: int | None, space: SpaceOpener) -> list[int]:
        with space() as rows:
            return list(dict.fromkeys(map(len, supported_centres(rows, self, min_cluster_size))))

    def neighbor_radius(self, rows: Ints) -> float:
        return self.dc

    def _centres(self, choice: Choice, space: SpaceOpener) -> Ints:
        if choice.centers is not None:
            return choice.centers
        if choice.n_clusters is not None:
            candidates = centres.candidates(self)
            choice.check_count(len(candidates))
            return np.sort(centres.best_of(self, candidates, choice.n_clusters))
        if choice.has_rectangle:
            return centres.by_rectangle(self, choice.rho_min, choice.delta_min)
        with space() as rows, rows.monitor.stage("count"):
            return supported_centres(rows, self, choice.min_cluster_size)[0]
