"""Sparse rows and sparse distance graphs give what their dense forms give."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from gpudpc import DensityPeaks, load
from gpudpc.backends.choose import choose
from gpudpc.data.rows import ArrayRows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.features import fit_preparation
from gpudpc.pairs.metrics.choose import geometry_of

METRICS = {"euclidean": "euclidean", "cosine": "cosine", "manhattan": "cityblock"}


def topics(count=150, width=200, seed=0):
    """Three groups of rows, each of which mostly uses its own third of the columns."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    chance = np.where(np.arange(width) % 3 == labels[:, None], 0.4, 0.03)
    return sp.csr_array(
        (rng.random(chance.shape) < chance) * rng.uniform(1, 2, chance.shape)
    ), labels


X, LABELS = topics()


@pytest.mark.parametrize(
    ("metric", "kernel"),
    [("euclidean", "cutoff"), ("cosine", "gaussian"), ("manhattan", "gaussian")],
)
def test_the_classic_method(engine, metric, kernel):
    rows = X[np.r_[:60, 0, 0, 7]]
    settings = {"metric": metric, "kernel": kernel, "percent": 10}
    model = DensityPeaks(3, backend=engine(32), **settings).fit(rows)
    dense = DensityPeaks(3, **settings).fit(rows.toarray())
    assert model.dc_ == pytest.approx(dense.dc_, rel=1e-9)
    if kernel == "cutoff":  # one pair lies at dc exactly, where rounding decides
        model, dense = (
            m.set_params(percent=None, dc=dense.dc_ * 1.0001).fit(data)
            for m, data in ((model, rows), (dense, rows.toarray()))
        )
    assert_allclose(model.rho_, dense.rho_, rtol=1e-9, atol=1e-9)
    assert_allclose(model.delta_, dense.delta_, rtol=1e-9)
    assert_array_equal(model.labels_, dense.labels_)
    assert_array_equal(model.halo_, dense.halo_)


def test_the_graph_method(engine):
    rows, metric = X.astype(np.float32), "cosine"
    model = DensityPeaks(metric=metric, backend=engine(64)).fit(rows)
    assert_array_equal(model.labels_, DensityPeaks(metric=metric).fit_predict(rows.toarray()))


@given(
    seed=st.integers(0, 99),
    metric=st.sampled_from(list(METRICS)),
    size=st.sampled_from([1e-30, 1, 1e30]),
    offset=st.sampled_from([0, 1e4]),
)
def test_tiles_keep_within_their_error_bound(seed, metric, size, offset):
    dense = (topics(20, 300, seed)[0].toarray() + offset * (np.arange(300) < 50)) * size
    geometry = geometry_of(SparseRows.of(sp.csr_array(dense)), metric, dense.max())
    backend, rows = choose("numpy", 0, 0), slice(0, 20)
    operand = geometry.reference_operand(backend, rows)
    tiles = [operand.tile(rows, precision).rows for precision in geometry.precisions]
    assert_allclose(
        geometry.distance(tiles[-1]),
        cdist(dense, dense, METRICS[metric]),
        1e-9,
        1e-15 * (metric == "cosine"),
    )
    for precision, tile in zip(geometry.precisions, tiles, strict=True):
        assert (abs(tile - tiles[-1]) <= operand.error(precision).at(tiles[-1])).all()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint8", "bool"])
def test_rows_hash_as_their_dense_form(dtype):
    rows, backend = sp.vstack([X * 9, X[:1] * 0]).astype(dtype), choose("numpy", 0, 0)
    sparse, dense = (
        geometry_of(form, "euclidean").inspect(backend, slice(100, 151))
        for form in (SparseRows.of(rows), ArrayRows(rows.toarray()))
    )
    assert sparse.largest == dense.largest
    assert_array_equal(sparse.hashes, dense.hashes)


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_matrix])
def test_any_form_with_repeated_entries_and_stored_zeros(form):
    halves = sp.coo_array(X / 2)
    places = tuple(np.r_[side, side, 0] for side in halves.coords)
    given = form(sp.coo_array((np.r_[halves.data, halves.data, 0], places), X.shape))
    stored = given.nnz
    assert_array_equal(DensityPeaks(3).fit_predict(given), DensityPeaks(3).fit_predict(X))
    assert given.nnz == stored


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "cosine", "method": "classic"},
        {"pca": 4},
        {"pca": 0.3, "scale": "standard"},
        {"scale": "standard"},
        {"scale": "unit"},
    ],
    ids=str,
)
def test_predict_save_and_load(tmp_path, settings):
    new = topics(30, seed=1)[0]
    model, dense = (DensityPeaks(3, **settings).fit(rows) for rows in (X, X.toarray()))
    assert_array_equal(model.labels_, dense.labels_)
    assert_array_equal(model.cluster_centers_.toarray(), dense.cluster_centers_)
    model.save(tmp_path / "whole.npz")
    model.save(tmp_path / "bare.npz", rows=False)
    assert (tmp_path / "whole.npz").stat().st_size - (
        tmp_path / "bare.npz"
    ).stat().st_size < 20 * X.nnz
    for saved in (model, dense, load(tmp_path / "whole.npz"), load(tmp_path / "bare.npz", rows=X)):
        assert_array_equal(saved.predict(X), model.labels_)
        for queries in (new, new.toarray()):
            assert_array_equal(saved.predict(queries), dense.predict(new.toarray()))


