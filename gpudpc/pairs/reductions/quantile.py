"""The p-th smallest of very many distances, without holding them.

A few random pairs bracket it. One sweep then counts what lies below the bracket and keeps what
lies inside. Only a miss, or more ties than memory holds, takes another.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.backends.indexing import take
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.reductions.tally import Between, Tally
from gpudpc.pairs.sweep.space import Space

_MAX_PILOT_PAIRS = 16_384
_PAIRS_PER_PILOT_PAIR = 4096  # direct differences are about 500 times as slow as a product
_MAX_KEPT = 4_000_000
_BYTES_PER_KEPT_PAIR = 128
SIGMAS = 4.5
# Rounding moves as many pairs in as out, so it hardly shifts the share of a sample.
_SAMPLED_WIDTH = 2e-3


class Population(NamedTuple):
    """Some pairs of a space. A pair weighs the product of its rows' weights, or else 1."""

    pairs: int
    weight: float  # of them all
    tally: Callable[[Between], Tally]  # a sweep of every tile that may reach the interval's top
    weights: Floats | None = None


class Bracket(NamedTuple):
    """Values that probably enclose the answer, and the share of pairs between them."""

    low: float
    high: float
    share: float


def smallest_value(
    space: Space,
    population: Population,
    target: float,
    exact: bool,
    rng: np.random.Generator,
    guess: Bracket | None = None,
) -> float:
    """The least tile value up to which the pairs weigh more than `target`, or else one near it."""
    if guess is None:
        guess, scale = _from_pilot(space, population, target, _width(space, exact), rng)
    else:
        scale = guess.low
    while True:
        search = _Search(space, population, exact, scale)
        value = search.run(target, *guess)
        # The precision was chosen for values from `scale` up.
        if value >= scale or search.worst.at(value) <= search.tolerance * value:
            return value
        scale = value / 2


def bracket_from(
    space: Space, sample: Population, target: float, slack: float, rng: np.random.Generator
) -> Bracket | None:
    """The values at which a sample's weight is within `slack` of `target`, if one sweep tells."""
    first, scale = _from_pilot(space, sample, target, _SAMPLED_WIDTH, rng)
    search = _Search(space, sample, False, scale)
    tally = search.tally(*first[:2], first.share * sample.pairs)
    lefts = target - slack - tally.below, target + slack - tally.below
    if lefts[0] < 0 or lefts[1] >= tally.inside:
        return None
    values, places = search.sorted(tally, [left / tally.inside for left in lefts])
    low, high = (float(values[place]) for place in places)
    low, high = low - 2 * tally.error.at(low), high + 2 * tally.error.at(high)
    return Bracket(low, high, 2 * slack / sample.weight) if low > 0 else None


def weight_up_to(population: Population, value: float) -> float:
    """The weight of the pairs that have at most this value, by direct differences."""
    above = math.nextafter(value, math.inf)
    return population.tally(Between(above, above, 0.0, 0.0, population.weights)).below


