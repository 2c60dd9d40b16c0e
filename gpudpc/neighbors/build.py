"""The neighbour graph of a space's rows, exact or through an inverted file."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import rows_of
from gpudpc.data.rows import SelectedRows, positions
from gpudpc.neighbors.approximate import Prober, Sample, rows_at_once
from gpudpc.neighbors.exact import exact_neighbors
from gpudpc.neighbors.index import Index
from gpudpc.neighbors.probes import calibrate
from gpudpc.neighbors.results import Neighbors, finish
from gpudpc.neighbors.scan import Postings, scan
from gpudpc.pairs.ivf.centroids import assign, find_centroids, rank_centroids
from gpudpc.pairs.sweep.space import Space

MAX_EXACT_ROWS = 10_000
_SAMPLE = 384
# A pair of rows that probe each other's lists is computed twice, so past this share of the rows
# the exact sweep costs about the same.
_MAX_SHARE = 0.6


def find_neighbors(
    space: Space, count: int, exact: bool, rng: np.random.Generator, precise: bool = False
) -> Neighbors:
    """Up to `count` neighbours a row. `precise` asks for distances by direct differences."""
    count = min(count, len(space) - 1)
    flat = Index.flat(len(space))
    if count == 0:
        none = np.empty((len(space), 0), np.int32)
        return Neighbors(none, none.astype(np.float32), 1.0, flat)
    if not exact and len(space) > MAX_EXACT_ROWS and space.geometry.dense:
        found = approximate_neighbors(space, count, rng, precise)
        if found is not None:
            return found
    return Neighbors(*exact_neighbors(space, count, rng, precise), 1.0, flat)


def approximate_neighbors(
    space: Space, count: int, rng: np.random.Generator, precise: bool = False
) -> Neighbors | None:
    """Lists with a measured recall of at least 0.95, or None if exact ones would cost less."""
    size, backend = len(space), space.backend
    centroids = find_centroids(space, min(size, 2 * math.isqrt(size)), rng)
    sample = Sample.of(space, np.sort(rng.choice(size, min(_SAMPLE, size), replace=False)), count)
    plan = calibrate(space, centroids, sample.rows, rows_of(sample.truth))
    probing = plan.graph
    if plan.share > _MAX_SHARE:
        return None
    # One ranking gives both the assignment and the probes, if there is room to keep those.
    probes = None
    if rows_at_once(space, plan.probes) >= size:
        digest = partial(probing.probes, 1)
        assignment, *probes = rank_centroids(space, centroids, probing.width, digest)
    else:
        assignment = assign(space, centroids)
    lists = Postings.of(backend, assignment, len(centroids))
    prober = Prober(_stored_by_list(space, lists.rows), centroids, lists, count, symmetric=True)
    # Each row's own list comes first: it gives bounds that few rows of other lists pass.
    buffers = scan(
        prober.space, lists, lists, search_kernels(backend.kernels).empty(size, count), count
    )
    if probes is None:
        buffers = prober.probe(buffers, slice(0, size), probing, first=1)
    else:
        buffers, probes = prober.scan(buffers, *probes), None
    buffers = prober.complete(buffers, slice(0, size), probing, partial(sample.recall, space))
    index = Index(centroids, to_host(assignment), *plan.query, size)
    found = finish(space, buffers, count, math.inf if precise else 0.0)
    return Neighbors(*found, sample.recall(space, buffers), index)


def _stored_by_list(space: Space, order: Array) -> Space:
    """The same rows. Those on disk or on workers are copied so that each list is one run."""
    points = space.points
    rows = points.rows
    if (rows.source if isinstance(rows, SelectedRows) else rows).in_memory:
        return space
    order = positions(order)
    return space.of(replace(points, rows=SelectedRows(rows.select(order), np.argsort(order))))
