import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.errors import InputError
from gpudpc.pairs.neighbors import calibration, find_neighbors, probed
from gpudpc.samples import blobs
from tests import naive
from tests.pairs.spaces import space_of


def true_lists(X, count, metric="euclidean"):
    D = naive.distances(X, metric)
    np.fill_diagonal(D, np.inf)
    order = np.argsort(D, axis=1, kind="stable")[:, :count]
    return order, np.take_along_axis(D, order, axis=1)


def true_recall(X, indices):
    truth = KDTree(X).query(X, indices.shape[1] + 1)[1]
    return (indices[:, :, None] == truth[:, None, 1:]).any(axis=2).mean()


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("count", [1, 10, 150])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_exact_lists(engine, metric, count):
    X, _ = blobs(240, 20, clusters=6)
    with space_of(X, engine(40), metric) as space:
        found = find_neighbors(space, count, True, rng())
    indices, distances = true_lists(X, count, metric)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.distances, distances, rtol=1e-4)
    assert found.recall == 1


def test_ties_go_to_the_lower_row(engine):
    X = np.indices((12, 12)).reshape(2, -1).T.astype(np.float32) + 1000
    with space_of(X, engine(25)) as space:
        assert_array_equal(find_neighbors(space, 6, True, rng()).indices, true_lists(X, 6)[0])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_probed_lists_on_every_backend(engine, metric):
    X, _ = blobs(900, 8, clusters=20)
    with space_of(X, engine(200), metric) as space:
        found = probed.probed_neighbors(space, 10, rng(), precise=False)
    truth = true_lists(X, 10, metric)[0]
    assert (found.indices[:, :, None] == truth[:, None, :]).any(axis=2).mean() >= 0.95


@pytest.mark.parametrize(("d", "spread"), [(2, 1), (5, 1), (10, 2)])
def test_large_inputs_report_their_true_recall(d, spread):
    X, _ = blobs(12_000, d, spread=spread, seed=d)
    with space_of(X, choose("numpy", len(X) ** 2, d)) as space:
        found = find_neighbors(space, 15, False, rng())
    actual = true_recall(X, found.indices)
    assert 0.95 <= actual < 1
    assert found.recall == pytest.approx(actual, abs=0.02)
    assert np.all(np.diff(np.sort(np.c_[found.indices, np.arange(len(X))])) > 0)


def test_the_search_widens_until_recall_passes(monkeypatch):
    monkeypatch.setattr(probed, "calibrate", lambda *_: calibration.Reach(1, 0.0))
    X, _ = blobs(3000, 6, clusters=5)
    with space_of(X, choose("numpy", 0, 0)) as space:
        found = probed.probed_neighbors(space, 20, rng(), precise=False)
    assert found.recall >= 0.95
    assert true_recall(X, found.indices) >= 0.94
    assert np.all(np.diff(np.sort(found.indices)) > 0)


def test_data_with_no_structure_gets_the_exact_search():
    X = rng().standard_normal((2000, 100), np.float32)
    with space_of(X, choose("numpy", 0, 0)) as space:
        assert probed.probed_neighbors(space, 10, rng(), precise=False) is None


def short_lists(search, X):
    indices = search.kneighbors(X)[1]
    indices[::9, 5:] = -1
    return indices


@pytest.mark.parametrize(
    "graph",
    [
        lambda search, X: search.kneighbors(X),
        lambda search, X: search.kneighbors(X)[::-1],
        lambda search, X: search.kneighbors(X)[1][:, ::-1],
        lambda search, X: search.kneighbors_graph(X),
        short_lists,
    ],
)
@pytest.mark.parametrize("settings", [{"method": "graph"}, {"kernel": "knn"}])
def test_a_given_graph_serves_as_our_own(graph, settings):
    X, _ = blobs(400, 10, clusters=5, spread=2)
    model = DensityPeaks(5, n_neighbors=12, **settings)
    expected = model.fit(X).rho_, model.labels_
    model.fit(X, neighbors=graph(NearestNeighbors(n_neighbors=13).fit(X), X))
    assert_allclose(model.rho_, expected[0], rtol=1e-4)
    assert_array_equal(model.labels_, expected[1])
    assert model.recall_ is None


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.zeros((9, 3), int), "each of the 10 rows"),
        (np.full((10, 3), 10), "row 0 include 10"),
        (np.full((10, 3), 0.5), "not distances"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks().fit(rng().random((10, 2)), neighbors=graph)


def test_links_cross_the_walls_of_cells():
    X = rng().normal(size=(30_000, 1))
    with space_of(X, choose("numpy", len(X) ** 2, 1)) as space:
        indices = find_neighbors(space, 30, False, rng()).indices
    place = np.argsort(np.argsort(X[:, 0]))
    has_next = (place[indices] == place[:, None] + 1).any(axis=1)
    assert np.count_nonzero(~has_next) < 5
