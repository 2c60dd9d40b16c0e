"""One sweep for a quantile: weigh the pairs below an interval, and keep those inside it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.generic import Side
from gpudpc.backends.indexing import take
from gpudpc.backends.tiles import Tile
from gpudpc.pairs.fold import Partial, State
from gpudpc.pairs.geometry import Error
from gpudpc.pairs.reduction import Reduction, TileContext
from gpudpc.pairs.rows import size
from gpudpc.pairs.tasks import numbers

_MAX_CHUNKS = 1024


class Tally(NamedTuple):
    below: float  # the weight of the pairs below the interval
    inside: float  # and of those in it
    number: int  # the number of those
    least: float  # the ends of their values
    greatest: float
    error: Error  # the largest of any tile
    values: Array  # an even share of those inside, on the device
    pairs: Array  # theirs, as row × size of the space + row


@dataclass(frozen=True, eq=False)
class Between(Reduction):
    """The state has, in order: the weights below and inside; the greatest value and minus the
    least; the count inside; the two parts of the error; the thinning; chunks of values and pairs.
    """

    low: float
    high: float
    scale: float  # the least value that must be within the tolerance
    tolerance: float
    weights: Array | None = None
    stride: int = 1  # one in this many of the pairs inside is kept
    room: int = 1  # and fewer still, if they come to twice this
    resumable = False

    def start(self, backend: Backend) -> State:
        totals = backend.asarray(np.array([[0, 0], [-math.inf, -math.inf]]))
        return totals[0, :], totals[1, :], 0, 0.0, 0.0, 1

    def accepts(self, error: Error) -> bool:
        return error.absolute <= (self.tolerance - error.relative) * self.scale

    def reduce(self, context: TileContext, tile: Tile, symmetric: bool) -> list[Side]:
        weights = context.weights(self.weights)
        return [context.backend.kernels.between(tile, self.low, self.high, weights)]

    def collect(self, context: TileContext, side: Side) -> Partial:
        backend, xp, (below, values, places) = context.backend, context.backend.xp, side
        count, width = values.shape[0], size(context.references.rows)
        down = places // width
        across = places - down * width
        if (weights := context.weights(self.weights)) is None:
            inside = xp.full_like(below, count)
        else:
            inside = xp.sum(take(weights.rows, down) * take(weights.columns, across))
        ends = xp.stack([xp.max(values), -xp.min(values)]) if count else self.start(backend)[1]
        rows = numbers(backend, context.queries.rows) * len(context.geometry)
        pairs = take(rows, down[:: self.stride])
        pairs += take(numbers(backend, context.references.rows), across[:: self.stride])
        kept = xp.asarray(values[:: self.stride], copy=True), pairs
        return xp.stack([below, inside]), ends, count, *context.error, 1, *kept

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        return self.merge(backend, state, partial)

    def merge(self, backend: Backend, state: State, other: State) -> State:
        xp, number, thinning = backend.xp, state[2] + other[2], max(state[5], other[5])
        while number > 2 * self.room * self.stride * thinning:
            thinning *= 2
        chunks = _thinned(xp, state, thinning) + _thinned(xp, other, thinning)
        if len(chunks) > _MAX_CHUNKS:
            chunks = xp.concat(chunks[0::2]), xp.concat(chunks[1::2])
        totals = state[0] + other[0], xp.maximum(state[1], other[1]), number
        return *totals, *map(max, state[3:5], other[3:5]), thinning, *chunks

    def finish(self, backend: Backend, state: State) -> Tally:
        xp = backend.xp
        below, inside, greatest, least = to_host(xp.concat(state[:2])).tolist()
        kept = xp.concat(state[6::2]), xp.concat(state[7::2])
        return Tally(below, inside, state[2], -least, greatest, Error(*state[3:5]), *kept)


def _thinned(xp: Array, state: State, thinning: int) -> State:
    step = thinning // state[5]
    return state[6:] if step == 1 else tuple(xp.asarray(c[::step], copy=True) for c in state[6:])
