"""Rows placed on a plane by metric multidimensional scaling.

A sample of landmarks is laid out by stress majorisation (SMACOF), starting from classical scaling.
Every other row then minimises its own stress against the landmarks, by the same step.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.errors import InputError
from gpudpc.plot.layout import MAP_ROWS, Distances, MapLayout

LANDMARKS = 400
_LANDMARK_STEPS = 150
_PLACING_STEPS = 20
_OVERSHOOT = 1.6  # any step of less than twice Guttman's still lowers the stress
_FETCH_ROWS = 8192
_CACHE_ROWS = 128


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
    between = distances(anchors, anchors)
    if not np.isfinite(between).all():
        raise InputError("The MDS map needs all distances, and some are not finite.")
    xy = _scale(between)

    def place(rows: Ints) -> Floats:
        blocks = _blocks(rows, _FETCH_ROWS)
        return np.concatenate([_place(distances(block, anchors), xy) for block in blocks])

    return MapLayout(anchors, xy, n_rows, "mds", place, distances).including(sample)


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


def _blocks(array: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [array[start : start + size] for start in range(0, len(array), size)]
