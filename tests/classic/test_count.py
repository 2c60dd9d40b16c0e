import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks
from gpudpc.samples import blobs


@pytest.mark.parametrize(("clusters", "d"), [(3, 2), (8, 10), (20, 64)])
def test_separate_blobs_are_counted(clusters, d):
    X, y = make_blobs(150 * clusters, d, centers=clusters, center_box=(-40, 40), random_state=3)
    model = DensityPeaks(method="classic").fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.supported_counts_[0] == clusters


def test_a_valley_is_found_where_gamma_shows_no_step():
    X, y = make_moons(1500, noise=0.05, random_state=1)
    assert sorted(y[DensityPeaks(method="classic").fit(X).centers_]) == [0, 1]


@pytest.mark.parametrize("d", [2, 5, 50])
@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_one_cloud_is_one_cluster(draw, d):
    X = getattr(np.random.default_rng(d), draw)((1500, d))
    assert DensityPeaks(method="classic").fit(X).n_clusters_ == 1


@pytest.mark.parametrize("least", [2, 100, 350, 10_000])
def test_min_cluster_size(least):
    centres = [[0, 0], [30, 0], [0, 30], [30, 30]]
    X, _ = make_blobs([400, 400, 300, 60], centers=centres, random_state=0)
    model = DensityPeaks(method="classic", min_cluster_size=least).fit(X)
    assert model.n_clusters_ == {2: 4, 100: 3, 350: 2, 10_000: 1}[least]
    assert np.bincount(model.labels_).min() >= min(least, len(X))


@pytest.mark.parametrize(("d", "steps"), [(1, 10), (2, 1), (2, 2)])
def test_rounded_values_are_not_clusters(d, steps):
    X = np.random.default_rng(0).normal(size=(3000, d)) + 20 * (np.arange(3000) % 3)[:, None]
    assert DensityPeaks(method="classic").fit(np.round(steps * X)).n_clusters_ == 3


def test_groups_of_duplicates_are_clusters():
    X = np.repeat([[0.0], [5], [10]], 300, axis=0)
    assert DensityPeaks(method="classic").fit(X).n_clusters_ == 3


def test_the_knn_kernel_counts_clusters_that_dc_spans():
    X, y = blobs(3000, 32, clusters=100, spread=0.7)
    assert adjusted_rand_score(y, DensityPeaks(kernel="knn").fit_predict(X)) > 0.9
