"""Inputs whose clusters a person sees at a glance, and which trip up graph methods."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from bench.datasets import load
from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.samples import blobs
from tests.graph.shapes import apart


def labels_of(X, count=None, **settings):
    return DensityPeaks(count, **settings).fit_predict(X)


def noisy(X, scale, seed=0):
    return X + np.random.default_rng(seed).normal(scale=scale, size=X.shape)


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("size", [2, 3, 4, 5, 6, 7, 11, 31])
def test_three_far_runs_of_numbers(engine, size, count):
    y = np.repeat(np.arange(3), size)
    X = (100.0 * y + np.tile(np.arange(size), 3))[:, None]
    assert np.array_equal(labels_of(X, count, backend=engine(None)), y)


@given(
    st.lists(st.integers(2, 50), min_size=2, max_size=6),
    st.sampled_from([1, 2, 3, 8, 50, 1000]),
    st.integers(0, 999),
)
def test_far_groups_of_any_sizes(sizes, dimensions, seed):
    X, y = apart(sizes, dimensions, seed, step=200)
    assert ari(y, labels_of(X)) == 1
    assert ari(y, labels_of(X, len(sizes))) == 1


@given(
    st.integers(2, 50),
    st.sampled_from([1, 2, 3, 10, 40, 500]),
    st.sampled_from([0, 1e-7]),
    st.sampled_from([1, 2, 10, 100]),
    st.integers(0, 999),
)
def test_duplicates_of_far_groups_change_nothing(size, copies, noise, dimensions, seed):
    size = min(size, 1200 // copies)
    X, y = (np.repeat(part, copies, axis=0) for part in apart([size] * 3, dimensions, seed, 200))
    assert ari(y, labels_of(noisy(X, noise))) == 1


@pytest.mark.parametrize("count", [None, 600])
@pytest.mark.parametrize("dimensions", [2, 16])
@pytest.mark.parametrize("layout", ["grid", "random"])
def test_six_hundred_far_groups_of_five(count, dimensions, layout):
    X, y = apart([5] * 600, dimensions, step=40)
    if layout == "random":
        X = noisy(np.random.default_rng(1).uniform(size=(600, dimensions))[y], 1e-4)
    assert ari(y, labels_of(X, count)) > 0.99


def test_fifty_pairs():
    X, y = apart([2] * 50, 8, step=60)
    assert ari(y, labels_of(X, min_cluster_size=2)) == 1


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("dimensions", [1, 2, 64])
def test_a_small_group_beside_large_ones(count, dimensions):
    X, y = apart([50, 50, 5], dimensions, step=30)
    assert ari(y, labels_of(X, count)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_two_dozen_embeddings_on_four_topics(seed):
    """As with sentences, cosines are about 0.35 within a topic and 0 between."""
    rng, y = np.random.default_rng(seed), np.arange(24) % 4
    spread = rng.uniform(1, 1.7, (24, 1)) * rng.normal(size=(24, 384))
    assert ari(y, labels_of(normalize(rng.normal(size=(4, 384))[y] + spread))) == 1


@pytest.mark.parametrize("dimensions", [2, 32])
@pytest.mark.parametrize("noise", [0, 1e-6])
@pytest.mark.parametrize("times", [8, "zipf"])
def test_duplicated_blobs(dimensions, noise, times):
    X, y = apart([120] * 5, dimensions)
    times = np.random.default_rng(0).zipf(1.8, 600).clip(max=300) if times == "zipf" else times
    X, y = np.repeat(X, times, axis=0), np.repeat(y, times)
    assert ari(y, labels_of(noisy(X, noise))) == 1


def test_rounding_noise_on_duplicates_changes_nothing():
    rng = np.random.default_rng(0)
    X = normalize(load_digits().data).astype(np.float32)
    exact = np.repeat(X, np.where(rng.random(len(X)) < 0.05, 10, 1), axis=0)
    near = exact * (1 + rng.integers(-1, 2, exact.shape) * np.float32(1.2e-7)).astype(np.float32)
    expected, found = DensityPeaks().fit(exact), DensityPeaks().fit(near)
    assert ari(expected.labels_, found.labels_) > 0.9
    assert 8 <= found.n_clusters_ <= 16
    assert found.halo_.mean() < 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_that_differ_in_the_last_bit(dtype):
    rng = np.random.default_rng(0)
    row = rng.normal(size=6).astype(dtype)
    X = np.where(rng.random((40, 6)) < 0.5, row, np.nextafter(row, dtype(9)))
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == 1
    assert model.recut(3).n_clusters_ == 3


def test_twenty_equal_duplicate_groups():
    y = np.arange(800) % 20
    assert ari(y, labels_of(np.random.default_rng(0).uniform(size=(20, 2))[y])) == 1


def test_one_hot_values():
    y = np.random.default_rng(0).integers(11, size=3000)
    assert ari(y, labels_of(np.eye(11)[y])) == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dimensions", [2, 20])
def test_five_duplicate_groups_and_a_stray_row(dimensions, seed):
    y = np.r_[np.arange(200) % 5, 5]
    labels = labels_of(np.random.default_rng(seed).normal(size=(6, dimensions))[y])
    assert ari(y[:-1], labels[:-1]) == 1
    assert labels.max() == 4


@pytest.mark.parametrize("rows", [1000, 20_000])
def test_rounded_values(rows):
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    assert ari(y, labels_of(np.round(rng.normal(size=(rows, 2)) + [6, 0] * y[:, None]))) > 0.9
    assert ari(y, labels_of(np.round(rng.normal(30 + 35 * y, 6))[:, None])) > 0.9
    assert not labels_of(np.round(rng.normal(40, 8, (rows, 1)))).any()
    assert not labels_of(np.round(rng.normal(0, 2, (rows, 2)))).any()


def test_many_copies_of_an_outlying_row():
    X = normalize(blobs(4000, 64, clusters=10, spread=2)[0])
    outlying = normalize(np.random.default_rng(0).normal(size=(1, 64)))
    model = DensityPeaks().fit(np.r_[X, np.repeat(outlying, 300, axis=0)])
    assert np.array_equal(model.labels_ == model.labels_[-1], np.arange(4300) >= 4000)
    assert not model.halo_[4000:].any()


def test_more_clusters_than_there_are_have_a_useful_size():
    rng = np.random.default_rng(0)
    five = 6 * rng.normal(size=(5, 64))[np.arange(2000) % 5] + rng.normal(size=(2000, 64))
    assert np.bincount(labels_of(five, 8)).min() >= 50
    assert np.bincount(labels_of(rng.normal(size=(2000, 64)), 4)).min() >= 200


def test_overlapping_gaussians_given_the_count():
    y = np.arange(4000) % 4
    X = np.random.default_rng(0).normal(size=(4000, 64)) + 2.3 * np.eye(64)[y]
    assert ari(y, labels_of(X, 4)) > ari(y, KMeans(4, random_state=0).fit_predict(X)) - 0.04


def test_regimes_of_an_autocorrelated_series():
    rng, y = np.random.default_rng(0), np.arange(4000) // 1000
    X = lfilter([0.6], [1, -0.8], rng.normal(size=(4000, 32)), axis=0)
    assert ari(y, labels_of(X + 4 * rng.normal(size=(4, 32))[y])) == 1


def assert_distances_serve_as_rows(X, y, power):
    by_distances = labels_of(squareform(pdist(X) ** power), metric="precomputed")
    assert ari(y, by_distances) > ari(y, labels_of(X)) - 0.07


@pytest.mark.parametrize("power", [1, 2])
def test_distance_matrices(power):
    assert_distances_serve_as_rows(*load_digits(return_X_y=True), power)
    assert_distances_serve_as_rows(*make_moons(500, noise=0.05, random_state=0), power)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("name", ["flame", "jain", "tweet"])
def test_distance_matrices_of_public_data(shared, name, power):
    assert_distances_serve_as_rows(*load(name, shared), power)


def test_a_count_and_a_least_size_together():
    X = load_digits().data
    assert np.bincount(labels_of(X, 40, min_cluster_size=20)).min() >= 20
    with pytest.raises(InputError, match="100 clusters of at least 20 rows"):
        labels_of(X, 100, min_cluster_size=20)


@pytest.mark.parametrize("with_distances", [False, True])
@pytest.mark.parametrize("copies", [1, 4])
def test_a_corrected_graph_decides(with_distances, copies):
    corrected, y = (np.repeat(part, copies, axis=0) for part in blobs(600, 16, clusters=3))
    corrected = noisy(corrected, 1)
    batch = np.arange(len(y)) // copies % 2
    X = noisy(np.repeat(corrected[::copies], copies, axis=0) + 50 * batch[:, None], 1e-6)
    graph = NearestNeighbors(n_neighbors=20).fit(corrected).kneighbors()
    found = DensityPeaks().fit_predict(X, neighbors=graph if with_distances else graph[1])
    assert ari(y, found) == 1
    assert ari(y, labels_of(X)) < 0.7
