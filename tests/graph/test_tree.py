"""The tree, and the cuts of it."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks
from gpudpc.backends import compiled
from gpudpc.backends.choose import choose
from gpudpc.errors import InputError
from gpudpc.neighbors import Neighbors
from gpudpc.peaks.graph import cut, link_peaks, supported_counts
from gpudpc.samples import blobs
from tests.pairs.spaces import space_of

NUMPY = choose("numpy:generic", 0, 0)
DATA = {
    "overlapping": blobs(500, 16, clusters=8, spread=2.2)[0],
    "moons": make_moons(500, noise=0.07, random_state=0)[0],
    "islands": blobs(500, 3, clusters=12, spread=0.1)[0],
}


def tree_of(X, count=30, backend=NUMPY):
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    indices = np.argsort(distances, axis=1)[:, : min(count, len(X) - 1)].astype(np.int32)
    lists = Neighbors(indices, np.take_along_axis(distances, indices, axis=1).astype(np.float32))
    with space_of(X, backend) as space:
        return link_peaks(space, lists, np.ones(len(X), np.int64))


def assert_sound(clusters, count):
    assert np.array_equal(clusters.labels[clusters.centers], np.arange(count))
    assert np.all(np.diff(clusters.centers) > 0)
    assert clusters.labels.max() == count - 1
    assert np.all((clusters.strength >= 0) & (clusters.strength <= 1))


@given(st.integers(1, 70), st.integers(1, 4), st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_any_count_of_any_rows(rows, dimensions, neighbors, tied, seed):
    X = np.random.default_rng(seed).normal(size=(rows, dimensions))
    X = np.unique(np.round(2 * X), axis=0) if tied else X
    tree = tree_of(X, neighbors)
    assert np.count_nonzero(tree.parent < 0) == 1
    assert np.all(np.isfinite(tree.rho) & np.isfinite(tree.delta))
    assert np.all((tree.rho[tree.parent] >= tree.rho) | (tree.parent < 0))
    assert_sound(cut(tree, NUMPY), supported_counts(tree)[0])
    for count in {1, len(tree.peaks), min(len(tree.peaks) + 1, len(X)), (len(X) + 1) // 2, len(X)}:
        assert_sound(cut(tree, NUMPY, count), count)


@pytest.mark.parametrize("name", DATA)
def test_scipy_cuts_the_linkage_as_we_do(name):
    tree = tree_of(DATA[name])
    assert is_valid_linkage(tree.linkage)
    assert is_monotonic(tree.linkage)
    for count in range(1, len(tree.peaks), 3):
        groups = fcluster(tree.linkage, count, "maxclust")
        densest = tree.peaks[np.unique(groups, return_index=True)[1]]
        assert np.array_equal(np.sort(densest), cut(tree, NUMPY, count).centers)


@pytest.mark.parametrize("name", DATA)
def test_the_best_count_is_a_cut_like_any_other(name):
    tree = tree_of(DATA[name])
    asked = cut(tree, NUMPY, supported_counts(tree)[0])
    assert np.array_equal(cut(tree, NUMPY).labels, asked.labels)
    assert np.all(np.diff(tree.linkage[:, 2]) > 0)


@pytest.mark.parametrize("name", DATA)
def test_backends_and_block_sizes_agree(engine, name):
    backend = engine(64)
    tree, expected = tree_of(DATA[name], backend=backend), tree_of(DATA[name])
    assert np.array_equal(tree.parent, expected.parent)
    assert np.abs(tree.votes - expected.votes).max() <= 4
    assert np.array_equal(cut(tree, backend).labels, cut(expected, NUMPY).labels)
    for count in (5, 100):
        found, wanted = cut(expected, backend, count), cut(expected, NUMPY, count)
        assert np.array_equal(found.labels, wanted.labels)
        assert np.array_equal(found.strength, wanted.strength)


@pytest.mark.parametrize("name", DATA)
def test_compiled_loops_give_the_same_tree(monkeypatch, name):
    expected = dataclasses.asdict(tree_of(DATA[name]))
    monkeypatch.setattr(compiled, "_LONG", 0)
    for field, values in dataclasses.asdict(tree_of(DATA[name])).items():
        np.testing.assert_allclose(values, expected[field], rtol=1e-5)


@pytest.mark.parametrize("name", DATA)
def test_row_order_and_units_change_nothing(name):
    order = np.random.default_rng(0).permutation(500)
    tree, other = tree_of(DATA[name]), tree_of(DATA[name][order] * 2.0**-40)
    for count in (None, 5):
        labels = cut(tree, NUMPY, count).labels[order]
        assert adjusted_rand_score(labels, cut(other, NUMPY, count).labels) == 1


def test_islands_join_their_nearest():
    y = np.repeat(np.arange(4), 50)
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.array([0, 900, 100, 1000])[y, None]
    assert adjusted_rand_score(y % 2, cut(tree_of(X), NUMPY, 2).labels) == 1


def test_chosen_centres():
    X, y = make_moons(500, noise=0.05, random_state=0)
    tree = tree_of(X)
    tips = np.array([X[:, 0].argmin(), X[:, 0].argmax()])
    assert adjusted_rand_score(y, cut(tree, NUMPY, centers=tips).labels) == 1
    # Rows of one basin each get a cluster too.
    below = np.flatnonzero(tree.uphill >= 0)[0]
    centers = np.sort([below, tree.uphill[below], tips[1]])
    clusters = cut(tree, NUMPY, centers=centers)
    assert_sound(clusters, 3)
    assert np.array_equal(clusters.centers, centers)
    with pytest.raises(InputError, match="same row"):
        cut(tree, NUMPY, centers=np.array([3, 3]))


def test_outliers_and_border_rows_are_weak():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(400, 2)), rng.normal((5, 0), size=(400, 2)), [[0, 15]]]
    clusters = cut(tree_of(X), NUMPY, 2)
    central = cdist(X, [[0, 0], [5, 0]]).min(axis=1) < 1
    assert clusters.halo[-1]
    assert not clusters.halo[central].any()
    assert clusters.strength[np.abs(X[:, 0] - 2.5) < 0.3].mean() < 0.5


def test_cosine_is_euclidean_on_the_sphere():
    X = blobs(900, 32, clusters=9, spread=2.2)[0].astype(float)
    by_angle = DensityPeaks(method="graph", metric="cosine").fit(X)
    by_chord = DensityPeaks(method="graph").fit(X / np.linalg.norm(X, axis=1, keepdims=True))
    assert by_angle.n_clusters_ == by_chord.n_clusters_ == 9
    assert adjusted_rand_score(by_angle.labels_, by_chord.labels_) > 0.97


def test_manhattan_equals_its_precomputed_matrix():
    X, y = blobs(400, 16, clusters=5)
    direct = DensityPeaks(method="graph", metric="manhattan").fit_predict(X)
    matrix = cdist(X, X, "cityblock")
    assert np.array_equal(
        DensityPeaks(method="graph", metric="precomputed").fit_predict(matrix), direct
    )
    assert adjusted_rand_score(y, direct) == 1


def test_distinct_rows_at_no_distance():
    indices = (np.arange(12)[:, None] + np.arange(1, 4)).astype(np.int32) % 12
    with space_of(np.eye(12), NUMPY) as space:
        tree = link_peaks(
            space, Neighbors(indices, np.zeros((12, 3), np.float32)), np.ones(12, int)
        )
    assert np.isfinite(tree.rho).all()
    assert_sound(cut(tree, NUMPY), 1)
