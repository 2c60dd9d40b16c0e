"""Small inputs that have broken other density-based libraries, on every backend and method."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.samples import blobs
from tests import naive

METHODS = {
    "classic": {"method": "classic"},
    "cutoff": {"kernel": "cutoff"},
    "knn": {"kernel": "knn"},
    "graph": {"method": "graph"},
}


@pytest.fixture(params=METHODS)
def fit(request, engine):
    def fitted(X, *args, **settings):
        X = np.array(X, float)[:, None] if isinstance(X, list) else X
        return DensityPeaks(*args, backend=engine(64), **METHODS[request.param], **settings).fit(X)

    return fitted


def assert_sound(model):
    assert np.isfinite(model.rho_).all()
    assert np.isfinite(model.delta_).all()
    assert np.all((model.strength_ >= 0) & (model.strength_ <= 1))
    assert np.count_nonzero(model.parent_ == -1) == 1
    assert_array_equal(np.unique(model.labels_), np.arange(model.n_clusters_))
    assert_array_equal(model.labels_[model.centers_], np.arange(model.n_clusters_))
    assert np.all(np.diff(model.centers_) > 0)


def test_two_duplicate_groups(fit):
    model = fit([0, 0, 0, 5, 5, 5], 2)
    assert model.dc_ == (5 if model.method_ == "classic" else None)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("value", [0, 3.5])
def test_all_rows_equal(fit, value):
    model = fit(np.full((40, 3), value))
    assert model.n_clusters_ == 1
    assert_sound(model)


def test_more_copies_than_neighbours(fit):
    X, _ = blobs(60, 4, clusters=3)
    model = fit(np.r_[X, np.repeat(X[:1], 100, axis=0), -0.0 * X[:1], 0.0 * X[:1]], 3)
    assert_sound(model)
    assert np.all(model.labels_[60:160] == model.labels_[0])
    assert model.labels_[-1] == model.labels_[-2]


def test_more_clusters_than_distinct_rows(fit):
    with pytest.raises(InputError, match=r"is 3, but there are only 2 distinct"):
        fit([0, 0, 0, 5, 5, 5], 3)


@pytest.mark.parametrize("n", [2, 3, 4, 9])
def test_very_few_rows(fit, n):
    X = np.random.default_rng(n).normal(size=(n, 2))
    assert_sound(fit(X))
    assert fit(X, n).labels_.tolist() == list(range(n))


@pytest.mark.parametrize("X", [[0, 0, 1, 1], np.eye(4)])
def test_tied_densities_leave_one_root(fit, X):
    assert_sound(fit(X))


def test_tied_densities_follow_the_row_rule(engine):
    model = DensityPeaks(2, kernel="cutoff", dc=2, backend=engine()).fit([[0], [1], [10], [11]])
    assert model.parent_.tolist() == [-1, 0, 1, 2]


@pytest.mark.parametrize("tile_rows", [2, 3, None])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_row_midway_follows_the_denser(engine, tile_rows, dtype):
    X = np.array([[10], [11], [12], [5], [0], [-1], [-2], [-3]], dtype) + 1000
    model = DensityPeaks(2, dc=2, backend=engine(tile_rows)).fit(X)
    assert model.parent_[3] == 4


def test_thresholds_that_select_nothing(engine):
    with pytest.raises(InputError, match="largest rho is 1 and the largest delta is 9"):
        DensityPeaks(kernel="cutoff", dc=2, rho_min=5, backend=engine()).fit([[0], [1], [10], [11]])


def test_exactly_seven_with_tied_scores(fit):
    model = fit(np.indices((6, 6)).reshape(2, -1).T, 7)
    assert model.n_clusters_ == 7
    assert_sound(model)


def test_one_cluster_from_two_far_blobs(fit):
    X = np.random.default_rng(0).normal(size=(140, 3)) + 1000 * (np.arange(140) % 2)[:, None]
    assert not fit(X, 1).labels_.any()


@pytest.mark.parametrize("method", ["classic", "knn", "graph"])
def test_shuffled_rows(engine, method):
    X = blobs(200, 6, clusters=4, spread=2)[0].astype(float)
    order = np.random.default_rng(0).permutation(len(X))
    model = DensityPeaks(4, exact=True, backend=engine(64), **METHODS[method])
    assert adjusted_rand_score(model.fit_predict(X)[order], model.fit_predict(X[order])) == 1


@pytest.mark.parametrize("change", ["offset", "far", "outlier", "tiny", "huge"])
def test_graph_method_on_awkward_data(engine, change):
    X, y = blobs(200, 32, clusters=4)
    X = {
        "offset": X + 1e4,
        "far": X + 3000 * y[:, None],
        "outlier": np.r_[X, np.full((1, 32), 1e7)],
        "tiny": X * 1e-30,
        "huge": X * 1e30,
    }[change].astype(np.float32)
    model = DensityPeaks(backend=engine(64)).fit(X)
    assert_sound(model)
    assert adjusted_rand_score(y, model.labels_[:200]) == 1


@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", ">f4"])
def test_narrow_dtypes_equal_their_float32_values(fit, dtype):
    X = np.clip(blobs(100, 30, clusters=3)[0] * 30, -127, 127) + 127 * (dtype == "uint8")
    narrow, wide = fit(X.astype(dtype), 3), fit(X.astype(dtype).astype(np.float32), 3)
    assert_array_equal(narrow.rho_, wide.rho_)
    assert_array_equal(narrow.labels_, wide.labels_)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
def test_the_first_bad_row_is_named(fit, value, word):
    X = np.ones((200, 3))
    X[[130, 170], 1] = value
    with pytest.raises(InputError, match=f"row 130 contains {word}"):
        fit(X)


def test_a_zero_row_under_cosine(fit):
    with pytest.raises(InputError, match="row 2 is all zeros"):
        fit([1, 2, 0, 0], metric="cosine")


def altered(place, value):
    D = naive.distances(np.arange(5)[:, None])
    D[place] = value
    return D


@pytest.mark.parametrize(
    ("D", "message"),
    [
        (altered((1, 3), 2.5), "not symmetric: row 1, column 3"),
        (altered(([1, 3], [3, 1]), -1), "negative"),
        (altered((1, 3), np.nan), "NaN"),
        (np.exp(-altered((0, 0), 0)), "diagonal that is not zero"),
        (np.ones((4, 5)), "not square"),
        (np.ones(7), "condensed"),
    ],
)
def test_a_bad_matrix(fit, D, message):
    with pytest.raises(InputError, match=message):
        fit(D, metric="precomputed")


def test_rounding_in_a_matrix_is_accepted(fit):
    X, y = blobs(120, 5, clusters=3)
    D = naive.distances(X) + np.random.default_rng(0).normal(scale=1e-6, size=(120, 120))
    assert adjusted_rand_score(y, fit(D, 3, metric="precomputed").labels_) > 0.9


@pytest.mark.parametrize("layout", ["read-only", "fortran", "strided", "reversed"])
def test_memory_layouts(fit, layout):
    X, _ = blobs(100, 6, clusters=3)
    given = {
        "read-only": X.copy(),
        "fortran": np.asfortranarray(X),
        "strided": np.repeat(X, 2, axis=1)[:, ::2],
        "reversed": X[::-1].copy()[::-1],
    }[layout]
    given.flags.writeable = layout != "read-only"
    assert_allclose(fit(given, 3).rho_, fit(X, 3).rho_, rtol=1e-5)
    assert_array_equal(given, X)


def test_one_row_gets_scikit_learns_message():
    with pytest.raises(InputError, match=r"1 sample\(s\)"):
        DensityPeaks().fit([[1.0, 2.0]])


@pytest.mark.slow
def test_counts_past_32_bits():
    # 70,000 rows make more pairs than an int32 holds, and nearly all are within dc.
    X = np.random.default_rng(0).random((70_000, 1), np.float32)
    model = DensityPeaks(2, kernel="cutoff", percent=95, exact=True).fit(X)
    ordered = np.sort(X[:, 0].astype(float))
    within = np.searchsorted(ordered, ordered + model.dc_, "right") - np.arange(1, len(X) + 1)
    assert within.sum() / (len(X) * (len(X) - 1) / 2) == pytest.approx(0.95, rel=1e-4)
    assert model.rho_.sum() == pytest.approx(2 * within.sum(), rel=1e-6)
    assert model.rho_.max() == len(X) - 1


@pytest.mark.slow
def test_offsets_past_32_bits():
    # A window sliding along one buffer stands for a matrix of 2.2e9 numbers.
    line = np.zeros(2**16 + 33_500, np.int8)
    line[-1] = 1
    X = np.lib.stride_tricks.sliding_window_view(line, 2**16)
    assert X.size > 2**31
    with pytest.raises(InputError, match="is 3, but there are only 2 distinct"):
        DensityPeaks(3).fit(X)


def peak_bytes(model, X):
    model.fit(X)  # compiling and importing are not working memory
    tracemalloc.start()
    try:
        model.fit(X)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["numpy:generic", "numpy:fused"])
@pytest.mark.parametrize("settings", [{"dc": 1e9}, {"percent": 100}, {"percent": 50}])
def test_a_huge_dc_keeps_within_the_budget(backend, settings):
    X, _ = blobs(4000, 8)
    assert peak_bytes(DensityPeaks(5, memory="8MB", backend=backend, **settings), X) < 8e6


@pytest.mark.parametrize("method", METHODS)
def test_copies_never_cost_quadratic_memory(method):
    X = np.repeat(blobs(20, 4)[0], 400, axis=0)
    assert peak_bytes(DensityPeaks(3, memory="10MB", **METHODS[method]), X) < 10e6
