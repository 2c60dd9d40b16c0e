"""Gaussian sums at a radius that is not yet known, by interpolating between a few that enclose it.

An exact dc takes a sweep of its own. In many dimensions a tile costs far more to compute than to
reduce, so that sweep also sums the kernel across dc's bracket, and rho needs no second one.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpudpc.backends.arrays import Floats
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.pairs.ivf.lists import InvertedLists
from gpudpc.pairs.metrics.geometry import Error, Geometry
from gpudpc.pairs.reductions.quantile import Population
from gpudpc.pairs.reductions.tally import Between, Tally
from gpudpc.pairs.sweep.fold import Partial, State
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.classic.density import KernelSums, sweep_density

# One more reduction of a tile costs about as much as this many features, with room to spare.
_FEATURES_PER_RADIUS = 16


class InterpolatedDensity:
    """`pairs` stands in for all pairs in the search for dc, and sums on its first sweep."""

    def __init__(
        self,
        space: Space,
        lists: InvertedLists,
        gaps: Floats,
        kernel: KernelSums,
        plain: Population,
    ) -> None:
        self._space, self._cells, self._gaps = space, lists, gaps
        self._kernel, self._plain = kernel, plain
        self._state: State = ()

    @property
    def pairs(self) -> Population:
        return self._plain._replace(tally=self._tally)

    def at(self, radius: float) -> State | None:
        """The kernel's state at this radius, if it fell inside the bracket."""
        radii, (state, self._state) = self._kernel.radii, (self._state, ())
        if not state or not radii[0] <= radius <= radii[-1]:
            return None
        backend = self._space.backend
        factors = _interpolation(_rate(self._space.geometry, np.array(radii) / radius))
        sums = backend.xp.sum(backend.asarray(factors)[:, None] * state[0], axis=0, keepdims=True)
        return backend.xp.where(sums > 0, sums, 0.0), state[1]

    def _tally(self, between: Between) -> Tally:
        space, weights = self._space, self._plain.weights
        total = len(space) if weights is None else float(weights.sum())
        radii = _radii_across(space.geometry, total, between.low, between.high)
        if self._state or not radii:
            return self._plain.tally(between)
        self._kernel = replace(self._kernel, radii=radii)
        both = _SumsAndTally(self._kernel, between)
        state = sweep_density(space, self._cells, self._gaps, self._kernel, both)
        self._state = state[:2]
        return between.finish(space.backend, state[2:])


@dataclass(frozen=True, eq=False)
class _SumsAndTally(Reduction):
    """Two reductions fused over the same tiles.

    States, sides and partial results are theirs, joined: first the sums' two arrays (in a partial
    result, after the rows and the list), and then the tally's.
    """

    sums: KernelSums
    between: Between
    resumable = False

    def on(self, backend: Backend) -> Self:
        return replace(self, sums=self.sums.on(backend), between=self.between.on(backend))

    def start(self, backend: Backend) -> State:
        return self.sums.start(backend) + self.between.start(backend)

    def accepts(self, error: Error) -> bool:
        return self.sums.accepts(error) and self.between.accepts(error)

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        values = context.backend.kernels.values(tile)
        tile = Tile(Precision("stored", tile.precision.dtype), values, None, tile.own)
        first, *others = self.sums.reduce(context, tile, symmetric)
        return [first + self.between.reduce(context, tile, False)[0], *others]

    def collect(self, context: TileContext, side: Side) -> Partial:
        tally = self.between.collect(context, side[2:]) if side[2:] else ()
        return self.sums.collect(context, side[:2]) + tally

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        tally = self.between.update(backend, state[2:], partial[4:]) if partial[4:] else state[2:]
        return self.sums.update(backend, state[:2], partial[:4]) + tally

    def merge(self, backend: Backend, state: State, other: State) -> State:
        sums = self.sums.merge(backend, state[:2], other[:2])
        return sums + self.between.merge(backend, state[2:], other[2:])


def _radii_across(geometry: Geometry, weight: float, low: float, high: float) -> tuple[float, ...]:
    """Ascending tile values that give rho to an eighth of its tolerance between these two.

    There are none if a second sweep would cost less.
    """
    if not 0 < low < high < 5 * low:
        return ()
    ratio = 1 / float(_rate(geometry, high / low))
    for count in range(2, geometry.width // _FEATURES_PER_RADIUS + 1):
        # The bound for Chebyshev points that include both ends, on exp(-x × rate) at the worst x.
        error = 4 * ((ratio - 1) / 4) ** count / math.sqrt(2 * math.pi * count)
        if weight * error <= geometry.tolerance / 8:
            nodes = (1 + np.cos(np.linspace(0, np.pi, count))) / 2
            radii = high * (1 + (ratio - 1) * nodes) ** (-1 if geometry.squared else -0.5)
            return tuple(radii.tolist())
    return ()


def _interpolation(rates: Floats) -> Floats:
    """Lagrange's factors that take values at these rates to the value at a rate of 1."""
    others = [np.delete(rates, place) for place in range(len(rates))]
    return np.array(
        [np.prod((1 - rest) / (rate - rest)) for rate, rest in zip(rates, others, strict=True)]
    )


def _rate(geometry: Geometry, radius: Floats | float) -> Floats:
    """What multiplies a squared distance in the kernel's exponent."""
    return np.asarray(radius) ** (-1.0 if geometry.squared else -2.0)
