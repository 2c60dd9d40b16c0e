"""The map from the neighbour graph, and the choice between maps."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, make_blobs

from gpudpc import DensityPeaks, plot
from gpudpc.errors import InputError
from gpudpc.plot import graph_layout
from gpudpc.plot.tsne import repulsion


def nearest(X):
    return KDTree(X).query(X, min(11, len(X)))[1][:, 1:]


def purity(xy, labels):
    return (labels[nearest(xy)] == labels[:, None]).mean()


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


@pytest.mark.parametrize(("spread", "error"), [(0.5, 0.03), (3, 0.25), (15, 0.4)])
def test_repulsion_on_a_grid_is_near_the_exact_sum(spread, error):
    z = spread * np.random.default_rng(0).standard_normal(2000, np.float32).view(np.complex64)
    offsets = z[:, None].astype(complex) - z
    exact = (offsets / (1 + abs(offsets) ** 2) ** 2).sum(axis=1)
    assert np.linalg.norm(repulsion(z) - exact) < error * np.linalg.norm(exact)


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_clusters_are_islands_and_neighbours_stay_together(digits, method):
    X, classes = digits
    model = DensityPeaks(10, method=method).fit(X)
    xy = plot.model_layout(model).xy
    assert purity(xy, model.labels_) > 0.9
    assert purity(xy, classes) > 0.95
    assert (nearest(xy)[:, :, None] == nearest(X)[:, None]).any(axis=2).mean() > 0.45
    np.testing.assert_array_equal(plot.model_layout(model).xy, xy)


def test_labels_without_ground_in_the_data_get_no_islands(digits):
    X, classes = digits
    labels = np.random.default_rng(0).integers(5, size=len(X))
    xy = graph_layout.graph_layout(nearest(X), labels, np.arange(len(X)))
    assert purity(xy, labels) < 0.4
    assert purity(xy, classes) > 0.9


@pytest.mark.parametrize("landmarks", [2, 200])
def test_a_large_graph_is_laid_out_through_landmarks(monkeypatch, landmarks):
    monkeypatch.setattr(graph_layout, "MAX_NODES", 500)
    monkeypatch.setattr(graph_layout, "LANDMARKS", landmarks)
    X, groups = make_blobs([1000, 600, 400, 15], n_features=8, random_state=0)
    xy = graph_layout.graph_layout(nearest(X), 3 * groups, np.arange(len(X)))
    assert len(np.unique(xy, axis=0)) == len(X)
    assert purity(xy, groups) > 0.99


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize("distinct", [1, 2, 3, 12])
def test_duplicates_and_only_they_share_a_spot(method, distinct):
    group = np.arange(3 * distinct) % distinct
    X = np.random.default_rng(0).normal(size=(distinct, 5))[group]
    xy = plot.model_layout(DensityPeaks(method=method).fit(X)).xy
    np.testing.assert_array_equal(pdist(xy) == 0, pdist(X) == 0)


@pytest.mark.parametrize("size", [2, 6, 11, 40])
def test_small_clusters_do_not_shrink_to_points(size):
    X, groups = make_blobs([size] * 4, n_features=20, random_state=0)
    xy = graph_layout.graph_layout(nearest(X), groups, np.arange(len(X)))
    assert min(pdist(xy[groups == group]).max() for group in range(4)) > 0.03 * np.ptp(xy)


def test_two_features_are_drawn_as_they_are(points, model):
    np.testing.assert_array_equal(plot.model_layout(model).xy, points)
    assert plot.model_layout(model, "neighbors").kind == "neighbors"
    scaled = DensityPeaks(5, scale="standard").fit(points * [1, 1000])
    assert plot.cluster_map(scaled).get_aspect() == "auto"


def test_own_coordinates_and_names_are_drawn(points, graph, layer):
    texts = [f"$\\topic{label}" for label in graph.labels_]
    ax = plot.cluster_map(graph, layout=-points, texts=texts)
    np.testing.assert_array_equal(layer(ax, "centres").get_offsets(), -points[graph.centers_])
    assert {(note.get_text(), note.xy) for note in ax.texts} == {
        (f"topic{label}", tuple(-points[row])) for label, row in enumerate(graph.centers_)
    }


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("umap", "'neighbors', 'mds'"),
        (np.zeros((600, 3)), "two numbers for each of 600 rows"),
        (np.where(np.arange(1200).reshape(-1, 2) == 9, np.nan, 0), "Row 4 "),
    ],
)
def test_a_layout_that_is_none_is_refused(graph, layout, cause):
    with pytest.raises(InputError, match=cause):
        plot.model_layout(graph, layout)
