"""Density at each row, and the dimension and noise by which its valleys are judged."""

import math
from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, Floats

NEAR = 10  # the neighbours that give a row its density
_SPAN = 1e12  # lengths are kept within this factor of the typical one, so logarithms stay finite
_MOST_DIMENSIONS = 100.0
# The interquartile range of log(first distance / radius) among random rows, times the dimension.
_RANDOM_SPREAD = 1.45
# Rows as regular as a lattice are still taken to have this share of random rows' noise.
_LEAST_NOISE = 0.5
# A dimension that falls by more than this factor with scale tells of small clusters, not thin data.
_MOST_THINNING = 1.6
# Measured on Gaussian and uniform rows, with a margin.
_VALLEY = 0.22
_VALLEY_OVER_DIMENSION = 1.5
_MOST_VALLEY = 0.55


@dataclass(frozen=True, eq=False)
class Terrain:
    rho: Floats  # the inverse of the mean distance to the near neighbours
    unit: float  # a typical distance
    power: float  # turns the metric's distances into lengths
    scales: tuple[int, int]  # how many neighbours make the narrow and the wide radius
    radii: Floats  # 2 × rows: the mean length to that many neighbours
    dimension: float  # among near neighbours, where density goes as radius ** -dimension
    wide_dimension: float  # among all of them, if that is lower: thin data is fuzzy only close up
    noise: float  # the scatter of a log radius taken from one neighbour
    chance_valley: float  # the best cuts through featureless rows dip less than this in log density

    def lengths(self, xp: Array, distances: Array) -> Array:
        return _lengths(xp, distances, self.unit, self.power)

    def resolves(self, groups: int) -> bool:
        """Whether this many groups of the rows are wide enough, on every axis, to show a valley."""
        return math.log(len(self.rho) / groups) > self.dimension - 1


def survey(distances: Floats, power: float) -> Terrain:
    """The terrain of neighbour lists whose distances, raised to `power`, are lengths."""
    count = distances.shape[1]
    near = min(NEAR, count)
    radii = np.stack([distances[:, :scale].mean(axis=1, dtype=float) for scale in (near, count)])
    positive = radii[0][radii[0] > 0]
    unit = float(np.median(positive)) if len(positive) else 1.0
    rho = 1 / np.maximum(radii[0], unit / _SPAN)
    radii = _lengths(np, radii, unit, power)

    def dimension_at(rank: int) -> float:
        """From the way that a ball's rows grow with its radius, up to this many neighbours."""
        inner = math.ceil(0.3 * rank)
        lengths = _lengths(np, distances[:, [inner - 1, rank - 1]], unit, power)
        usual = float(np.median(np.log(lengths[:, 1] / lengths[:, 0])))
        found = math.log(rank / inner) / usual if usual > 0 else math.inf
        return min(max(found, 1.0), _MOST_DIMENSIONS)

    # A gap in the lists, as at the edge of a small cluster, understates the dimension at its scale.
    short, near_dimension, wide = map(dimension_at, (min(near, NEAR // 2), near, count))
    dimension = max(short, near_dimension, wide)
    wide_dimension = min(dimension, max(wide, 2.0))

    first = _lengths(np, distances[:, 0], unit, power)
    spread = float(np.ptp(np.quantile(np.log(first / radii[0]), [0.25, 0.75])))
    noise = max(spread / _RANDOM_SPREAD, _LEAST_NOISE / dimension)
    # On thin data, chance dips are deeper, and there are fewer ways round them.
    thinning = min(max(near_dimension / wide_dimension, 1.0), _MOST_THINNING)
    valley = min(thinning * (_VALLEY + _VALLEY_OVER_DIMENSION / wide_dimension), _MOST_VALLEY)
    dimensions = dimension, wide_dimension
    return Terrain(rho, unit, power, (near, count), radii, *dimensions, noise * thinning**2, valley)


def _lengths(xp: Array, distances: Array, unit: float, power: float) -> Array:
    scaled = xp.astype(distances / unit, xp.float32, copy=False)
    scaled = xp.minimum(xp.maximum(scaled, 1 / _SPAN), _SPAN)
    return scaled if power == 1 else scaled**power