@pytest.mark.parametrize(
    ("scale", "pca"),
    [
        (None, 3),
        ("standard", 3),
        ("minmax", 0.2),
        ("unit", 0.2),
        ("standard", 100),
        pytest.param(None, 0.9, marks=pytest.mark.slow),
    ],
)
def test_principal_components(scale, pca):
    rows = sp.hstack([topics(300)[0], np.full((300, 1), 5.0), np.zeros((300, 1))]).tocsr()
    sparse, dense = (fit_preparation(form, scale, pca) for form in (rows, rows.toarray()))
    kept = len(dense.components)
    assert_allclose(sparse.transform(rows), dense.transform(rows.toarray()), atol=1e-7)
    assert_allclose(sparse.transform(rows.toarray()), dense.transform(rows), atol=1e-7)
    assert_allclose(sparse.explained[:kept], dense.explained[:kept], atol=1e-10)
    assert_allclose(sparse.loadings, dense.loadings, atol=1e-7)


@pytest.mark.parametrize("settings", [{}, {"method": "classic"}, {"pca": 2}], ids=str)
@pytest.mark.slow
def test_a_matrix_too_wide_to_be_dense(monkeypatch, tmp_path, settings):
    wide = sp.csr_array((X.data, X.indices * 1000, X.indptr), (150, 200_000))
    toarray = sp.csr_array.toarray
    made_dense = []
    monkeypatch.setattr(sp.csr_array, "toarray", lambda m: made_dense.append(m.shape) or toarray(m))
    model = DensityPeaks(3, **settings).fit(wide)
    model.save(tmp_path / "model.npz")
    assert_array_equal(load(tmp_path / "model.npz").predict(wide), model.labels_)
    assert all(np.prod(shape) <= 200_000 for shape in made_dense)


@pytest.mark.parametrize(
    ("value", "settings", "cause"),
    [
        (np.nan, {}, "row 4 contains NaN, in column 1"),
        (np.inf, {"pca": 2}, "row 4 contains NaN or infinity"),
        (0, {"metric": "cosine"}, "row 4 is all zeros"),
        (0, {"scale": "unit"}, "row 4 is all zeros"),
        (1, {"metric": "cosine", "scale": "standard"}, "would make sparse rows dense"),
        (1, {"metric": "hamming"}, "metric='manhattan'"),
    ],
)
def test_bad_rows(value, settings, cause):
    rows = X.toarray()
    rows[4] = 0
    rows[4, 1] = value
    with pytest.raises(InputError, match=cause):
        DensityPeaks(**settings).fit(sp.csr_array(rows))


@pytest.mark.slow
def test_tfidf_gives_the_same_clusters_sparse_as_dense(shared):

    texts = (shared / "texts" / "agnews.txt").read_text("utf-8").splitlines()
    rows = TfidfVectorizer(min_df=5, stop_words="english", dtype=np.float32).fit_transform(texts)
    labels = [DensityPeaks(metric="cosine").fit_predict(form) for form in (rows, rows.toarray())]
    assert adjusted_rand_score(*labels) == 1


@pytest.mark.parametrize("share", [0.01, 0.2])
@pytest.mark.parametrize("dtype", ["float16", "int64"])
def test_a_wide_dense_array_with_few_or_many_values(tmp_path, share, dtype):
    rng = np.random.default_rng(0)
    rows = ((rng.random((40, 1500)) < share) * rng.uniform(1, 99, (40, 1500))).astype(dtype)
    model = DensityPeaks(3, method="classic").fit(rows)
    expected = DensityPeaks(3, method="classic", metric="precomputed").fit(cdist(rows, rows))
    assert_allclose(model.rho_, expected.rho_, rtol=1e-4)
    assert_array_equal(model.cluster_centers_, rows[model.centers_], strict=True)
    model.save(tmp_path / "bare.npz", rows=False)
    assert_array_equal(load(tmp_path / "bare.npz", rows=rows).predict(rows), model.labels_)


POINTS = np.random.default_rng(0).normal(size=(150, 5)) + 12 * np.eye(5)[LABELS]
GRAPH = kneighbors_graph(POINTS, 20, mode="distance")


@pytest.mark.parametrize(
    "graph",
    [
        GRAPH,
        GRAPH.maximum(GRAPH.T),
        kneighbors_graph(POINTS, 20, mode="distance", include_self=True),
    ],
    ids=["one way", "both ways", "with each row itself"],
)
def test_a_sparse_distance_matrix_is_a_neighbour_graph(tmp_path, graph):
    model = DensityPeaks(metric="precomputed").fit(graph)
    assert (model.method_, adjusted_rand_score(LABELS, model.labels_)) == ("graph", 1)
    model.save(tmp_path / "model.npz")
    saved = load(tmp_path / "model.npz")
    assert_array_equal(saved.predict(graph), model.labels_)
    new = NearestNeighbors().fit(POINTS).kneighbors_graph(POINTS[:9] + 0.1, 5, "distance")
    assert_array_equal(saved.predict(new), model.labels_[:9])
    assert saved.recut(2).n_clusters_ == 2
    assert np.isfinite(saved.delta_).all()
    near = GRAPH[[0]].indices[0]
    expected = [0, np.linalg.norm(POINTS[0] - POINTS[near]), 2 * graph.max()]
    assert_allclose(saved.distances([0], [0, near, 1])[0], expected)


@pytest.mark.parametrize(
    ("graph", "settings", "cause"),
    [
        (GRAPH[:100], {}, "not square"),
        (-GRAPH, {}, "row 0 .* a negative distance"),
        (GRAPH + 9 * sp.eye(150), {}, "similarities"),
        (GRAPH, {"method": "classic"}, "graph method only"),
        (GRAPH, {"dc": 1}, "graph method only"),
    ],
)
def test_bad_graphs(graph, settings, cause):
    with pytest.raises(InputError, match=cause):
        DensityPeaks(metric="precomputed", **settings).fit(graph)
