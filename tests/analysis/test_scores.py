import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs
from sklearn.preprocessing import normalize, scale

from gpudpc.analysis import score
from gpudpc.analysis.labels import paired
from gpudpc.analysis.replication import agreement
from gpudpc.errors import InputError

X, Y = make_blobs(240, 4, centers=4, cluster_std=3, random_state=0)


def plain(*data, **settings):
    return score(*data, replicate=False, **settings)


def test_a_worked_case():
    scores = plain([[0], [1], [3], [10], [14], [50], [99]], [5, 5, 5, 8, 8, 9, -1])
    assert (scores["clusters"], scores["noise"]) == (3, 1 / 7)
    assert scores.clusters["cluster"].tolist() == [5, 8, 9]
    assert_allclose(scores.clusters["within_error"], [(1 + 3 + 2) / 3, 4, 0])
    assert_allclose(scores.clusters["sum_of_squares"], [10 - 16 / 3, 8, 0])
    assert scores["within_error"] == pytest.approx(6)
    assert_allclose(scores.silhouettes[[0, 5, 6]], [(12 - 2) / 12, 0, np.nan])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_scores_match_scikit_learn_without_the_noise(metric):
    labels = np.where(np.arange(len(Y)) % 7 == 0, -1, Y)
    scores, kept = plain(X, labels, Y, metric=metric), labels >= 0
    silhouettes = metrics.silhouette_samples(X[kept], Y[kept], metric=metric)
    points = normalize(X[kept]) if metric == "cosine" else X[kept]
    assert_allclose(scores.silhouettes[kept], silhouettes)
    assert scores["silhouette"] == pytest.approx(silhouettes.mean())
    assert scores["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(points, Y[kept]))
    assert scores["ari"] == pytest.approx(metrics.adjusted_rand_score(Y, labels))


def test_the_sum_of_squares_is_the_inertia_of_kmeans():
    model = KMeans(5, random_state=0, tol=0).fit(X)
    assert plain(X, model.labels_)["sum_of_squares"] == pytest.approx(model.inertia_)


@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e4)])
def test_units_and_offsets_do_not_matter(unit, offset):
    moved, expected = plain((X * unit + offset).astype(np.float32), Y), plain(X, Y)
    for name, power in [("silhouette", 0), ("davies_bouldin", 0), ("within_error", 1)]:
        assert moved[name] / unit**power == pytest.approx(expected[name], rel=1e-3)
    assert moved["sum_of_squares"] / unit**2 == pytest.approx(expected["sum_of_squares"], rel=1e-3)


@pytest.mark.parametrize("form", [np.asarray, squareform])
def test_precomputed_distances(form):
    scores, expected = plain(form(pdist(X)), Y, metric="precomputed"), plain(X, Y)
    assert scores["silhouette"] == pytest.approx(expected["silhouette"])
    assert scores["within_error"] == pytest.approx(expected["within_error"])
    assert np.isnan([scores["davies_bouldin"], scores["sum_of_squares"]]).all()


def test_frames_and_scaling():
    wine = load_wine(as_frame=True)
    scores = plain(wine.data, wine.target.map(dict(enumerate("abc"))), scale="standard")
    expected = metrics.silhouette_score(scale(wine.data), wine.target)
    assert scores["silhouette"] == pytest.approx(expected)
    assert pd.DataFrame(scores.clusters)["size"].tolist() == [59, 71, 48]


def test_tensors():
    torch = pytest.importorskip("torch")
    scores = score(torch.asarray(X), torch.asarray(Y), backend="torch", replicate="ward")
    assert scores.overall == pytest.approx(score(X, Y, replicate="ward").overall)


def test_a_sample_limits_only_the_pair_scores():
    scores = plain(X, Y, sample=100)
    rows = ~np.isnan(scores.silhouettes)
    assert scores["scored_rows"] == rows.sum() == 100
    assert scores["silhouette"] == pytest.approx(metrics.silhouette_score(X[rows], Y[rows]))
    assert scores["sum_of_squares"] == plain(X, Y)["sum_of_squares"]


def test_degenerate_labels():
    one, alone, noise = (score(X, labels) for labels in (Y * 0, np.arange(len(Y)), Y * 0 - 1))
    assert np.isnan([one["silhouette"], one["davies_bouldin"], one["kappa"]]).all()
    assert one["within_error"] == pytest.approx(pdist(X).mean())
    assert alone["silhouette"] == alone["within_error"] == alone["sum_of_squares"] == 0
    assert alone.note.startswith("no replication")
    assert np.isnan([noise["silhouette"], noise["within_error"], noise["sum_of_squares"]]).all()
    assert plain(np.ones((6, 2)), [0, 0, 0, 1, 1, 1])["silhouette"] == 0


def test_agreement_on_a_worked_case():
    # Paired as 0-1 and 1-0, the margins are (4, 4, 2) and (4, 5, 1), so chance is 38 in 100.
    carried = np.array([0, 0, 0, 0, 1, 1, 1, 1, -1, -1])
    own = np.array([1, 1, 1, 0, 0, 0, 0, 0, 1, -1])
    assert agreement(carried, own) == pytest.approx((0.8, (0.8 - 0.38) / (1 - 0.38)))


def test_pairing_is_the_best_overall_and_one_to_one():
    # The largest cell, cluster 0 with group 0, is not part of the best pairing.
    labels = np.repeat([0, 0, 1, 2], [5, 4, 4, 1])
    reference = np.repeat([0, 1, 0, 1], [5, 4, 4, 1])
    assert_array_equal(paired(labels, reference), np.repeat([1, 0, 4], [9, 4, 1]))


@pytest.mark.parametrize("method", ["graph", "kmeans", "ward"])
def test_real_clusters_replicate_and_made_up_ones_do_not(method):
    blobs, labels = make_blobs(400, 10, centers=4, random_state=0)
    real = score(blobs, labels, replicate=method)
    made_up = score(np.random.default_rng(0).normal(size=(400, 10)), labels, replicate=method)
    assert real["agreement"] == real["kappa"] == 1
    assert made_up["kappa"] < 0.4


@pytest.mark.parametrize(
    ("data", "settings", "cause"),
    [
        ((X, Y[1:]), {}, "239 labels for 240 rows"),
        ((np.where(Y[:, None] == Y[0], np.nan, X), Y), {}, "row 0 contains NaN"),
        ((X, Y), {"metric": "hamming"}, "hamming"),
        ((X, Y), {"sample": 0}, "sample"),
        ((X, Y), {"replicate": "hdbscan"}, "hdbscan"),
        ((X, Y), {"metric": "precomputed"}, "not square"),
        ((pdist(X), Y), {"metric": "precomputed", "scale": "standard"}, "scale"),
    ],
)
def test_bad_input_is_named(data, settings, cause):
    with pytest.raises(InputError, match=cause):
        score(*data, **settings)
