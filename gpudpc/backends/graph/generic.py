"""The graph primitives in the array API. Edges are summed as integers, so order changes nothing."""

from typing import NamedTuple

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend
from gpudpc.backends.indexing import take


class Gains(NamedTuple):
    """What decides a row's next label. All but `labels` and `features` have an entry a label."""

    labels: Array  # int32
    parents: Array  # int32; a row moves only between labels of one parent
    penalties: Array  # float32
    own_penalty: float  # the part of its label's penalty that a row itself causes
    # Centroid evidence: a label's log-likelihood is features · normal + offset.
    features: Array
    normals: Array
    offsets: Array
    evidence: float  # the weight of the posterior; with 0 the three arrays are not read


def gather(values: Array, indices: Array, backend: Backend) -> Array:
    """`values[indices]`, for a matrix of indices."""
    xp = backend.xp
    flat = take(values, xp.reshape(indices, (-1,)))
    return xp.reshape(flat, (*indices.shape, *values.shape[1:]))


def incoming(backend: Backend, indices: Array, by_rank: Array) -> Array:
    """For each row, the sum of `by_rank` over its places in other rows' lists."""
    xp, size = backend.xp, indices.shape[0]
    return sum(
        scatter.sums(indices[:, rank], xp.broadcast_to(by_rank[rank], (size,)), size)
        for rank in range(indices.shape[1])
    )


def best_labels(
    backend: Backend, indices: Array, weights: Array, rows: Array, gains: Gains
) -> Array:
    """For these rows, the label with the most gain among their own and their neighbours'.

    Gain is the label's share of the row's edge weight, plus its posterior, less its penalty.
    Ties go to the lower label.
    """
    xp = backend.xp
    own = take(gains.labels, rows)[:, None]
    named = xp.concat([own, gather(gains.labels, take(indices, rows), backend)], axis=1)
    votes = xp.astype(take(weights, rows), xp.int64)
    total = xp.astype(xp.sum(votes, axis=1, keepdims=True) + 1, xp.float32)
    named, tally, last = _tally(
        backend, named, xp.concat([xp.zeros_like(votes[:, :1]), votes], axis=1)
    )
    allowed = last & (gather(gains.parents, named, backend) == gather(gains.parents, own, backend))
    gain = xp.astype(tally, xp.float32) / total - gather(gains.penalties, named, backend)
    gain = xp.where(named == own, gain + gains.own_penalty, gain)
    if gains.evidence:
        features = take(gains.features, rows)[:, None, :]
        scores = xp.sum(features * gather(gains.normals, named, backend), axis=2)
        scores = xp.where(allowed, scores + gather(gains.offsets, named, backend), -xp.inf)
        odds = xp.exp(scores - xp.max(scores, axis=1, keepdims=True))
        gain = gain + gains.evidence * odds / xp.sum(odds, axis=1, keepdims=True)
    best = xp.argmax(xp.where(allowed, gain, -xp.inf), axis=1, keepdims=True)
    return xp.take_along_axis(named, best, axis=1)[:, 0]


def _tally(backend: Backend, named: Array, votes: Array) -> tuple[Array, Array, Array]:
    """Each row's labels in rising order, their summed votes, and where each comes last."""
    xp, shape = backend.xp, named.shape
    packed = xp.sort(xp.astype(named, xp.int64) << 16 | votes, axis=1, stable=False)
    named = xp.astype(packed >> 16, xp.int32)
    changes, always = named[:, 1:] != named[:, :-1], xp.ones_like(named[:, :1], dtype=xp.bool)
    first = xp.reshape(xp.concat([always, changes], axis=1), (-1,))
    runs = xp.cumulative_sum(xp.astype(first, xp.int64)) - 1
    sums = scatter.sums(runs, xp.reshape(packed & 0xFFFF, (-1,)), runs.shape[0])
    return named, xp.reshape(take(sums, runs), shape), xp.concat([changes, always], axis=1)


def contract(
    backend: Backend,
    indices: Array,
    weights: Array,
    lengths: Array,
    rows: Array,
    table: Array,
    count: int,
) -> tuple[Array, Array, Array]:
    """These rows' edges, summed by the pair of labels at their ends: (pairs, sums, minima).

    `table` has each row's label, its two log radii, and what its weight takes off a log length.
    An edge's span at a scale is the longest of its length and its ends' radii. `sums` are of
    weight, and of weight × narrow span; `minima` are of length and of the two spans. All three
    have a column for each pair, and a pair may come more than once.
    """
    xp = backend.xp
    own, theirs = take(table, rows)[:, None, :], gather(table, take(indices, rows), backend)
    low, high = xp.minimum(own[..., 0], theirs[..., 0]), xp.maximum(own[..., 0], theirs[..., 0])
    keys, slots = xp.unique_inverse(xp.reshape(xp.astype(low, xp.int64) * count + high, (-1,)))
    length = take(lengths, rows)
    spans = [
        xp.maximum(*(xp.maximum(end[..., scale], length) - end[..., 3] for end in (own, theirs)))
        for scale in (1, 2)
    ]
    weight = xp.astype(take(weights, rows), xp.int64)
    pairs = xp.astype(xp.stack([keys // count, keys % count]), xp.int32)
    sums, minima = (
        xp.stack([reduce(slots, xp.reshape(part, (-1,)), keys.shape[0]) for part in parts])
        for reduce, parts in (
            (scatter.sums, (weight, weight * spans[0])),
            (scatter.minima, (length, *spans)),
        )
    )
    return pairs, sums, minima
