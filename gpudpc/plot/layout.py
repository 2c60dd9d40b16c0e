"""Rows placed on a plane by metric multidimensional scaling.

A sample of landmarks is laid out by stress majorisation (SMACOF), starting from classical scaling.
Every other row then minimises its own stress against the landmarks, by the same step.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from gpudpc.backends.arrays import Floats, Ints

Distances = Callable[[Ints, Ints], NDArray[Any]]

MAP_ROWS = 20_000  # more dots than this only cover each other
LANDMARKS = 400
_LANDMARK_STEPS = 150
_PLACING_STEPS = 20
_OVERSHOOT = 1.6  # any step of less than twice Guttman's still lowers the stress
_STRESS_ROWS = 600
_FETCH_ROWS = 8192
_CACHE_ROWS = 128


@dataclass(frozen=True)
class MapLayout:
    """Where the drawn rows lie, in the units of the distances."""

    rows: Ints  # ascending
    xy: Floats
    stress: float  # sqrt(sum (on map - true)² / sum true²), over the pairs of a sample of `rows`
    n_rows: int
    landmarks: Ints
    landmark_xy: Floats
    distances: Distances

    def including(self, rows: ArrayLike) -> "MapLayout":
        """The same map with `rows` on it too. Nothing that was on it moves."""
        new = np.setdiff1d(np.asarray(rows, dtype=np.int64), self.rows)
        if len(new) == 0:
            return self
        placed = [
            _place(self.distances(block, self.landmarks), self.landmark_xy)
            for block in _blocks(new, _FETCH_ROWS)
        ]
        every = np.concatenate([self.rows, new])
        order = np.argsort(every)
        return replace(self, rows=every[order], xy=np.concatenate([self.xy, *placed])[order])

    def only(self, rows: Ints) -> "MapLayout":
        """The map of these of its rows, with their own stress."""
        # Not just the landmarks, which were fitted to each other and would flatter it.
        checked = np.sort(np.random.default_rng(0).permutation(rows)[:_STRESS_ROWS])
        stress = _stress(self.distances(checked, checked), self.of(checked))
        return replace(self, rows=rows, xy=self.of(rows), stress=stress)

    def of(self, rows: Ints) -> Floats:
        """The positions of rows that are on the map."""
        return self.xy[np.searchsorted(self.rows, rows)]


def map_layout(
    n_rows: int,
    distances: Distances,
    *,
    max_rows: int = MAP_ROWS,
    landmarks: int = LANDMARKS,
    random_state: int = 0,
) -> MapLayout:
    """Lay out all rows, or a sample of `max_rows` of them.

    `distances(rows, columns)` gives the matrix of distances between two arrays of row numbers.
    """
    sample = np.random.default_rng(random_state).permutation(n_rows)[:max_rows]
    anchors = np.sort(sample[:landmarks])
    xy = _scale(distances(anchors, anchors))
    layout = MapLayout(anchors, xy, np.nan, n_rows, anchors, xy, distances).including(sample)
    return layout.only(layout.rows)


def _scale(distances: NDArray[Any]) -> Floats:
    """The plane positions that fit a square matrix of distances best."""
    unit = float(distances.max()) or 1.0
    target = np.asarray(distances, dtype=np.float64) / unit
    xy = _classical(target)
    for _ in range(_LANDMARK_STEPS):
        xy, before = _majorise(xy, xy, target), xy
        if np.abs(xy - before).max() < 1e-5:
            break
    return xy * unit


def _classical(distances: Floats) -> Floats:
    products = -0.5 * distances**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    axes = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :2]
    # An eigenvector's sign is arbitrary; fix it so that the map does not flip between machines.
    axes = axes * np.where((axes**3).sum(axis=0) < 0, -1, 1)
    return np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])


def _place(distances: NDArray[Any], anchors: Floats) -> Floats:
    """Positions for rows with the given distances to fixed anchors."""
    unit = float(distances.max()) or 1.0
    anchors = anchors / unit
    triangulate = np.linalg.pinv(anchors, rcond=1e-6).T
    placed = []
    for block in _blocks(distances, _CACHE_ROWS):
        target = np.asarray(block, dtype=np.float64) / unit
        # Stress has local minima. Triangulation is exact for flat data, but in many dimensions it
        # strands rows in the middle of the map, so it must fit far better than the nearest anchor.
        flat = 0.5 * ((anchors**2).sum(axis=1) - target**2) @ triangulate
        near = anchors[target.argmin(axis=1)]
        misfit = [((cdist(start, anchors) - target) ** 2).sum(axis=1) for start in (flat, near)]
        xy = np.where((2 * misfit[0] < misfit[1])[:, None], flat, near)
        for _ in range(_PLACING_STEPS):
            xy += _OVERSHOOT * (_majorise(xy, anchors, target) - xy)
        placed.append(xy)
    return np.concatenate(placed) * unit


def _majorise(xy: Floats, anchors: Floats, target: Floats) -> Floats:
    """One Guttman step towards the `target` distances from anchors whose mean is the origin."""
    ratio = cdist(xy, anchors)
    ratio[ratio < 1e-12] = np.inf  # a point on an anchor has no direction to be pushed in
    np.divide(target, ratio, out=ratio)
    return (ratio.sum(axis=1, keepdims=True) * xy - ratio @ anchors) / len(anchors)


def _stress(distances: NDArray[Any], xy: Floats) -> float:
    unit = float(distances.max()) or 1.0
    true = np.asarray(distances, dtype=np.float64) / unit
    misfit = np.linalg.norm(cdist(xy / unit, xy / unit) - true)
    return float(misfit / (np.linalg.norm(true) or 1.0))


def _blocks(array: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [array[start : start + size] for start in range(0, len(array), size)]
