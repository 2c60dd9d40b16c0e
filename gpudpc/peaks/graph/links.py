"""Weights on the neighbour lists, and their totals between basins: the work done for every link."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.neighbors import Neighbors
from gpudpc.pairs.space import Space, split
from gpudpc.peaks.graph.terrain import Terrain

# Weights and log lengths are whole numbers of this many steps, so that their sums are exact.
STEPS = 4096
# Lengths differ less in more dimensions, so weights fade faster with length, by this much each.
_FADE_A_DIMENSION = 0.15
# A link this many times its row's radius is no link: chance leaves no such gap, even on a line.
_BREAKING_STRETCH = 7.0
# A vote goes as the voter's density to the power of -_TILT, within a factor of 4.
_TILT = 0.25
_MOST_TILT = math.log(4)


@dataclass(frozen=True, eq=False)
class Borders:
    """The links between basins.

    A link's reach is the log of its length or of its rows' radii, whichever is longest: the
    greater it is, the sparser the ground that the link crosses.
    """

    # Symmetric, basins × basins. The real part sums weights, the imaginary weight × narrow reach.
    totals: csr_array
    volume: Floats  # each basin's sum of weights
    reach: Floats  # and of weight × narrow reach
    # Pairs of basins, and the least reach between them at each scale. A pair may come twice.
    pairs: NDArray[np.int32]
    saddles: NDArray[np.int32]


def link_blocks(indices: Array, tile_rows: int) -> list[slice]:
    """Blocks of neighbour lists whose work takes about as much memory as a tile."""
    size, count = indices.shape
    return split(0, size, max(tile_rows, tile_rows**2 // (8 * count)))


def weigh(
    space: Space, neighbors: Neighbors, terrain: Terrain, basin: Ints, basins: int
) -> tuple[NDArray[np.int16], Borders]:
    """The vote that each listed neighbour has on a row's label, and the borders of the basins."""
    votes = np.empty(neighbors.indices.shape, np.int16)
    # With a basin's rows in one block, most links are summed before they are kept.
    order = np.argsort(basin)
    table = np.column_stack([basin, *_log_steps(np, terrain.radii)]).astype(np.int32)
    table = space.backend.asarray(table)

    def work(backend: Backend, block: slice) -> list[NDArray[Any]]:
        xp, rows = backend.xp, order[block]
        lengths = terrain.lengths(xp, backend.asarray(neighbors.distances[rows]))
        radius = backend.asarray(terrain.radii[0, rows, None])
        found = _weights(backend, lengths / radius, terrain.dimension)
        listed = xp.astype(backend.asarray(neighbors.indices[rows]), xp.int64)
        own = xp.take(table, backend.asarray(rows), axis=0)[:, None, :]
        theirs = xp.reshape(xp.take(table, xp.reshape(listed, (-1,)), axis=0), (*listed.shape, 3))
        votes[rows] = to_host(_votes(xp, found, theirs[..., 1] - own[..., 1], terrain.dimension))
        return _sum_by_pair(xp, own, theirs, _log_steps(xp, lengths), found, basins)

    parts = space.threads.map(work, link_blocks(votes, space.tile_rows))
    pairs, sums, saddles = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    one_way = csr_array((sums, tuple(pairs)), shape=(basins, basins))
    del sums
    totals = one_way + one_way.T
    whole = totals.sum(axis=1).astype(complex)
    return votes, Borders(totals, whole.real.copy(), whole.imag, pairs, saddles)


def _log_steps(xp: Any, lengths: Array) -> Array:
    return xp.astype(xp.round(xp.log(lengths) * STEPS), xp.int32)


def _weights(backend: Backend, stretch: Array, dimension: float) -> Array:
    """1 / rank, faded where a link is longer than its row's radius by the factor `stretch`."""
    xp = backend.xp
    stretch = xp.minimum(xp.maximum(stretch, 1.0), _BREAKING_STRETCH)
    fade = xp.exp(max(1.0, _FADE_A_DIMENSION * dimension) * (1 - stretch * stretch))
    ranks = xp.arange(1, stretch.shape[1] + 1, dtype=xp.float32, device=backend.device)
    weights = xp.maximum(xp.round(fade * (STEPS / ranks)), 1.0)
    return xp.astype(xp.where(stretch < _BREAKING_STRETCH, weights, 0.0), xp.int64)


def _votes(xp: Any, weights: Array, wider: Array, dimension: float) -> Array:
    """The weights, tilted to neighbours whose log radius is `wider` than the row's.

    Dense rows are in more lists than sparse ones, and would otherwise vote sparse clusters away.
    """
    tilt = xp.astype(wider, xp.float32) * (_TILT * dimension / STEPS)
    factor = xp.exp(xp.minimum(xp.maximum(tilt, -_MOST_TILT), _MOST_TILT))
    return xp.astype(xp.round(xp.astype(weights, xp.float32) * factor), xp.int16)


def _sum_by_pair(
    xp: Any, own: Array, theirs: Array, lengths: Array, weights: Array, basins: int
) -> list[NDArray[Any]]:
    """Pairs, totals and saddles, from the basin and log radii at both ends of each link."""
    keys = xp.astype(own[..., 0], xp.int64) * basins + theirs[..., 0]
    keys, slots = xp.unique_inverse(xp.reshape(keys, (-1,)))
    count = keys.shape[0]
    reaches = [
        xp.reshape(xp.maximum(xp.maximum(own[..., scale], theirs[..., scale]), lengths), (-1,))
        for scale in (1, 2)
    ]
    weights = xp.reshape(weights, (-1,))
    weight = scatter.sums(slots, weights, count)
    linked = weight > 0
    reach = scatter.sums(slots, weights * reaches[0], count)
    totals = np.empty(int(xp.count_nonzero(linked)), np.complex64)
    totals.real, totals.imag = (to_host(xp.astype(x[linked], xp.float32)) for x in (weight, reach))
    keys = keys[linked]
    pairs = xp.astype(xp.stack([keys // basins, keys % basins]), xp.int32)
    saddles = xp.stack([scatter.minima(slots, values, count)[linked] for values in reaches])
    return [to_host(pairs), totals, to_host(saddles)]