class _Search:
    def __init__(self, space: Space, population: Population, exact: bool, scale: float) -> None:
        self.space, self.population, self.exact, self.scale = space, population, exact, scale
        self.width = _width(space, exact)
        # A root halves the error of a squared distance.
        self.tolerance = self.width * (1.4 if space.geometry.squared else 1)
        self.room = max(4096, min(_MAX_KEPT, space.memory // _BYTES_PER_KEPT_PAIR))
        self.worst = Error()

    def run(self, target: float, low: float, high: float, share: float) -> float:
        floor, ceiling = -math.inf, math.inf  # the answer is known to lie between these
        expected = share * self.population.pairs
        while True:
            tally = self.tally(low, high, expected)
            left = target - tally.below
            if not 0 <= left < tally.inside:
                floor, ceiling = (floor, low) if left < 0 else (high, ceiling)
                if floor >= ceiling:
                    # Only rounding in sums of weights lets two sweeps contradict each other.
                    target, floor, ceiling = target * (1 - 1e-9), -math.inf, math.inf
                low, high = floor, ceiling
                continue
            whole = tally.values.shape[0] == tally.number
            floor, ceiling = tally.least, tally.greatest
            narrow = ceiling - floor <= self.width * abs(floor)
            values, (place,) = self.sorted(tally, [left / tally.inside])
            if whole or narrow or not self.exact or ceiling < self.scale / 2:
                return self._exact_value(tally, values[place])
            low, high, share = _bracket(to_host(values), place / values.shape[0], self.width)
            low, high, expected = max(low, floor), min(high, ceiling), share * tally.number
            if share > 0.9:
                # Runs of ties keep the bracket from closing, so halve it instead.
                low, high = floor, (floor + ceiling) / 2

    def tally(self, low: float, high: float, expected: float) -> Tally:
        stride = math.ceil(max(expected, 1) / self.room)
        precision, weights = (self.scale, self.tolerance), self.population.weights
        tally = self.population.tally(Between(low, high, *precision, weights, stride, self.room))
        self.worst = Error(*map(max, self.worst, tally.error))
        return tally

    def sorted(self, tally: Tally, shares: list[float]) -> tuple[Array, list[int]]:
        """The kept values, ascending, and where each of these shares of their weight ends."""
        backend, xp, count = self.space.backend, self.space.backend.xp, tally.values.shape[0]
        if self.population.weights is None:
            places = [min(int(share * count), count - 1) for share in shares]
            return xp.sort(tally.values, stable=False), places
        order = xp.argsort(tally.values, stable=False)
        pairs, weights = xp.take(tally.pairs, order), backend.asarray(self.population.weights)
        each = take(weights, pairs // len(self.space)) * take(weights, pairs % len(self.space))
        totals = xp.cumulative_sum(each)
        places = [int(xp.count_nonzero(totals[:-1] <= share * totals[-1])) for share in shares]
        return xp.take(tally.values, order), places

    def _exact_value(self, tally: Tally, value: Array) -> float:
        """A pair with this tile value, by direct differences."""
        first = self.space.backend.xp.nonzero(tally.values == value)[0][:1]
        rows, others = np.divmod(to_host(take(tally.pairs, first)), len(self.space))
        return float(self.space.pair_values(rows, others)[0])


def _width(space: Space, exact: bool) -> float:
    return space.geometry.tolerance / 2 if exact else _SAMPLED_WIDTH


def _from_pilot(
    space: Space, population: Population, target: float, width: float, rng: np.random.Generator
) -> tuple[Bracket, float]:
    """A bracket, and a value that the answer is probably above, from a few random pairs."""
    share = target / population.weight
    count = min(_MAX_PILOT_PAIRS, population.pairs // _PAIRS_PER_PILOT_PAIR)
    pilot = np.sort(_pilot(space, count, rng, population.weights))
    scale = float(pilot[int(share * (len(pilot) - 1))]) if len(pilot) else math.inf
    return _bracket(pilot, share, width), scale / 2


def _pilot(space: Space, count: int, rng: np.random.Generator, weights: Floats | None) -> Floats:
    chances = None if weights is None else weights / weights.sum()
    rows, others = rng.choice(len(space), (2, count), p=chances)
    rows.sort()
    return space.pair_values(rows[rows != others], others[rows != others])


def _bracket(ordered: Floats, share: float, width: float) -> Bracket:
    ordered = ordered.astype(np.float64)
    centre = share * len(ordered)
    slack = SIGMAS * math.sqrt(centre * max(1 - share, 0)) + 5
    first, last = math.floor(centre - slack), math.ceil(centre + slack)
    low = ordered[first] - abs(ordered[first]) * width / 4 if first >= 0 else -math.inf
    high = ordered[last] + abs(ordered[last]) * width / 4 if last < len(ordered) else math.inf
    inside = np.count_nonzero((ordered >= low) & (ordered <= high))
    return Bracket(float(low), float(high), inside / len(ordered) if len(ordered) else 1.0)
