"""dc: the distance that a given share of pairs lies within."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Floats
from gpudpc.pairs.ivf.lists import InvertedLists
from gpudpc.pairs.reductions.quantile import (
    SIGMAS,
    Population,
    bracket_from,
    smallest_value,
    weight_up_to,
)
from gpudpc.pairs.reductions.tally import Between, Tally
from gpudpc.pairs.sweep import tasks
from gpudpc.pairs.sweep.space import Space, split
from gpudpc.peaks.classic.weights import pair_weight, repeats

MAX_EXACT_ROWS = 20_000
# With this many sampled pairs within dc, an error of 1 part in 100 is five standard deviations.
_SAMPLED_HITS = 250_000
_PAIRS_PER_GUESSED_PAIR = 40
_MIN_GUESSED_HITS = 5000  # for fewer, a few random pairs do as well
_MIN_GUESSED_BLOCKS = 5  # for fewer, the sample's small tiles would outnumber the sweep's


def find_radius(
    space: Space, population: Population, percent: float, exact: bool, rng: np.random.Generator
) -> float:
    """dc from all the pairs of a space of distinct rows. It is 1 if there are none."""
    weights = population.weights
    identical = 0.0 if weights is None else float(np.sum(weights * repeats(weights))) / 2
    rank = max(1, math.floor((population.weight + identical) * percent / 100 + 0.5))
    # Half a pair below the rank, where no rounding of whole weights can matter.
    target = min(rank - 0.5 - identical, population.weight)
    value = _value_at(space, population, target, exact, rng) if target > 0 else 0.0
    value = value or _smallest_positive(space, rng)
    return float(space.geometry.distance(value)) if value else 1.0


def all_pairs(
    space: Space, lists: InvertedLists, gaps: Floats, weights: Floats | None
) -> Population:
    blocks, assigned = lists.blocks(space.tile_rows)

    def tally(between: Between) -> Tally:
        wanted = gaps[np.ix_(assigned, assigned)] <= between.high
        return _tally(space, tasks.diagonal(blocks) + tasks.triangle(blocks, wanted), between)

    pairs = math.comb(len(space), 2)
    return Population(pairs, pairs if weights is None else pair_weight(weights), tally, weights)


def _tally(space: Space, plan: list[tasks.Task], between: Between) -> Tally:
    return between.finish(space.backend, space.fold(between, plan))


def _value_at(
    space: Space, population: Population, target: float, exact: bool, rng: np.random.Generator
) -> float:
    share = target / population.weight
    wanted = _SAMPLED_HITS / share
    sampled = not exact and len(space) > MAX_EXACT_ROWS
    if sampled and (sample := _sample(space, population.weights, wanted, rng)):
        return smallest_value(space, sample.pairs, sample.target(share), False, rng)
    # A close bracket leaves few enough pairs inside for one sweep to keep them all.
    wanted, guess = min(wanted, population.pairs / _PAIRS_PER_GUESSED_PAIR), None
    hits = wanted * share
    pays = hits > _MIN_GUESSED_HITS and len(space) > _MIN_GUESSED_BLOCKS * space.tile_rows
    if pays and (sample := _sample(space, population.weights, wanted, rng)):
        slack = SIGMAS * (sample.target(share) - sample.identical) / math.sqrt(hits)
        guess = bracket_from(space, sample.pairs, sample.target(share), slack, rng)
    return smallest_value(space, population, target, True, rng, guess)


class _Sample(NamedTuple):
    pairs: Population
    identical: float  # the weight of those that are one row twice

    def target(self, share: float) -> float:
        """The weight up to the value that has this share of the pairs of different rows."""
        total = self.pairs.weight
        return min(self.identical + share * (total - self.identical), total - 0.5)


def _sample(
    space: Space, weights: Floats | None, wanted: float, rng: np.random.Generator
) -> _Sample | None:
    """The pairs inside blocks of shuffled rows, or None if all pairs would cost little more.

    Every row takes part, a heavy one in several equal parts. Pairs among a few rows would vary far
    more than their number says.
    """
    rows = np.arange(len(space))
    if weights is not None:
        parts = np.ceil(weights / weights.mean()).astype(np.int64)
        # Uneven weights, and pairs of a row with itself, each make a sample worth less.
        wanted *= float(weights.sum()) ** 2 / 2 / pair_weight(weights)
        rows, weights = np.repeat(rows, parts), weights / parts
        wanted *= (np.mean(weights[rows] ** 2) / np.mean(weights[rows]) ** 2) ** 2
    # A matrix's scattered entries are little cheaper to read than all of them.
    if 8 * wanted > math.comb(len(space), 2) or space.geometry.precomputed:
        return None
    least = min(space.tile_rows // 4, len(rows) // _PAIRS_PER_GUESSED_PAIR)
    side = min(space.tile_rows, max(least, int(2 * wanted) // len(rows) + 2))
    spans = split(0, len(rows), side)
    each_round = sum(math.comb(span.stop - span.start, 2) for span in spans)
    shuffles = [rng.permutation(rows) for _ in range(math.ceil(0.9 * wanted / each_round))]
    blocks = [np.sort(shuffled[span]) for shuffled in shuffles for span in spans]
    pairs = each_round * len(shuffles)
    total, identical = float(pairs), 0.0
    if weights is not None:
        total = sum(pair_weight(weights[block]) for block in blocks)
        earlier = (np.arange(len(block)) - block.searchsorted(block) for block in blocks)
        identical = sum(float(n @ weights[b] ** 2) for n, b in zip(earlier, blocks, strict=True))
    tally = partial(_tally, space, [tasks.with_itself(tasks.Block(block)) for block in blocks])
    return _Sample(Population(pairs, total, tally, weights), identical)


def _smallest_positive(space: Space, rng: np.random.Generator) -> float:
    """The smallest value above 0, or 0 if there is none."""
    population = all_pairs(space, InvertedLists.runs(len(space), 1), np.zeros((1, 1)), None)
    if not population.pairs:
        return 0.0
    if value := smallest_value(space, population, 0.5, True, rng):
        return value
    # Different rows can still be at distance 0: parallel ones under cosine, or in a given matrix.
    zeros = weight_up_to(population, space.geometry.zero)
    if zeros == population.pairs:
        return 0.0
    return smallest_value(space, population, zeros + 0.5, True, rng)
