"""One round of weighted votes among neighbours. All is in integers, so every backend agrees."""

from typing import Any, NamedTuple

import numpy as np

from gpudpc.backends import scatter
from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend
from gpudpc.backends.compiled import compiled

WHOLE = 256  # the parts that a row's vote is divided into


class Leanings(NamedTuple):
    """How each row divides its vote: `share` parts to one label, and the rest to another."""

    label: Array
    rival: Array
    share: Array
    support: Array  # the parts of the votes that it received which went to its label


def vote(backend: Backend, voters: Array, weights: Array, given: Leanings, labels: int) -> Leanings:
    """Each row's two labels with the most votes, ties going to the lower. All vectors are int32.

    `voters` and `weights` have a row for each result, and every row has some weight.
    """
    if backend.name == "numpy" and backend.kernels.fused:
        found = np.empty((len(Leanings._fields), len(voters)), np.int32)
        compiled(_vote_by_row)(voters, weights, *given[:3], np.zeros(labels, np.int32), found)
        return Leanings(*found)
    xp = backend.xp
    flat = xp.reshape(xp.astype(voters, xp.int64), (-1,))
    label, rival, share = (xp.reshape(xp.take(part, flat), voters.shape) for part in given[:3])
    weights = xp.astype(weights, xp.int32)
    named = xp.concat([label, rival], axis=1)
    votes = xp.concat([weights * share, weights * (WHOLE - share)], axis=1)
    names, tally = _tally(backend, named, votes, labels)

    slots = xp.arange(tally.shape[1], device=backend.device)
    first = xp.argmax(tally, axis=1, keepdims=True)
    others = xp.where(slots == first, 0, tally)
    second = xp.argmax(others, axis=1, keepdims=True)
    most, next_most = (
        xp.astype(xp.take_along_axis(among, slot, axis=1)[:, 0], xp.int64)
        for among, slot in ((tally, first), (others, second))
    )
    label, rival = (xp.take_along_axis(names, slot, axis=1)[:, 0] for slot in (first, second))
    share = WHOLE * most // (most + next_most)
    support = most // xp.sum(weights, axis=1, dtype=xp.int64)
    rival = xp.where(next_most > 0, rival, label)
    return Leanings(*(xp.astype(part, xp.int32) for part in (label, rival, share, support)))


def _tally(backend: Backend, named: Array, votes: Array, labels: int) -> tuple[Array, Array]:
    """For each row, labels in rising order and their votes, in no more columns than it came in."""
    xp, (rows, width) = backend.xp, named.shape
    if labels <= width:
        width = labels
        names = xp.broadcast_to(xp.arange(labels, device=backend.device), (rows, labels))
        return names, _by_column(backend, scatter.sums, named, votes, width)
    order = xp.argsort(named, axis=1, stable=False)
    named, votes = (xp.take_along_axis(part, order, axis=1) for part in (named, votes))
    steps = xp.astype(named[:, 1:] != named[:, :-1], xp.int64)
    columns = xp.cumulative_sum(steps, axis=1, include_initial=True)
    names = _by_column(backend, scatter.minima, columns, named, width)
    return names, _by_column(backend, scatter.sums, columns, votes, width)


def _by_column(backend: Backend, reduce: Any, columns: Array, values: Array, width: int) -> Array:
    xp, rows = backend.xp, columns.shape[0]
    slots = columns + width * xp.arange(rows, dtype=xp.int64, device=backend.device)[:, None]
    totals = reduce(xp.reshape(slots, (-1,)), xp.reshape(values, (-1,)), rows * width)
    return xp.reshape(totals, (rows, width))


def _vote_by_row(
    voters: Any, weights: Any, label: Any, rival: Any, share: Any, tally: Any, found: Any
) -> None:
    named = np.empty(2 * voters.shape[1], np.int32)
    for row in range(len(voters)):
        # Most rows lie far from any border.
        first, dissent = label[voters[row, 0]], 0
        for voter in voters[row]:
            dissent |= (label[voter] ^ first) | (rival[voter] ^ first)
        if not dissent:
            found[:2, row], found[2:, row] = first, WHOLE
            continue
        count = total = 0
        for place in range(voters.shape[1]):
            voter, weight = voters[row, place], weights[row, place]
            total += weight
            # A name is kept only if it is new. Writing it regardless spares a branch.
            named[count] = label[voter]
            count += tally[label[voter]] == 0
            tally[label[voter]] += weight * share[voter]
            named[count] = rival[voter]
            count += tally[rival[voter]] == 0
            tally[rival[voter]] += weight * (WHOLE - share[voter])
        first = second = most = next_most = 0
        for name in named[:count]:
            votes, tally[name] = tally[name], 0
            if votes > most or (votes == most and name < first):
                first, second, most, next_most = name, first, votes, most
            elif votes > next_most or (votes == next_most and name < second):
                second, next_most = name, votes
        found[0, row] = first
        found[1, row] = second if next_most else first
        found[2, row] = WHOLE * most // (most + next_most)
        found[3, row] = most // total
