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
from gpudpc.data.rows import size
from gpudpc.pairs.metrics.geometry import Error
from gpudpc.pairs.sweep.fold import Partial, State
from gpudpc.pairs.sweep.reduction import Reduction, TileContext
from gpudpc.pairs.sweep.tasks import numbers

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


class _State(NamedTuple):
    """The parts of a `Between`'s state, which travels as a flat tuple."""

    weights: Array  # below the interval, and inside it
    ends: Array  # the greatest value inside, and minus the least
    number: int
    error: Error
    thinning: int  # one in this many is left of the pairs that were kept
    chunks: State  # values and their pairs, in turn

    @classmethod
    def of(cls, flat: State) -> "_State":
        weights, ends, number, absolute, relative, thinning, *chunks = flat
        return cls(weights, ends, number, Error(absolute, relative), thinning, tuple(chunks))

    def flat(self) -> State:
        return self.weights, self.ends, self.number, *self.error, self.thinning, *self.chunks

    def thinned(self, xp: Array, thinning: int) -> State:
        if (step := thinning // self.thinning) == 1:
            return self.chunks
        return tuple(xp.asarray(chunk[::step], copy=True) for chunk in self.chunks)


@dataclass(frozen=True, eq=False)
class Between(Reduction):
    """Tallies the pairs against the interval from `low` to `high`."""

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
        return _State(totals[0, :], totals[1, :], 0, Error(), 1, ()).flat()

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
        return _State(xp.stack([below, inside]), ends, count, context.error, 1, kept).flat()

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        return self.merge(backend, state, partial)

    def merge(self, backend: Backend, state: State, other: State) -> State:
        xp, ours, theirs = backend.xp, _State.of(state), _State.of(other)
        number, thinning = ours.number + theirs.number, max(ours.thinning, theirs.thinning)
        while number > 2 * self.room * self.stride * thinning:
            thinning *= 2
        chunks = ours.thinned(xp, thinning) + theirs.thinned(xp, thinning)
        if len(chunks) > _MAX_CHUNKS:
            chunks = xp.concat(chunks[0::2]), xp.concat(chunks[1::2])
        weights, ends = ours.weights + theirs.weights, xp.maximum(ours.ends, theirs.ends)
        error = Error(*map(max, ours.error, theirs.error))
        return _State(weights, ends, number, error, thinning, chunks).flat()

    def finish(self, backend: Backend, state: State) -> Tally:
        xp, found = backend.xp, _State.of(state)
        below, inside, greatest, least = to_host(xp.concat([found.weights, found.ends])).tolist()
        kept = xp.concat(found.chunks[0::2]), xp.concat(found.chunks[1::2])
        return Tally(below, inside, found.number, -least, greatest, found.error, *kept)
