"""kNN density at each row, and the intrinsic dimension that turns lengths into densities."""

import math
from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.backends.graph.generic import gather
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.graph.blocks import by_blocks, sample_of

NEAR = 10  # the neighbours that give a row its density
STEPS = 4096  # log lengths are whole numbers of this many steps, so that their sums are exact

_RANGE = 1e12  # lengths are kept within this factor of the typical one
_MAX_DIMENSION = 100.0
# A dimension that falls by more than this with scale tells of small clusters, not of thin data.
_MAX_THINNING = 1.6
_THIN_POWER = 2
# The interquartile range of log(first distance / radius) among random rows, times the dimension.
_RANDOM_SPREAD = 1.45
# Rows as regular as a lattice are still taken to have this share of random rows' noise.
_MIN_NOISE = 0.5


@dataclass(frozen=True, eq=False)
class Density:
    """The arrays are on the device. Lengths and radii are logarithms, in `STEPS`."""

    rho: Array
    lengths: Array  # rows × neighbours
    radii: Array  # rows × 2: the mean distance to the near neighbours, and to all
    shift: Array  # what the weights around a row take off its radii
    scales: tuple[int, int]  # how many neighbours make each radius
    dimension: float
    wide_dimension: float  # among all the neighbours: thin data is fuzzy only close up
    thinning: float  # at least 1; chance dips are deeper on data that is thin, and fuzzy close up
    noise: float  # the scatter of a log density taken from one neighbour
    strip_noise: float  # the same, if the rows are a strip: a line from afar, and wider close up


def knn_density(
    space: Space, indices: Array, distances: Array, weights: Floats, power: float
) -> Density:
    """`power` turns the metric's distances into lengths."""
    xp, width = space.backend.xp, indices.shape[1]
    scales = min(NEAR, width), width
    sample = to_host(sample_of(distances)).astype(np.float64)
    unit = float(np.median(sample[sample > 0])) if sample.any() else 1.0

    def scaled(values: Array) -> Array:
        return xp.clip(xp.astype(values / unit, xp.float32, copy=False), 1 / _RANGE, _RANGE)

    def steps(values: Array) -> Array:
        return xp.astype(xp.log(values) * (power * STEPS), xp.int32)

    def measure(block: slice) -> tuple[Array, ...]:
        listed = scaled(distances[block, :])
        radii = xp.stack([xp.mean(listed[:, :scale], axis=1) for scale in scales], axis=1)
        return steps(listed), steps(radii), 1 / (xp.astype(radii[:, 0], xp.float64) * unit)

    lengths, radii, rho = by_blocks(space, indices.shape, measure)
    sample = np.clip(sample / unit, 1 / _RANGE, _RANGE) ** power
    dimension, wide, thinning, to_line = _dimensions(sample)
    spread = np.ptp(np.quantile(np.log(sample[:, 0] / sample[:, :NEAR].mean(axis=1)), [0.25, 0.75]))
    noise = max(float(spread) * dimension / _RANDOM_SPREAD, _MIN_NOISE)
    shift = xp.zeros_like(radii[:, 0])
    if np.ptp(weights):
        log_weights = space.backend.asarray(np.log(weights / weights.min()).astype(np.float32))
        around = gather(log_weights, indices[:, :NEAR], space.backend)
        usual = (log_weights + xp.sum(around, axis=1)) / (1 + around.shape[1])
        scatter = to_host(log_weights - xp.mean(around[:, :2], axis=1)).std()
        noise = math.hypot(noise, float(scatter))
        shift = xp.astype(usual * (STEPS / wide), xp.int32)
        rho = rho * xp.exp(xp.astype(usual, xp.float64) / (wide * power))
    noises = (noise * ratio**_THIN_POWER * wide / dimension for ratio in (thinning, to_line))
    return Density(rho, lengths, radii, shift, scales, dimension, wide, thinning, *noises)


def _dimensions(lengths: Floats) -> tuple[float, float, float, float]:
    """From the way that a ball's rows grow with its radius.

    They are the near and the wide dimension, and the fall to the latter with its floor and without.
    """

    def dimension_at(rank: int) -> float:
        rank = min(rank, lengths.shape[1])
        inner = math.ceil(0.3 * rank)
        usual = float(np.median(np.log(lengths[:, rank - 1] / lengths[:, inner - 1])))
        return min(max(math.log(rank / inner) / usual, 1), _MAX_DIMENSION) if usual > 0 else 1.0

    # A gap in the lists, as at the edge of a small cluster, understates the dimension at its scale.
    found = [dimension_at(rank) for rank in (NEAR // 2, NEAR, lengths.shape[1])]
    wide = min(max(found), max(found[-1], 2.0))
    thinning, to_line = (min(max(found[1] / far, 1.0), _MAX_THINNING) for far in (wide, found[-1]))
    return max(found), wide, thinning, to_line
