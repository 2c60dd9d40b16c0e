"""dc: the distance that a given share of pairs lies within."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.data.duplicates import Duplicates
from gpudpc.pairs import plans
from gpudpc.pairs.cells import Cells
from gpudpc.pairs.points import Points
from gpudpc.pairs.quantile import Bracket, Population, count_up_to, smallest_value
from gpudpc.pairs.space import Space, split
from gpudpc.pairs.sweep import Block, Reduction, sweep

MOST_EXACT_ROWS = 20_000
# With this many sampled pairs within dc, an error of 1 part in 100 is five standard deviations.
_SAMPLED_HITS = 250_000


def find_radius(
    space: Space,
    population: Population,
    copies: Duplicates,
    order: Ints,
    percent: float,
    exact: bool,
    rng: np.random.Generator,
) -> float:
    """dc from all the pairs of a space whose rows are in `order`. It is 1 if no two rows differ."""
    rank = _rank(population.pairs, percent)
    value = 0.0
    if rank > np.sum(copies.counts * (copies.counts - 1) // 2):
        value = _value_at(space, population, percent, exact, rng)
    if value == 0:
        places = np.flatnonzero(copies.first[order] == order)
        value = _smallest_positive(space.select(places), rng)
    return float(space.geometry.distance(value)) if value else 1.0


def _value_at(
    space: Space, population: Population, percent: float, exact: bool, rng: np.random.Generator
) -> float:
    large = len(space) > MOST_EXACT_ROWS and isinstance(space.geometry, Points)
    sample = _sample(space, math.ceil(_SAMPLED_HITS * 100 / percent), rng) if large else None
    guess = None
    if sample is not None:

        def estimate(percent: float) -> float:
            return smallest_value(space, sample, _rank(sample.pairs, min(percent, 100)), False, rng)

        if not exact:
            return estimate(percent)
        # A close bracket leaves few enough pairs inside for one sweep to keep them all.
        guess = Bracket(estimate(percent * 0.99), estimate(percent * 1.01), percent * 0.02 / 100)
    return smallest_value(space, population, _rank(population.pairs, percent), True, rng, guess)


def _rank(pairs: int, percent: float) -> int:
    return max(1, math.floor(pairs * percent / 100 + 0.5))


def all_pairs(space: Space, cells: Cells, gaps: Floats) -> Population:
    blocks, homes = cells.blocks(space.tile_rows)

    def near_tiles(reduction: Reduction, low: float, high: float) -> Iterator[Any]:
        wanted = gaps[np.ix_(homes, homes)] <= high
        return sweep(space, reduction, plans.diagonal(blocks) + plans.triangle(blocks, wanted))

    return Population(math.comb(len(space), 2), near_tiles)


def _sample(space: Space, wanted: int, rng: np.random.Generator) -> Population | None:
    """The pairs inside blocks of shuffled rows, or None if all pairs would cost little more.

    Every row takes part equally. Pairs among a few rows would vary far more than their number says.
    """
    if 8 * wanted > math.comb(len(space), 2):
        return None
    side = min(space.tile_rows, max(space.tile_rows // 4, 2 * wanted // len(space) + 2))
    parts = split(0, len(space), side)
    each_round = sum(math.comb(part.stop - part.start, 2) for part in parts)
    shuffles = [rng.permutation(len(space)) for _ in range(math.ceil(wanted / each_round))]
    visits = [plans.with_itself(Block(np.sort(rows[part]))) for rows in shuffles for part in parts]
    return Population(
        each_round * len(shuffles), lambda reduction, *_: sweep(space, reduction, visits)
    )


def _smallest_positive(distinct: Space, rng: np.random.Generator) -> float:
    """The smallest value above 0 between rows that are not identical, or 0 if there is none."""
    population = all_pairs(distinct, Cells.runs(len(distinct), 1), np.zeros((1, 1)))
    if not population.pairs:
        return 0.0
    if value := smallest_value(distinct, population, 1, True, rng):
        return value
    # Different rows can still be at distance 0: parallel ones under cosine, or in a given matrix.
    zeros = count_up_to(population, distinct.geometry.zero)
    if zeros == population.pairs:
        return 0.0
    return smallest_value(distinct, population, zeros + 1, True, rng)
