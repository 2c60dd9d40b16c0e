"""The clusterings that a page switches between, from coarse to fine."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from gpudpc.backends.arrays import Ints
from gpudpc.plot.branches import tree_scene
from gpudpc.plot.decision import gamma_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.report.rows import PageRows
from gpudpc.plot.scene import Scene
from gpudpc.topics.keywords import WordCounts, name_of

_MAX_COUNTS = 5


@dataclass(frozen=True)
class Level:
    fit: Fitted
    is_saved: bool  # whether it is the model's own clustering
    scenes: dict[str, Scene]

    def describe(
        self, page: PageRows, words: WordCounts | None, coarser: "Level | None"
    ) -> dict[str, Any]:
        """What the page needs. It knows a cluster by its place among the centres."""
        fit, cluster = self.fit, self.cluster()
        count = len(fit.centers)
        # Another classic halo would take another sweep over the pairs.
        halo = fit.halo if self.is_saved or not fit.classic else None
        keywords = words.keywords(fit.labels) if words else [[]] * count
        return {
            "saved": self.is_saved,
            "cluster": cluster[page.rows].tolist(),
            "halo": None if halo is None else halo[page.rows].astype(int).tolist(),
            "labels": fit.labels[fit.centers].tolist(),
            "peaks": page.place[fit.centers].tolist(),
            "sizes": np.bincount(cluster).tolist(),
            "haloSizes": None if halo is None else np.bincount(cluster[halo], None, count).tolist(),
            "parents": coarser and _parents(cluster, coarser.cluster()).tolist(),
            "names": list(map(name_of, keywords)),
            "keywords": keywords,
            "scenes": {name: plain_scene(scene, page) for name, scene in self.scenes.items()},
        }

    def cluster(self) -> Ints:
        """Each row's cluster, counted from 0 without gaps."""
        labels = self.fit.labels
        return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def levels_of(fit: Fitted) -> list[Level]:
    """The model's own clustering, and the other counts that its data supports."""
    counts = set(fit.model.supported_counts_[:_MAX_COUNTS]) - {1, len(fit.centers)}
    fits = [fit, *(Fitted(fit.model.recut(n_clusters=count)) for count in counts)]
    return [
        Level(each, each is fit, {"tree": tree_scene(each), "gamma": gamma_scene(each)})
        for each in sorted(fits, key=lambda each: len(each.centers))
    ]


def plain_scene(scene: Scene, page: PageRows) -> dict[str, Any]:
    """A scene as JSON holds it, with places for rows."""
    plain = asdict(scene, dict_factory=lambda items: {key: _plain(value) for key, value in items})
    for dots in plain["dots"]:
        dots["rows"] = page.place[dots["rows"]].tolist()
    return plain


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


def _parents(fine: Ints, coarse: Ints) -> Ints:
    """For each fine cluster, the coarse one that holds most of it. A chosen count need not nest."""
    return sparse.csr_array((np.ones(len(fine)), (fine, coarse))).argmax(axis=1)
