"""The clusters that the graph method finds with no help."""

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from bench.datasets import SHAPES, load
from gpudpc import DensityPeaks
from gpudpc.samples import blobs
from tests.graph.shapes import apart


def fit(X, **settings):
    return DensityPeaks(method="graph", **settings).fit(X)


@pytest.mark.parametrize("kind", ["normal", "uniform"])
@pytest.mark.parametrize("shape", [(n, d) for n in (40, 300, 3000) for d in (1, 2, 3, 5, 10, 100)])
def test_no_structure_is_one_cluster(kind, shape):
    X = getattr(np.random.default_rng(0), kind)(size=shape)
    assert fit(X).supported_counts_ == [1]


@pytest.mark.parametrize("shape", [(60_000, 1), (40_000, 2), (20_000, 16)])
def test_a_large_gaussian_is_one_cluster(shape):
    assert fit(np.random.default_rng(0).normal(size=shape).astype(np.float32)).n_clusters_ == 1


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_the_approximate_search_does_not_cut_a_line(seed):
    assert fit(np.random.default_rng(seed).normal(size=(60_000, 1))).n_clusters_ == 1


def test_a_lattice_and_a_stretched_gaussian_are_one_cluster():
    assert fit(np.mgrid[:30, :30].reshape(2, -1).T).n_clusters_ == 1
    assert fit(np.random.default_rng(0).normal(size=(3000, 50)) / np.arange(1, 51)).n_clusters_ == 1


@pytest.mark.parametrize("shape", [(500, 10), (5000, 10), (3000, 50)])
@pytest.mark.parametrize("wide_columns", [1, 2])
def test_small_noise_columns_do_not_shatter_a_gaussian(shape, wide_columns):
    X = np.random.default_rng(0).normal(size=shape)
    X[:, :wide_columns] *= 100
    assert fit(X).n_clusters_ == 1


@pytest.mark.parametrize("length", [300, 1000])
def test_a_gaussian_drawn_out_to_a_strip_is_one_cluster(length):
    assert fit(np.random.default_rng(0).normal(size=(3000, 2)) * [length, 1]).n_clusters_ == 1


@pytest.mark.parametrize("columns", [3, 8, 50])
def test_small_noise_columns_do_not_shatter_moons(columns):
    X, y = make_moons(3000, noise=0.03, random_state=0)
    noise = np.random.default_rng(0).normal(scale=0.01, size=(3000, columns))
    assert adjusted_rand_score(y, fit(np.c_[X, noise]).labels_) == 1


@pytest.mark.parametrize("dimensions", [2, 5, 384])
@pytest.mark.parametrize(
    "sizes",
    [[17] * 3, [1000] * 3, [20] * 400, [2000, 200, 20]],
    ids=["few", "large", "400", "100:1"],
)
def test_separate_blobs(sizes, dimensions):
    X, y = apart(sizes, dimensions)
    model = fit(X.astype(np.float32))
    assert model.n_clusters_ == len(sizes)
    assert adjusted_rand_score(y, model.labels_) > 0.99


@pytest.mark.parametrize("size", [15, 25, 70])
def test_a_grid_of_small_blobs_is_not_taken_for_a_strip(size):
    y = np.arange(64 * size) % 64
    X = np.random.default_rng(0).normal(7 * np.c_[y // 8, y % 8])
    assert adjusted_rand_score(y, fit(X).labels_) > 0.95


def test_close_blobs_smaller_than_the_lists():
    X, y = blobs(6000, 64, clusters=300)
    assert adjusted_rand_score(y, fit(X).labels_) > 0.97


@pytest.mark.parametrize("rows", [400, 2000, 20_000])
def test_moons_and_circles(rows):
    for X, y in (
        make_moons(rows, noise=0.06, random_state=0),
        make_circles(rows, noise=0.04, factor=0.5, random_state=0),
    ):
        assert adjusted_rand_score(y, fit(X).labels_) > 0.99


@pytest.mark.parametrize("rows", [2000, 16_000])
def test_the_count_of_touching_blobs_does_not_grow_with_the_rows(rows):
    y = np.arange(rows) % 6
    X = np.random.default_rng(0).normal(size=(rows, 12)) + 3.7 * np.eye(12)[y]
    assert fit(X.astype(np.float32)).n_clusters_ == 6


def test_both_levels_of_nested_clusters_are_offered():
    rng = np.random.default_rng(0)
    y = np.arange(2400) % 12
    X = rng.normal(size=(2400, 16)) + 4.2 * np.eye(16)[y] + 9 * np.eye(16)[12 + y % 3]
    model = fit(X)
    assert {3, 12} <= set(model.supported_counts_)
    assert adjusted_rand_score(y % 3, model.recut(3).labels_) == 1


def test_whole_components_are_offered_beside_their_peaks():
    y = np.arange(3000) % 6
    centres = np.c_[5 * (y % 3), 100 * (y // 3)]
    model = fit(np.random.default_rng(0).normal(centres))
    assert model.n_clusters_ == 6
    assert adjusted_rand_score(y // 3, model.recut(2).labels_) == 1
    assert 2 in model.supported_counts_


@pytest.mark.parametrize(("least", "count"), [(20, 4), (21, 3), (121, 2), (10_000, 1)])
def test_min_cluster_size(least, count):
    X, _ = apart([400, 300, 100, 20], 2)
    model = fit(X, min_cluster_size=least)
    assert model.n_clusters_ == model.supported_counts_[0] == count


@pytest.mark.parametrize("least", [5, 40, 90, 300])
def test_no_cluster_ends_under_the_least_size(least):
    model = fit(blobs(1500, 16, clusters=30, spread=2)[0], min_cluster_size=least)
    assert 1 < model.n_clusters_ == model.supported_counts_[0]
    assert np.bincount(model.labels_).min() >= least


def test_duplicates_count_towards_a_clusters_size():
    X, y = apart([300, 20], 2)
    assert fit(X, min_cluster_size=50).n_clusters_ == 1
    assert fit(np.repeat(X, 1 + 2 * y, axis=0), min_cluster_size=50).n_clusters_ == 2


@pytest.mark.parametrize("times", [2, 3, 4, 7])
@pytest.mark.parametrize("dimensions", [2, 30])
def test_near_copies_change_nothing(times, dimensions):
    X, y = apart([150] * 3, dimensions)
    X, y = np.repeat(X, times, axis=0), np.repeat(y, times)
    X += np.random.default_rng(0).normal(scale=1e-3, size=X.shape)
    model = fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    rows = np.flatnonzero(model.parent_ >= 0)
    assert len(rows) == len(X) - 1
    lengths = np.linalg.norm(X[rows] - X[model.parent_[rows]], axis=1)
    np.testing.assert_allclose(model.delta_[rows], lengths, rtol=1e-2)
    assert len(np.unique(model.recut(len(X) - 5).labels_)) == len(X) - 5


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("times", [3, 300])
def test_a_few_duplicate_groups_are_a_cluster_each(times, noise):
    y = np.repeat([0, 1, 2], times)
    X = np.random.default_rng(0).normal(5 * y[:, None], noise)
    assert np.array_equal(fit(X).labels_, y)


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(shared, name):
    X, y = load(name, shared)
    assert adjusted_rand_score(y, fit(X).labels_) >= 0.9


@pytest.mark.parametrize(("rows", "seed"), [(20_000, 3), (20_000, 4), (100_000, 3)])
def test_blobs_that_touch_stay_apart_among_many(rows, seed):
    assert fit(blobs(rows, 384, clusters=200, seed=seed)[0]).n_clusters_ == 200
