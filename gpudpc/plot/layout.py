"""A map: where rows lie on a plane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from gpudpc.backends.arrays import Floats, Ints

type Distances = Callable[[Ints, Ints], NDArray[Any]]

MAP_ROWS = 20_000  # more dots than this only cover each other
_STRESS_ROWS = 600


@dataclass(frozen=True)
class MapLayout:
    """The positions of the drawn rows, and the way to those of any others."""

    rows: Ints  # ascending
    xy: Floats
    n_rows: int
    kind: str  # "neighbors", "mds" or "given"
    place: Callable[[Ints], Floats]
    distances: Distances | None = None  # those that the map stands for, if it is in their units
    to_scale: bool = True  # whether both axes have one unit

    @classmethod
    def at(cls, xy: Floats, kind: str, to_scale: bool = True) -> "MapLayout":
        """The map of a seeded sample of rows whose positions are all known."""
        rng = np.random.default_rng(0)
        rows = np.sort(rng.choice(len(xy), min(len(xy), MAP_ROWS), replace=False))
        return cls(rows, xy[rows], len(xy), kind, xy.__getitem__, to_scale=to_scale)

    def including(self, rows: ArrayLike) -> "MapLayout":
        """The same map with `rows` on it too. Nothing that was on it moves."""
        wanted = np.zeros(self.n_rows, bool)
        wanted[np.asarray(rows, dtype=np.int64)] = True
        wanted[self.rows] = False
        if len(new := np.flatnonzero(wanted)) == 0:
            return self
        every = np.concatenate([self.rows, new])
        order = np.argsort(every, kind="stable")
        return replace(self, rows=every[order], xy=np.vstack([self.xy, self.place(new)])[order])

    def whole(self) -> "MapLayout":
        """The same map with every row on it."""
        return self.including(np.arange(self.n_rows))

    def only(self, rows: Ints) -> "MapLayout":
        return replace(self, rows=rows, xy=self.of(rows))

    def of(self, rows: Ints) -> Floats:
        """The positions of rows that are on the map."""
        return self.xy[np.searchsorted(self.rows, rows)]

    @cached_property
    def stress(self) -> float | None:
        """sqrt(sum (on map - true)² / sum true²) over the pairs of a sample; for MDS only."""
        if self.distances is None:
            return None
        # Not just the landmarks, which were fitted to each other and would flatter it.
        checked = np.sort(np.random.default_rng(0).permutation(self.rows)[:_STRESS_ROWS])
        true = np.asarray(self.distances(checked, checked), dtype=np.float64)
        unit = float(true.max()) or 1.0
        xy = self.of(checked) / unit
        misfit = np.linalg.norm(cdist(xy, xy) - true / unit)
        return float(misfit / (np.linalg.norm(true / unit) or 1.0))
