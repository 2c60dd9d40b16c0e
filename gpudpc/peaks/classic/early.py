"""Gaussian sums at a radius that is not yet known, by interpolating between a few that enclose it.

An exact dc takes a sweep of its own. In many dimensions a tile costs far more to compute than to
reduce, so that sweep also sums the kernel across dc's bracket, and rho needs no second one.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Floats
from gpudpc.pairs.cells import Cells
from gpudpc.pairs.geometry import Geometry
from gpudpc.pairs.points import Points
from gpudpc.pairs.quantile import Population
from gpudpc.pairs.space import Space
from gpudpc.pairs.sweep import Reduction
from gpudpc.peaks.classic.density import Survey

# One more reduction of a tile costs about as much as this many features, with room to spare.
_FEATURES_A_RADIUS = 16


class EarlySurvey:
    """`pairs` stands in for all pairs in the search for dc, and surveys on its first sweep."""

    def __init__(self, space: Space, cells: Cells, gaps: Floats, plain: Population) -> None:
        self._space, self._cells, self._gaps, self._plain = space, cells, gaps, plain
        self._survey: Survey | None = None
        self.pairs = Population(plain.pairs, self._sweep)

    def at(self, radius: float) -> tuple[Floats, Floats] | None:
        """The sums and floors, if the radius fell inside the bracket."""
        survey = self._survey
        if survey is None or not survey.radii[0] <= radius <= survey.radii[-1]:
            return None
        return _interpolate(self._space.geometry, survey.radii, survey.sums, radius), survey.floors

    def _sweep(self, reduction: Reduction, low: float, high: float) -> Iterator[Any]:
        space = self._space
        pays = space.backend.kernels.cached_tiles and isinstance(space.geometry, Points)
        radii = _radii_across(space.geometry, low, high) if pays and not self._survey else None
        if radii is None:
            return self._plain.sweep(reduction, low, high)
        self._survey = Survey(space, self._cells, self._gaps, "gaussian", radii)
        return self._survey.run(reduction)


def _radii_across(geometry: Geometry, low: float, high: float) -> Floats | None:
    """Ascending tile values that give rho to an eighth of its tolerance between these two.

    None if a second sweep would cost less.
    """
    if not 0 < low < high < 5 * low:
        return None
    ratio = 1 / float(_rate(geometry, high / low))
    for count in range(2, geometry.width // _FEATURES_A_RADIUS + 1):
        # The bound for Chebyshev points that include both ends, on exp(-x × rate) at the worst x.
        error = 4 * ((ratio - 1) / 4) ** count / math.sqrt(2 * math.pi * count)
        if len(geometry) * error <= geometry.tolerance / 8:
            nodes = (1 + np.cos(np.linspace(0, np.pi, count))) / 2
            return high * (1 + (ratio - 1) * nodes) ** (-1 if geometry.squared else -0.5)
    return None


def _interpolate(geometry: Geometry, radii: Floats, sums: Floats, radius: float) -> Floats:
    """Each row's sum at `radius`, from radii × rows."""
    rates = _rate(geometry, radii / radius)
    others = [np.delete(rates, place) for place in range(len(rates))]
    weights = [
        np.prod((1 - rest) / (rate - rest)) for rate, rest in zip(rates, others, strict=True)
    ]
    return np.maximum(np.array(weights) @ sums, 0)


def _rate(geometry: Geometry, radius: Floats | float) -> Floats:
    """What multiplies a squared distance in the kernel's exponent."""
    return np.asarray(radius) ** (-1.0 if geometry.squared else -2.0)
