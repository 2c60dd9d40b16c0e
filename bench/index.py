"""The neighbour index alone: one query, many queries beside FAISS's IVF index, and added rows."""

import math
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from bench.datasets import shared_folder, stacked_texts
from bench.parts import run_parts
from gpudpc.backends.choose import choose
from gpudpc.benchmark.timing import timed
from gpudpc.data.rows import ArrayRows
from gpudpc.data.validation import validate
from gpudpc.neighbors import add_rows, find_neighbors
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import open_space
from gpudpc.samples import blobs

NEIGHBORS = 30
QUERIES = 10_000
CHECKED = 1000  # the queries whose true neighbours are found


@contextmanager
def opened(X):
    with open_space(Points(ArrayRows(X), "euclidean"), choose("numpy:fused", 0, 0)) as space:
        yield validate(space)[0]


def graph_of(space):
    return find_neighbors(space, NEIGHBORS, False, np.random.default_rng(0))


def search(space, index, queries):
    both = space.of(replace(space.geometry, queries=ArrayRows(queries)))
    return index.search(both, NEIGHBORS)[0]


def inputs():
    """Names, training rows and queries."""
    X = np.random.default_rng(0).permutation(stacked_texts(shared_folder())[0])
    yield "texts", X[QUERIES:], X[:QUERIES]
    X = blobs(100_000 + QUERIES, 384, clusters=200, seed=1)[0]
    yield "blobs", X[QUERIES:], X[:QUERIES]


def recall_of(found, truth):
    return (found[: len(truth), :, None] == truth[:, None, :]).any(axis=2).mean()


def nearest_by(X, queries):
    return NearestNeighbors(n_neighbors=NEIGHBORS).fit(X).kneighbors(queries, return_distance=False)


def median_ms(function, queries):
    return 1000 * np.median([timed(partial(function, query))[0] for query in queries])


def one_query():
    for name, X, queries in inputs():
        with opened(X) as space:
            ours = median_ms(partial(search, space, graph_of(space).index), queries[:200, None])
        scan = median_ms(lambda query, X=X: (X @ query).argmax(), queries[:50])
        print(
            f"{name}, {len(X):,} rows: {ours:.2f} ms; NumPy scan {scan:.2f} ms; {ours / scan:.2f}"
        )


def many_queries():
    import faiss

    for name, X, queries in inputs():
        truth = nearest_by(X, queries[:CHECKED])
        with opened(X) as space:
            ours, found = timed(partial(search, space, graph_of(space).index, queries), 2)
        recall = recall_of(found, truth)
        theirs = faiss.index_factory(X.shape[1], f"IVF{4 * math.isqrt(len(X))},Flat")
        theirs.cp.niter = 10
        theirs.train(X)
        theirs.add(X)
        while recall_of(theirs.search(queries[:CHECKED], NEIGHBORS)[1], truth) < recall:
            theirs.nprobe = math.ceil(1.2 * theirs.nprobe)
        seconds, _ = timed(partial(theirs.search, queries, NEIGHBORS))
        print(
            f"{name}, {len(X):,} rows, recall {recall:.3f}: {ours:.2f} s; FAISS {seconds:.2f} s "
            f"with {theirs.nprobe} probes; {seconds / ours:.1f}x"
        )


def added_rows():
    texts = np.random.default_rng(0).permutation(stacked_texts(shared_folder())[0])
    for name, X in (("texts", texts), ("blobs", blobs(202_000, 384, clusters=200, seed=1)[0])):
        first = len(X) * 100 // 101
        with opened(X[:first]) as space:
            built, old = timed(partial(graph_of, space), 2)
        with opened(X) as space:
            rng = np.random.default_rng(0)
            added, new = timed(partial(add_rows, space, old, NEIGHBORS, False, rng), 2)
        truth = nearest_by(X, X[first : first + CHECKED])[:, 1:]
        recall = recall_of(new.indices[first:, :-1], truth)
        print(
            f"{name}, 1% more than {first:,} rows: {added:.3f} s, {added / built:.2f} of the "
            f"search's {built:.2f} s; new rows' recall {recall:.3f}"
        )


if __name__ == "__main__":
    run_parts(__doc__, [one_query, many_queries, added_rows])
