import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from gpudpc.errors import InputError
from gpudpc.plot import label_map, map_layout


def layout_of(X, **options):
    return map_layout(len(X), lambda rows, columns: cdist(X[rows], X[columns]), **options)


def stress(X, xy):
    return np.linalg.norm(pdist(xy) - pdist(X)) / np.linalg.norm(pdist(X))


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_flat_data_keeps_its_distances(unit, dimensions):
    X = unit * np.random.default_rng(0).normal(size=(200, dimensions))
    layout = layout_of(X, landmarks=30)
    np.testing.assert_allclose(pdist(layout.xy), pdist(X), atol=1e-5 * unit)
    assert layout.stress < 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_stress_is_as_reported_and_as_low_as_scikit_learns(seed):
    X = np.random.default_rng(seed).normal(size=(120, 10))
    layout = layout_of(X)
    projected = PCA(2).fit_transform(X)
    reference = smacof(cdist(X, X), init=projected, n_init=1, eps=1e-9)[0]
    assert layout.stress == pytest.approx(stress(X, layout.xy))
    assert layout.stress < 1.01 * stress(X, reference) < 0.8 * stress(X, projected)


def test_landmarks_cost_little_stress():
    X = np.random.default_rng(0).normal(size=(400, 10))
    assert stress(X, layout_of(X, landmarks=100).xy) < 1.08 * layout_of(X).stress


def test_a_large_input_is_sampled_and_other_rows_can_join():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    asked = []

    def distances(rows, columns):
        asked.append(len(rows) * len(columns))
        return cdist(X[rows], X[columns])

    layout = map_layout(len(X), distances, max_rows=500, landmarks=50)
    assert len(layout.rows) == 500
    assert sum(asked) < 300_000
    more = layout.including([99_999, 7, layout.rows[0]])
    assert set(more.rows) == {7, 99_999, *layout.rows}
    np.testing.assert_array_equal(more.of(layout.rows), layout.xy)
    np.testing.assert_allclose(pdist(more.xy), pdist(X[more.rows]), atol=1e-5)


def test_missing_distances_are_refused():
    with pytest.raises(InputError, match="needs all distances"):
        map_layout(3, lambda *_: np.where(np.eye(3), 0, np.inf))


@pytest.mark.parametrize("rows", [1, 2, 3, 50])
def test_equal_rows_lie_on_one_spot(rows):
    layout = layout_of(np.ones((rows, 3)), landmarks=10)
    np.testing.assert_array_equal(layout.xy, np.zeros((rows, 2)))
    assert layout.stress == 0


def test_labels_on_a_sampled_map_show_the_smallest_cluster_and_the_noise(layer):
    X = np.random.default_rng(0).normal(size=(50_000, 2))
    labels = np.zeros(len(X), dtype=np.int32)
    labels[[5, 6]], labels[9] = 1, -1
    ax = label_map(layout_of(X, max_rows=100), labels)
    _, counts = np.unique(layer(ax, "cores").get_facecolors(), axis=0, return_counts=True)
    assert sorted(counts) == [2, 100]
    assert len(layer(ax, "halo").get_offsets()) == 1
    assert "103 of 50,000 rows" in ax.get_title()


@pytest.mark.parametrize("labels", [[0, 1], [0.5, 1, 2], ["a", "b", "c"]])
def test_labels_must_be_one_integer_for_each_row(labels):
    with pytest.raises(InputError, match="3 integer labels"):
        label_map(layout_of(np.eye(3)), labels)
