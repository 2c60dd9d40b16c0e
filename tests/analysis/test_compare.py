import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN, OPTICS, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from gpudpc import DensityPeaks
from gpudpc.analysis import compare, write_comparison
from gpudpc.analysis.methods import METHODS
from gpudpc.errors import InputError

APART, CLASSES = make_blobs(300, 8, centers=4, random_state=0)
MIXED, SOURCES = make_blobs(200, 3, centers=5, cluster_std=2.5, random_state=1)


def labels_by(method, X=MIXED, count=5, **settings):
    return compare(X, count, methods=[method], replicate=False, **settings)[method].labels


def test_every_method_finds_plain_clusters_unaided():
    comparison = compare(APART, truth=CLASSES)
    table = comparison.table()
    assert comparison.n_clusters == 4
    assert table["method"] == list(METHODS)
    assert table["clusters"] == [4] * 10
    assert min(table["ari"]) > 0.9


def test_the_truth_changes_no_label():
    blind, told = compare(MIXED, replicate=False), compare(MIXED, truth=SOURCES, replicate=False)
    for method in METHODS:
        assert_array_equal(blind[method].labels, told[method].labels)


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_density_peaks_are_the_estimator(method):
    expected = DensityPeaks(5, method=method, metric="cosine", scale="minmax").fit_predict(MIXED)
    assert_array_equal(labels_by(method, metric="cosine", scale="minmax"), expected)


@pytest.mark.parametrize(
    ("metric", "method", "points", "their_metric"),
    [
        ("cosine", "average", MIXED, "cosine"),
        ("manhattan", "complete", MIXED, "manhattan"),
        ("cosine", "ward", normalize(MIXED), "euclidean"),
        ("manhattan", "ward", MIXED, "euclidean"),
    ],
)
def test_trees_match_scikit_learn(metric, method, points, their_metric):
    expected = AgglomerativeClustering(5, metric=their_metric, linkage=method).fit_predict(points)
    assert ari(labels_by(method, metric=metric), expected) == 1


@pytest.mark.parametrize("unit", [1, 1e-20])
def test_a_given_radius_matches_scikit_learn(unit):
    settings = {"X": MIXED * unit, "radius": 2.5 * unit, "min_samples": 6}
    assert_array_equal(
        labels_by("dbscan", **settings), DBSCAN(2.5, min_samples=6).fit_predict(MIXED)
    )
    expected = OPTICS(min_samples=6, max_eps=2.5, min_cluster_size=20).fit_predict(MIXED)
    assert_array_equal(labels_by("optics", **settings), expected)


def test_the_radius_is_found_for_moons():
    X, y = make_moons(400, noise=0.06, random_state=0)
    assert ari(labels_by("dbscan", X, 2), y) > 0.95


@pytest.mark.parametrize(("start", "rows"), [("first", range(5)), ([9, 7, 50, 3, 111],) * 2])
def test_kmeans_starts_where_it_is_told(start, rows):
    expected = KMeans(5, init=MIXED[list(rows)]).fit_predict(MIXED)
    assert_array_equal(labels_by("kmeans", kmeans_start=start), expected)


@pytest.mark.parametrize("limit", [{"sample": 100}, {"memory": 320_000}])
def test_a_sample_is_stated_and_carried_to_the_nearest_rows(limit):
    comparison = compare(MIXED, 5, methods=["kmeans", "within"], replicate=False, **limit)
    tree = comparison["within"]
    assert comparison.table()["fitted_rows"] == [200, 100]
    assert tree.note == "on a sample of 100 rows"
    own = labels_by("within", MIXED[tree.rows])
    assert_array_equal(tree.labels, own[cdist(MIXED, MIXED[tree.rows]).argmin(axis=1)])


def test_large_inputs_say_what_was_sampled(monkeypatch):
    for name, limit in {
        "comparison.SCORED_ROWS": 150,
        "replication._HALF_ROWS": 60,
        "methods._MAX_CLASSIC_WORK": 0,
        "data._STRIP_ROWS": 32,
    }.items():
        monkeypatch.setattr(f"gpudpc.analysis.{name}", limit)
    settings = {"methods": ["classic", "average"], "sample": 120}
    comparison = compare(APART, 4, CLASSES, **settings)
    assert comparison.table()["fitted_rows"] == [120, 120]
    assert comparison.table()["ari"] == [1, 1]
    assert "among 150 random rows" in str(comparison)
    assert "two samples of 60 rows" in str(comparison)
    assert compare(APART, 4, exact=True, **settings).table()["scored_rows"] == [300, 300]


@pytest.mark.slow
def test_distances_give_the_same_partitions_but_no_kmeans():
    given = compare(pdist(MIXED), 5, metric="precomputed", sample=150)
    expected = compare(MIXED, 5, sample=150)
    assert given["kmeans"].labels is None
    assert given["kmeans"].note == "skipped: it needs coordinates, not distances"
    for method in set(METHODS) - {"kmeans", "graph"}:
        assert_array_equal(given[method].labels, expected[method].labels)
        assert given[method].scores["agreement"] == expected[method].scores["agreement"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_score_as_dense_ones(metric):
    rows = np.maximum(MIXED, 0)[:, [0, 1, 2, 0]] + np.eye(4)[3]
    settings = {"metric": metric, "sample": 150, "kmeans_start": [9, 7, 50, 3, 111]}
    settings["methods"] = ["classic", "graph", "kmeans", "ward"]
    sparse, dense = (compare(form, 5, **settings) for form in (csr_array(rows), rows))
    for method in settings["methods"]:
        assert_array_equal(sparse[method].labels, dense[method].labels)
        assert sparse[method].scores.overall == pytest.approx(dense[method].scores.overall)


def test_packed_bits_score_by_their_counts():
    bits = (APART @ np.random.default_rng(0).normal(size=(8, 64))) > 0
    methods = ["classic", "graph", "kmeans", "ward"]
    comparison = compare(np.packbits(bits, 1), 4, CLASSES, methods=methods, metric="hamming")
    assert comparison.table()["ari"] == [1] * 4
    expected = silhouette_score(bits, CLASSES, metric="hamming")
    assert comparison["graph"].scores["silhouette"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "count", "skipped"),
    [
        ([0, 1], 2, {"dbscan": "a core needs 5 rows", "optics": "a core needs 5 rows"}),
        ([0] * 6 + [5] * 6, 2, {}),
        ([3] * 12, 1, {}),
        ([3] * 12, 2, {"classic": "only 1 distinct", "graph": "only 1 distinct"}),
    ],
)
@pytest.mark.slow
def test_tiny_and_tied_inputs(tmp_path, values, count, skipped):
    comparison = compare(np.array(values)[:, None], count)
    for method, result in comparison.results.items():
        if method in skipped:
            assert result.labels is None
            assert skipped[method] in result.note
        else:
            assert ari(result.labels, values) == 1
    assert comparison["ward"].labels is not None
    few = compare(np.array(values)[:, None], count, methods=["dbscan", "within"])
    write_comparison(few, tmp_path)
    assert (tmp_path / "tree-within.png").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_clusters": 201}, "200 rows cannot form 201"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"methods": ["median"]}, "not 'median'"),
        ({"radius": -1}, "radius"),
        ({"min_samples": 1}, "min_samples"),
        ({"kmeans_start": "last"}, "not 'last'"),
        ({"kmeans_start": [0, 200]}, "0 to 199"),
        ({"kmeans_start": [0, 1], "n_clusters": 3}, "2 starting rows"),
        ({"truth": [0, 1]}, "2 true classes for 200 rows"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        compare(MIXED, **settings)
