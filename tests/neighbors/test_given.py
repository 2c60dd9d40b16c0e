import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.data.duplicates import Duplicates
from gpudpc.errors import InputError
from gpudpc.neighbors import given_neighbors, read_graph
from gpudpc.samples import blobs
from tests.neighbors.truth import rng, true_lists
from tests.pairs.spaces import space_of

X, OTHER = rng().normal(size=(2, 60, 4))  # the graph is of other rows, as a batch correction's is
SEARCH = NearestNeighbors(n_neighbors=7).fit(OTHER)
DISTANCES, INDICES = SEARCH.kneighbors(OTHER)


def given(graph, rows=X, first=None, most=None, backend=None):
    duplicates = Duplicates.of(np.arange(len(rows)) if first is None else first)
    with space_of(rows[duplicates.distinct], backend or choose("numpy", 0, 0)) as space:
        return given_neighbors(space, read_graph(graph, len(rows)), duplicates, most)


@pytest.mark.parametrize(
    "graph",
    [
        (DISTANCES, INDICES),
        (INDICES.astype(np.uint64), DISTANCES.astype(np.float32)),
        (DISTANCES[:, ::-1], INDICES[:, ::-1]),
        SEARCH.kneighbors(n_neighbors=6),
        SEARCH.kneighbors_graph(OTHER, mode="distance").tocsc(),
    ],
)
def test_the_graphs_distances_decide(graph):
    for found in (given(graph), given_neighbors(None, read_graph(graph, 60), None, None)):
        assert_array_equal(found.indices, INDICES[:, 1:])
        assert_allclose(found.distances, DISTANCES[:, 1:], rtol=1e-6)
        assert found.recall is None


@pytest.mark.parametrize(
    "graph",
    [
        INDICES,
        SEARCH.kneighbors_graph(OTHER),
        (np.exp(-DISTANCES), INDICES),
        (np.exp(-DISTANCES[:, 1:]), INDICES[:, 1:]),
        (DISTANCES - 9, INDICES),
    ],
)
def test_without_distances_the_graphs_order_stands(graph):
    found = given(graph, most=5)
    assert_array_equal(found.indices, INDICES[:, 1:6])
    assert_allclose(found.distances, np.sort(np.linalg.norm(X[found.indices] - X[:, None], axis=2)))
    with pytest.raises(InputError, match="needs distances"):
        given_neighbors(None, read_graph(graph, 60), None, None)


def test_short_lists_repeat_and_only_empty_ones_are_searched(engine):
    indices = INDICES.copy()
    indices[3, 3:], indices[[8, 50]] = -1, -1
    found = given((DISTANCES, indices), backend=engine(25))
    assert_array_equal(found.indices[3], INDICES[3, [1, 2, 2, 2, 2, 2]])
    assert_array_equal(found.indices[[8, 50]], true_lists(X, 6)[0][[8, 50]])
    assert np.isfinite(found.distances).all()


@pytest.mark.parametrize("settings", [{"method": "graph"}, {"kernel": "knn"}])
def test_a_fit_on_the_graph_that_it_would_find_is_the_same(settings):
    X, _ = blobs(400, 10, clusters=5, spread=2)
    model = DensityPeaks(5, n_neighbors=12, **settings)
    rho, labels = model.fit(X).rho_, model.labels_
    model.fit(X, neighbors=NearestNeighbors(n_neighbors=13).fit(X).kneighbors(X))
    assert_allclose(model.rho_, rho, rtol=1e-4)
    assert_array_equal(model.labels_, labels)
    assert model.recall_ is None


def test_duplicates_are_one_neighbour():
    indices = np.array([[1, 2, 3], [0, 2, 3], [3, 1, 0], [1, 0, 2]])
    found = given(indices, np.array([[0.0], [0], [1], [5]]), first=np.array([0, 0, 2, 3]))
    assert found.indices.tolist() == [[1, 2], [2, 0], [0, 1]]


def test_a_row_that_lists_none_takes_one_that_lists_it():
    D = np.triu(np.abs(np.subtract.outer([0.0, 1, 3, 7], [0.0, 1, 3, 7])))
    found = given_neighbors(None, read_graph(csr_array(D), 4), None, None)
    assert found.indices.tolist() == [[1, 2], [2, 3], [3, 3], [2, 2]]
    assert found.distances[3].tolist() == [4, 4]
    D[:, 3] = 0
    with pytest.raises(InputError, match="row 3 has no neighbour"):
        given_neighbors(None, read_graph(csr_array(D), 4), None, None)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.zeros((9, 3), int), "each of the 10 rows"),
        (csr_array(np.ones((10, 4))), "each of the 10 rows"),
        (np.full((10, 3), 10), "row 0 include 10"),
        (np.full((10, 3), 0.5), "not distances"),
        ((np.ones((10, 3)), np.ones((10, 3))), "integer indices"),
        ((np.ones((10, 2)), np.ones((10, 3), int)), "one shape"),
        ((np.full((10, 3), np.nan), np.ones((10, 3), int)), "row 0 include NaN"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        read_graph(graph, 10)
