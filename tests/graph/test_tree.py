"""The tree, its levels, and the cuts of it."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, is_valid_linkage, linkage
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score as ari

from gpudpc import DensityPeaks
from gpudpc.peaks.graph.tree import Tree
from gpudpc.samples import blobs

DATA = {
    "overlapping": blobs(500, 16, clusters=8, spread=2.2)[0],
    "moons": make_moons(500, noise=0.07, random_state=0)[0],
    "islands": blobs(500, 3, clusters=12, spread=0.1)[0],
}


@pytest.fixture(scope="module")
def digits():
    return DensityPeaks().fit(load_digits().data)


def assert_sound(model, count):
    assert np.array_equal(model.labels_[model.centers_], np.arange(count))
    assert np.all(np.diff(model.centers_) > 0)
    assert model.labels_.max() == count - 1
    assert np.all((model.strength_ >= 0) & (model.strength_ <= 1))
    assert np.isfinite(model.outlier_score_).all()


@given(st.integers(2, 70), st.integers(1, 9), st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_any_count_of_any_rows(rows, dimensions, neighbors, tied, seed):
    X = np.random.default_rng(seed).normal(size=(rows, dimensions))
    X = np.round(2 * X) + 0.0 if tied else X
    model, distinct = DensityPeaks(n_neighbors=neighbors).fit(X), len(np.unique(X, axis=0))
    assert np.count_nonzero(model.parent_ < 0) == 1
    assert np.all(np.isfinite(model.rho_) & np.isfinite(model.delta_))
    assert np.all((model.rho_[model.parent_] >= model.rho_) | (model.parent_ < 0))
    assert_sound(model, model.supported_counts_[0])
    for count in {1, min(len(model.peaks_) + 1, distinct), (distinct + 1) // 2, distinct}:
        assert_sound(model.recut(count), count)


def test_the_decision_graph_against_its_definition(engine):
    X = DATA["overlapping"].astype(float)
    model, distances = DensityPeaks(backend=engine(64)).fit(X), cdist(X, X)
    nearest = np.sort(distances)[:, 1:31]
    np.testing.assert_allclose(model.rho_, 1 / nearest[:, :10].mean(axis=1), rtol=1e-3)
    denser = np.where(model.rho_ > model.rho_[:, None], distances, np.inf)
    listed = denser.min(axis=1) <= nearest[:, -1]
    assert np.array_equal(model.parent_[listed], denser.argmin(axis=1)[listed])
    np.testing.assert_allclose(model.delta_[listed], denser.min(axis=1)[listed], rtol=1e-3)


def test_offered_levels_are_scipys_cuts_of_the_linkage(digits):
    assert is_valid_linkage(digits.linkage_)
    assert np.all(np.diff(digits.linkage_[:, 2]) > 0)
    assert 3 <= len(set(digits.supported_counts_)) == len(digits.supported_counts_) <= 5
    for count in digits.supported_counts_:
        groups = fcluster(digits.linkage_, count, "maxclust")
        assert ari(groups, digits.recut(count).labels_[digits.peaks_]) == 1


@pytest.mark.parametrize("least", [None, 100])
def test_the_hierarchy_is_nested(digits, least):
    model = digits.recut(min_cluster_size=least)
    table, above = model.hierarchy(), np.full(len(model.labels_), -1)
    for level, count in enumerate(sorted(model.supported_counts_)):
        labels, rows = model.recut(count).labels_, table["level"] == level
        assert np.array_equal(table["cluster"][rows], np.arange(count))
        assert np.array_equal(table["size"][rows], np.bincount(labels))
        assert np.array_equal(table["parent"][rows][labels], above)
        above = labels


@pytest.mark.parametrize("count", [3, 10, 50])
def test_a_recut_is_a_fresh_fit(digits, count):
    fresh, recut = (
        DensityPeaks(count).fit(load_digits().data),
        pickle.loads(pickle.dumps(digits)).recut(count),
    )
    for name in ("labels_", "halo_", "strength_", "outlier_score_"):
        assert np.array_equal(getattr(fresh, name), getattr(recut, name))


@pytest.mark.parametrize("name", DATA)
def test_backends_and_block_sizes_agree(engine, name):
    found = DensityPeaks(backend=engine(64)).fit(DATA[name])
    expected = DensityPeaks(backend="numpy:generic").fit(DATA[name])
    assert np.array_equal(found.labels_, expected.labels_)
    assert np.array_equal(found.halo_, expected.halo_)
    assert ari(found.recut(5).labels_, expected.recut(5).labels_) > 0.99


@pytest.mark.parametrize("name", DATA)
def test_row_order_and_units_change_nothing(name):
    order = np.random.default_rng(0).permutation(500)
    for count in (None, 5):
        labels = DensityPeaks(count).fit_predict(DATA[name])[order]
        assert ari(labels, DensityPeaks(count).fit_predict(DATA[name][order] * 2.0**-40)) > 0.99


def test_islands_join_their_nearest():
    y = np.repeat(np.arange(4), 50)
    X = np.random.default_rng(0).normal(size=(200, 2)) + np.array([0, 900, 100, 1000])[y, None]
    assert ari(y % 2, DensityPeaks(2).fit_predict(X)) == 1


def test_chosen_centres():
    X, y = make_moons(500, noise=0.05, random_state=0)
    model = DensityPeaks().fit(X)
    densest = int(model.parent_.argmin())
    tip = (X[:, 0].argmax(), X[:, 0].argmin())[y[densest]]
    assert ari(y, model.recut(centers=[densest, tip]).labels_) == 1
    # Rows of one leaf each get a cluster too.
    centers = np.sort([densest, np.flatnonzero(model.parent_ == densest)[0], tip])
    assert_sound(model.recut(centers=centers), 3)
    assert np.array_equal(model.recut(centers=centers).centers_, centers)


def test_cosine_is_euclidean_on_the_sphere():
    X = blobs(900, 32, clusters=9, spread=2.2)[0].astype(float)
    by_angle = DensityPeaks(metric="cosine").fit(X)
    by_chord = DensityPeaks().fit(X / np.linalg.norm(X, axis=1, keepdims=True))
    assert by_angle.n_clusters_ == by_chord.n_clusters_ == 9
    assert ari(by_angle.labels_, by_chord.labels_) > 0.97


def test_manhattan_equals_its_precomputed_matrix():
    X, y = blobs(400, 16, clusters=5)
    direct = DensityPeaks(metric="manhattan").fit_predict(X)
    matrix = cdist(X, X, "cityblock")
    assert np.array_equal(DensityPeaks(metric="precomputed").fit_predict(matrix), direct)
    assert ari(y, direct) == 1


def test_a_scipy_linkage_is_cut_as_scipy_cuts_it():
    merges = linkage(DATA["overlapping"][:60], "average")
    tree = Tree.from_linkage(merges, np.ones(60))
    for count in (1, 2, 7, 60):
        assert ari(tree.cut(count, exactly=True), fcluster(merges, count, "maxclust")) == 1
    assert np.unique(tree.cut(7, min_size=4, exactly=True), return_counts=True)[1].min() >= 4
