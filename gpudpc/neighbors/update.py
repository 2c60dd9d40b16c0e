"""New rows for an index and its graph."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.indexing import put, take
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import EMPTY, SLACK, keys_of
from gpudpc.errors import InputError
from gpudpc.neighbors.approximate import Prober, Sample
from gpudpc.neighbors.build import find_neighbors
from gpudpc.neighbors.exact import exact_additions
from gpudpc.neighbors.index import Index
from gpudpc.neighbors.results import Neighbors, finish, scale_of
from gpudpc.neighbors.scan import Postings
from gpudpc.pairs.ivf.centroids import assign
from gpudpc.pairs.sweep.space import Space

_MAX_GROWTH = (
    2  # since the centroids were found; past it, lists are too long or in the wrong places
)
_SAMPLE = 64


def add_rows(
    space: Space, old: Neighbors, count: int, exact: bool, rng: np.random.Generator
) -> Neighbors:
    """The graph and index of a space whose first rows are those of `old`, which is not changed.

    Only pairs with a new row are computed, unless the rows have doubled since the index was built.
    """
    backend, xp, (first, held) = space.backend, space.backend.xp, old.indices.shape
    index = old.index
    if index is None or old.recall is None:
        raise InputError(
            "rows cannot be added to a graph that was given; fit with one that has them"
        )
    if len(space) == first:
        return old
    if len(space) > _MAX_GROWTH * index.trained or held != min(count, len(space) - 1):
        return find_neighbors(space, count, exact, rng)
    indices, distances = backend.asarray(old.indices), backend.asarray(old.distances)
    scale = scale_of(space.geometry)
    bounds = scale.values(distances[:, -1]) * SLACK
    if len(index.centroids):
        buffers, assignment, recall = _probed(space, index, bounds, held, rng)
    else:
        buffers, recall = exact_additions(space, bounds, held), 1.0
        assignment = np.zeros(len(space), np.int32)
    gaining = xp.nonzero(buffers[:first, 0] != EMPTY)[0]
    changed = xp.concat([take(buffers, gaining), buffers[first:, :]])
    kept = gaining.shape[0]
    if kept:
        keys = keys_of(scale.values(take(distances, gaining)), take(indices, gaining))
        search_kernels(backend.kernels).merge(changed, slice(0, kept), keys, held)
    whole = []
    for before, found in zip((indices, distances), finish(space, changed, held), strict=True):
        found = xp.astype(found, xp.result_type(before, found))
        whole.append(xp.concat([xp.astype(before, found.dtype, copy=False), found[kept:, :]]))
        put(whole[-1], gaining, found[:kept, :])
    share = first / len(space)
    overall = share * old.recall + (1 - share) * recall
    return Neighbors(whole[0], whole[1], overall, replace(index, assignment=assignment))


def _probed(
    space: Space, index: Index, bounds: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Buffers from the pairs with a new row, every row's list, and the new rows' recall."""
    backend, xp, new = space.backend, space.backend.xp, slice(len(index), len(space))
    added = len(space) - len(index)
    assignment = np.r_[index.assignment, to_host(assign(space, index.centroids, new))]
    lists = Postings.of(backend, assignment, len(index.centroids))
    unbounded = xp.full(added, math.inf, dtype=xp.float64, device=backend.device)
    prober = Prober(space, index.centroids, lists, count, True, xp.concat([bounds, unbounded]))
    chosen = new.start + np.sort(rng.choice(added, min(_SAMPLE, added), replace=False))
    recall = partial(Sample.of(space, chosen, count).recall, space)
    buffers = prober.probe(
        search_kernels(backend.kernels).empty(len(space), count), new, index.probing
    )
    buffers = prober.complete(buffers, new, index.probing, recall)
    return buffers, assignment, recall(buffers)
