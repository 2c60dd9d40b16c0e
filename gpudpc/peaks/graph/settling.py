"""Rows near a border settle on the label that their neighbourhood favours."""

import numpy as np

from gpudpc.backends.arrays import Array, Bools, Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.votes import WHOLE, Leanings, vote
from gpudpc.pairs.executor import Threads
from gpudpc.peaks.graph.links import link_blocks
from gpudpc.peaks.graph.tree import PeakTree

_ROUNDS = 6


def settle(tree: PeakTree, backend: Backend, labels: Ints, held: Bools) -> tuple[Ints, Floats]:
    """Each row's label after the votes, and its share of them. Held rows keep their labels."""
    count = int(labels.max()) + 1
    if count == 1:
        return labels, np.ones(len(labels))
    xp = backend.xp
    voters, weights, is_held = map(backend.asarray, (tree.neighbors, tree.votes, held))
    label = backend.asarray(labels.astype(np.int32))
    whole = xp.full_like(label, WHOLE)
    state = start = Leanings(label, label, whole, whole)
    blocks = link_blocks(voters, backend.library.tile_rows)

    def work(backend: Backend, block: slice) -> Leanings:
        return vote(backend, voters[block, :], weights[block, :], state, count)

    def same(one: Array, other: Array) -> bool:
        return bool(xp.all(one == other))

    with Threads(backend) as threads:
        for _ in range(_ROUNDS):
            found = threads.map(work, blocks) if len(blocks) > 1 else [work(backend, blocks[0])]
            heard = Leanings(*(xp.concat(parts) for parts in zip(*found, strict=True)))
            before = state
            state = Leanings(*(xp.where(is_held, *pair) for pair in zip(start, heard, strict=True)))
            if all(map(same, before, state)):
                break
    return to_host(state.label).astype(np.int64), to_host(state.support) / WHOLE
