from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc.backends.arrays import to_host
from gpudpc.backends.choose import choose
from gpudpc.data.rows import ArrayRows
from gpudpc.errors import InputError
from gpudpc.neighbors import Index, add_rows, build, find_neighbors
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.sweep.space import open_space
from gpudpc.samples import blobs
from tests import naive
from tests.neighbors.truth import assert_proper, recall_of, rng, true_lists
from tests.pairs.spaces import space_of

FUSED = choose("numpy:fused", 0, 0)


@pytest.fixture(autouse=True)
def _small_inputs_get_lists(monkeypatch):
    monkeypatch.setattr(build, "MAX_EXACT_ROWS", 300)


def graph_of(X, backend=FUSED, metric="euclidean", exact=False):
    with space_of(X, backend, metric) as space:
        return find_neighbors(space, 10, exact, rng())


def search(index, space, queries, count):
    both = space.of(replace(space.geometry, queries=ArrayRows(queries)))
    return [to_host(part) for part in index.search(both, count)]


def added(X, old, backend=FUSED, metric="euclidean"):
    with space_of(X, backend, metric) as space:
        return add_rows(space, old, 10, False, rng())


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_new_rows_find_their_neighbours(engine, metric, exact):
    X, queries = np.split(blobs(600, 8, clusters=10)[0], [500])
    index = graph_of(X, FUSED, metric, exact).index
    with space_of(X, engine(200), metric) as space:
        indices, distances = search(index, space, queries, 10)
    truth, true_distances = true_lists(X, 10, metric, queries)
    assert recall_of(indices, truth) >= (0.999 if exact else 0.93)
    assert_allclose(distances[indices == truth], true_distances[indices == truth], rtol=2e-3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_training_row_finds_itself_alone_or_among_others(metric):
    X = blobs(2000, 8, clusters=10)[0]
    X[1000:] = X[:1000] + rng().normal(0, 1e-5, (1000, 8))
    index = graph_of(X, metric=metric).index
    with space_of(X, FUSED, metric) as space:
        indices, distances = search(index, space, X, 3)
        alone = [search(index, space, X[row : row + 1], 3)[0][0, 0] for row in range(0, 2000, 99)]
    assert_array_equal(indices[:, 0], np.arange(2000))
    assert not distances[:, 0].any()
    assert alone == list(range(0, 2000, 99))


def test_a_query_gets_as_many_rows_as_it_asks_for_or_as_there_are():
    X = blobs(400, 4)[0]
    with space_of(X, FUSED) as space:
        indices, _ = search(graph_of(X).index, space, X[:3].astype(np.float64), 1000)
    assert_array_equal(np.sort(indices), np.tile(np.arange(400), (3, 1)))


def test_a_stored_index_serves_several_threads():
    X = blobs(2000, 8)[0]
    index = graph_of(X).index
    stored = Index.from_arrays({name: a.copy() for name, a in index.to_arrays().items()})
    assert sum(array.nbytes for array in index.to_arrays().values()) < X.nbytes / 4
    with space_of(X, FUSED) as space, ThreadPoolExecutor(4) as pool:
        parts = np.split(X + np.float32(0.1), 20)
        found = list(pool.map(lambda part: search(stored, space, part, 5)[0], parts))
        assert_array_equal(found, [search(index, space, part, 5)[0] for part in parts])


@pytest.mark.parametrize("exact", [False, True])
def test_added_rows_get_lists_and_repair_the_others(engine, exact):
    X = blobs(600, 8, clusters=10)[0]
    old = graph_of(X[:480], exact=exact)
    before = old.indices.copy(), old.distances.copy(), old.index.assignment.copy()
    new = added(X, old, engine(300)).on_host()
    truth, distances = true_lists(X, 10)
    assert_proper(new)
    assert len(new.index) == 600
    for rows in (slice(480), slice(480, None)):
        assert recall_of(new.indices[rows], truth[rows]) >= (0.999 if exact else 0.95)
    assert_allclose(new.distances[new.indices == truth], distances[new.indices == truth], rtol=2e-3)
    for kept, copy in zip((old.indices, old.distances, old.index.assignment), before, strict=True):
        assert_array_equal(kept, copy)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_new_topic_and_many_updates_keep_the_recall(metric):
    X, y = blobs(3000, 16, clusters=10)
    X = X[np.argsort(y >= 7, kind="stable")]
    graph = graph_of(X[:1000], metric=metric)
    for size in (1001, 1400, 1900, 2100, 2500, 3000):
        graph = added(X[:size], graph, metric=metric)
    assert graph.index.trained == 2100
    assert recall_of(graph.indices, true_lists(X, 10, metric)[0]) >= 0.95
    with space_of(X, FUSED, metric) as space:
        assert_array_equal(search(graph.index, space, X, 1)[0][:, 0], np.arange(3000))


@pytest.mark.parametrize("first", [1, 2, 8, 11, 25])
def test_rows_are_added_to_small_graphs_and_to_distances(first):
    X = rng().normal(size=(first + 4, 3))
    D, old = naive.distances(X, "euclidean"), graph_of(X[:first])
    truth = true_lists(X, min(10, first + 3))[0]
    assert_array_equal(added(X, old).indices, truth)
    with open_space(Matrix(D), FUSED) as space:
        assert_array_equal(add_rows(space, old, 10, False, rng()).indices, truth)


def test_a_given_graph_takes_no_rows():
    X = blobs(50, 3)[0]
    with pytest.raises(InputError, match="graph that was given"):
        added(X, replace(graph_of(X[:40]), recall=None))
