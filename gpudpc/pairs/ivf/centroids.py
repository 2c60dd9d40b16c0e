"""k-means centroids, and the ranking of them for each row."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import rows_of
from gpudpc.backends.search.members import Lists
from gpudpc.data.rows import ArrayRows, size, within
from gpudpc.pairs.ivf.group_means import group_means
from gpudpc.pairs.ivf.members import members_of, task_limits
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.executor import InOrder
from gpudpc.pairs.sweep.space import Space, split

_SAMPLE_PER_CENTROID = 16
_ROUNDS = 2

# What is kept of a block of rankings: from the backend, the rows' numbers and their keys.
type Digest = Callable[[Backend, Array, Array], tuple[Array, ...]]


def find_centroids(space: Space, count: int, rng: np.random.Generator) -> Floats:
    """At most `count`, from a few rounds of k-means on a sample, in the rows' own units."""
    points = space.points
    affordable = max(count, space.memory // (32 * points.width))
    chosen = rng.choice(
        len(space), min(len(space), _SAMPLE_PER_CENTROID * count, affordable), False
    )
    rows = ArrayRows(points.rows.take(np.sort(chosen)))
    sample = space.local().of(replace(points, rows=rows, queries=None))
    dtype = np.promote_types(points.rows.host_dtype, np.float32)
    centroids = to_host(rows.take(rng.choice(len(rows), count, replace=False))).astype(dtype)
    for _ in range(_ROUNDS):
        used, labels = np.unique(to_host(assign(sample, centroids)), return_inverse=True)
        means = group_means(sample, labels, len(used))
        assert means is not None
        # Under cosine only their direction counts; this size keeps them in the data's range.
        centroids = (means * points.largest if points.frame.unit_length else means).astype(dtype)
    return centroids


def assign(space: Space, centroids: Floats, queries: slice | None = None) -> Array:
    """Each query's nearest centroid, on the device."""
    return rank_centroids(space, centroids, 1, _first, queries)[0]


def rank_centroids(
    space: Space,
    centroids: Floats,
    count: int,
    digest: Digest | None = None,
    queries: slice | Array | None = None,
) -> tuple[Array, ...]:
    """The keys of the `count` nearest centroids to all or some queries, or a digest of those.

    Distances are Euclidean for Manhattan rows too: a product is faster, and k-means minimises it.
    """
    points, backend = space.points, space.backend
    queries = slice(0, len(points.query_rows)) if queries is None else queries
    members, pairs = task_limits(space, count)
    step = min(members, 1 + pairs // len(centroids))
    tasks = [within(queries, part) for part in split(0, size(queries), step)]
    if len(tasks) == 1 and space.executor is space.threads:
        space = replace(space, executor=InOrder(backend))  # waking a thread would take longer
    parts = space.map(partial(_rank, centroids, count, digest, space.tile_rows), tasks)
    return tuple(
        backend.xp.concat([*map(backend.asarray, kind)]) for kind in zip(*parts, strict=True)
    )


def _rank(
    centroids: Floats,
    count: int,
    digest: Digest | None,
    side: int,
    points: Points,
    backend: Backend,
    block: slice | Array,
) -> tuple[Array, ...]:
    xp, total = backend.xp, len(centroids)
    bounds = xp.full(size(block), math.inf, dtype=xp.float64, device=backend.device)
    queries = members_of(backend, points.query_rows, block, np.array([0, size(block)]), bounds)
    references = members_of(
        backend, ArrayRows(centroids), slice(0, total), np.array([0, total]), None
    )
    lists = Lists(queries, references, points.frame, squared=True, skip_own=False)
    keys = search_kernels(backend.kernels).search(lists, count, side)[0][:, :count]
    return (keys,) if digest is None else digest(backend, queries.ids, keys)


def _first(backend: Backend, rows: Array, keys: Array) -> tuple[Array]:
    return (rows_of(keys[:, 0]),)
