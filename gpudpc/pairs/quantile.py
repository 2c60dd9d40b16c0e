"""The p-th smallest of very many distances, without holding them.

A few random pairs bracket it. One sweep then counts what lies below the bracket and keeps what
lies inside. Only a miss, or more ties than memory holds, takes another.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.backends.generic import Side
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.rows import positions, size
from gpudpc.pairs.space import Space
from gpudpc.pairs.sweep import Arrays, Meeting, Reduction

_MOST_PILOT_PAIRS = 16_384
_PAIRS_A_PILOT_PAIR = 4096  # direct differences are about 500 times as slow as a product
_MOST_KEPT = 4_000_000
_BYTES_A_KEPT_PAIR = 128
_SIGMAS = 4.5
# Rounding moves as many pairs in as out, so it hardly shifts the share of a sample.
_SAMPLED_WIDTH = 2e-3


class Population(NamedTuple):
    """Some pairs of a space."""

    pairs: int
    # A reduction's results for every tile that may hold a value from a low to a high one.
    sweep: Callable[[Reduction, float, float], Iterator[Any]]


class Bracket(NamedTuple):
    """Values that probably enclose the answer, and the share of pairs between them."""

    low: float
    high: float
    share: float


class _Tally(NamedTuple):
    below: int
    inside: int
    ends: Floats  # includes the least and the greatest value inside
    values: Floats  # an even share of those inside
    pairs: Ints  # theirs, as row × size of the space + row


def smallest_value(
    space: Space,
    population: Population,
    rank: int,
    exact: bool,
    rng: np.random.Generator,
    guess: Bracket | None = None,
) -> float:
    """The tile value of the `rank`-th closest pair, from 1; if not `exact`, of one ranked near."""
    share = rank / population.pairs
    pilot = _pilot(space, min(_MOST_PILOT_PAIRS, population.pairs // _PAIRS_A_PILOT_PAIR), rng)
    scale = float(np.quantile(pilot, share)) if len(pilot) else math.inf
    while True:
        search = _Search(space, population, rank, exact, scale)
        value = search.run(*guess or _bracket(pilot, share, search.width))
        # The precision was chosen for values near `scale`.
        if value >= scale / 2 or search.worst.at(value) <= search.width * value:
            return value
        scale = value


def count_up_to(population: Population, value: float) -> int:
    """How many pairs have at most this value, by direct differences."""
    reduction = _Between(math.nextafter(value, math.inf), -math.inf, 0.0, 0.0, 1)
    return sum(part.below for part, _ in population.sweep(reduction, 0.0, value))


class _Search:
    def __init__(
        self, space: Space, population: Population, rank: int, exact: bool, scale: float
    ) -> None:
        self.space, self.population, self.rank, self.exact = space, population, rank, exact
        self.scale = scale
        self.width = space.geometry.tolerance / 2 if exact else _SAMPLED_WIDTH
        self.room = max(4096, min(_MOST_KEPT, space.memory // _BYTES_A_KEPT_PAIR))
        self.worst = Error()

    def run(self, low: float, high: float, share: float) -> float:
        floor, ceiling = -math.inf, math.inf  # the answer is known to lie between these
        expected = share * self.population.pairs
        while True:
            tally = self._tally(low, high, math.ceil(max(expected, 1) / self.room))
            place = self.rank - tally.below
            if not 0 < place <= tally.inside:
                floor, ceiling = (floor, low) if place <= 0 else (high, ceiling)
                low, high = floor, ceiling
                continue
            whole = len(tally.values) == tally.inside
            floor, ceiling = float(tally.ends.min()), float(tally.ends.max())
            narrow = ceiling - floor <= self.width * abs(floor)
            if whole or narrow or not self.exact or ceiling < self.scale / 4:
                return self._pick(tally, place)
            low, high, share = _bracket(tally.values, place / tally.inside, self.width)
            low, high, expected = max(low, floor), min(high, ceiling), share * tally.inside
            if share > 0.9:
                # Runs of ties keep the bracket from closing, so halve it instead.
                low, high = floor, (floor + ceiling) / 2

    def _tally(self, low: float, high: float, stride: int) -> _Tally:
        reduction = _Between(low, high, self.scale, self.width / 2, stride)
        below = inside = kept = 0
        parts: list[tuple[Floats, Ints]] = []
        thinning, ends = 1, []
        for part, error in self.population.sweep(reduction, low, high):
            self.worst = Error(*map(max, self.worst, error))
            below, inside = below + part.below, inside + part.inside
            ends.append(part.ends)
            parts.append((part.values[::thinning].copy(), part.pairs[::thinning].copy()))
            kept += len(parts[-1][0])
            if kept > 2 * self.room:
                values, pairs = map(np.concatenate, zip(*parts, strict=True))
                parts, thinning = [(values[::2].copy(), pairs[::2].copy())], 2 * thinning
                kept = len(parts[0][0])
        values, pairs = map(np.concatenate, zip(*parts, strict=True))
        return _Tally(below, inside, np.concatenate(ends), values, pairs)

    def _pick(self, tally: _Tally, place: int) -> float:
        kth = (place - 1) * len(tally.values) // tally.inside
        first = np.argmax(tally.values == np.partition(tally.values, kth)[kth])
        rows, others = np.divmod(tally.pairs[first : first + 1], len(self.space))
        return float(self.space.pair_values(rows, others)[0])


def _pilot(space: Space, count: int, rng: np.random.Generator) -> Floats:
    rows = np.sort(rng.integers(len(space), size=count))
    return space.pair_values(rows, (rows + rng.integers(1, len(space), size=count)) % len(space))


def _bracket(sample: Floats, share: float, width: float) -> Bracket:
    ordered = np.sort(sample).astype(np.float64)
    centre = share * len(ordered)
    slack = _SIGMAS * math.sqrt(centre * (1 - share)) + 5
    first, last = math.floor(centre - slack), math.ceil(centre + slack)
    low = ordered[first] - abs(ordered[first]) * width / 4 if first >= 0 else -math.inf
    high = ordered[last] + abs(ordered[last]) * width / 4 if last < len(ordered) else math.inf
    inside = np.count_nonzero((ordered >= low) & (ordered <= high))
    return Bracket(float(low), float(high), inside / len(ordered) if len(ordered) else 1.0)


@dataclass(frozen=True)
class _Between(Reduction):
    low: float
    high: float
    scale: float
    tolerance: float
    stride: int

    def accepts(self, error: Error) -> bool:
        return (
            error.relative <= self.tolerance / 2 and error.absolute <= self.tolerance * self.scale
        )

    def reduce(self, meeting: Meeting, tile: Tile, mutual: bool) -> list[Side]:
        xp = meeting.backend.xp
        below, values, places = meeting.backend.kernels.between(tile, self.low, self.high)
        inside = values.shape[0]
        ends = xp.stack([xp.min(values), xp.max(values)]) if inside else values
        return [(below, np.asarray(inside), ends, values[:: self.stride], places[:: self.stride])]

    def finish(self, meeting: Meeting, result: Arrays) -> tuple[_Tally, Error]:
        below, inside, ends, values, places = result
        rows, columns = np.divmod(places, size(meeting.columns.rows))
        pairs = positions(meeting.rows.rows)[rows] * len(meeting.geometry)
        pairs += positions(meeting.columns.rows)[columns]
        return _Tally(int(below), int(inside), ends, values, pairs), meeting.error
