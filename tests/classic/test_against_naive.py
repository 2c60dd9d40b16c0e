"""Every stage on every backend, against the definitions in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from gpudpc import DensityPeaks
from gpudpc.pairs.reductions import quantile
from gpudpc.peaks.classic import decision
from gpudpc.samples import blobs
from tests import naive
from tests.engines import ENGINES


def check(X, backend, metric="euclidean", kernel="gaussian", n_clusters=4, percent=2):
    model = DensityPeaks(
        n_clusters, metric=metric, kernel=kernel, percent=percent, backend=backend
    ).fit(X)
    tolerance = 1e-9 if X.dtype == np.float64 else 1e-4
    D = naive.distances(X, metric)
    assert_allclose(model.dc_, naive.radius(D, percent), rtol=tolerance)
    if kernel == "cutoff":
        # dc is one of the distances, and its own pair may round to either side of it.
        fewest, most = (naive.density(D, model.dc_ * (1 + e), kernel) for e in (-1e-13, 1e-13))
        assert np.all((fewest <= model.rho_) & (model.rho_ <= most))
    else:
        rho = naive.density(D, model.dc_, kernel)
        assert np.all(np.abs(model.rho_ - rho) <= tolerance * np.maximum(rho, 1))
    # Later stages start from the model's own rho, so that a near tie in it is no failure.
    delta, parent = naive.parents(D, model.rho_)
    assert_allclose(model.delta_, delta, rtol=tolerance if metric == "cosine" else 1e-12)
    if metric != "cosine":
        assert_array_equal(model.parent_, parent)
    gamma = model.rho_ * (delta / delta.max())
    assert gamma[model.centers_].min() >= np.sort(gamma)[-n_clusters] * (1 - 1e-9)
    labels = naive.labels(model.rho_, model.parent_, model.centers_)
    assert_array_equal(model.labels_, labels)
    fewest, most = (
        naive.halo(D, model.dc_ * (1 + e), model.rho_, labels) for e in (-1e-13, 2 * tolerance)
    )
    assert np.all((fewest <= model.halo_) & (model.halo_ <= most))


def cloud(n=160, d=12, seed=0):
    return blobs(n, d, clusters=4, seed=seed, spread=2)[0].astype(np.float64)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kernel", ["gaussian", "cutoff", "knn"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_metrics_and_kernels(engine, metric, kernel, dtype):
    check(cloud().astype(dtype), engine(48), metric, kernel, percent=8)


@pytest.mark.parametrize("tile_rows", [17, 64, None])
@pytest.mark.parametrize("d", [2, 100])
def test_tile_sizes(engine, tile_rows, d):
    check(cloud(d=d).astype(np.float32), engine(tile_rows))


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "int32", "int64", "bool"])
def test_other_dtypes(engine, dtype):
    X = cloud(d=40) * 6
    X = X > 0 if dtype == "bool" else np.clip(X, -127, 127) + 127 * (dtype == "uint8")
    check(X.astype(dtype), engine(48))


@pytest.mark.parametrize("condensed", [False, True])
@pytest.mark.parametrize("kernel", ["gaussian", "cutoff", "knn"])
def test_precomputed(engine, kernel, condensed):
    D = naive.distances(cloud())
    check(squareform(D) if condensed else D, engine(48), "precomputed", kernel, percent=8)


def with_outlier(X, size):
    X[7] = size
    return X


AWKWARD = {
    "offset": lambda X: X + 1e4,
    "far groups": lambda X: X + 3000 * (np.arange(len(X)) % 2)[:, None],
    "very far groups": lambda X: X + 1e6 * (np.arange(len(X)) % 3)[:, None],
    "outlier": lambda X: with_outlier(X, 1e7),
    "huge outlier": lambda X: with_outlier(X, 1e30),
    "near-duplicates": lambda X: np.r_[X[:50], X[:50] * (1 + 1e-6), X[:50] * (1 - 3e-6)],
    "many near-duplicates": lambda X: X[np.arange(len(X)) % 5] + 1e-5 * X,
    "duplicates": lambda X: X[np.arange(len(X)) % 90],
    "tiny units": lambda X: X * 1e-30,
    "huge units": lambda X: X * 1e30,
    "one wide feature": lambda X: X * np.r_[1e4, np.ones(X.shape[1] - 1)],
    "grid": lambda X: np.round(X[:, :2]),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data(engine, case, dtype):
    check(AWKWARD[case](cloud(d=32)).astype(dtype), engine(48))


@pytest.mark.parametrize(
    ("metric", "kernel"),
    [
        ("cosine", "gaussian"),
        ("manhattan", "gaussian"),
        ("euclidean", "cutoff"),
        ("euclidean", "knn"),
    ],
)
@pytest.mark.parametrize("case", [case for case in AWKWARD if case != "grid"])
def test_awkward_data_in_other_settings(engine, case, metric, kernel):
    check(AWKWARD[case](cloud(d=32)).astype(np.float32), engine(64), metric, kernel)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_rho_from_the_sweep_for_dc(monkeypatch, metric, dtype):
    backend = ENGINES["numpy-fused"](64)
    monkeypatch.setattr(quantile, "_PAIRS_PER_PILOT_PAIR", 1)
    monkeypatch.delattr(decision, "sweep_density")
    check(cloud(d=512).astype(dtype), backend, metric, percent=30)


def test_rho_gets_its_own_sweep_if_dc_is_outside_the_bracket(monkeypatch):
    monkeypatch.setattr(quantile, "_pilot", lambda *_: np.linspace(1e-3, 1.1e-3, 5000))
    check(cloud(d=512).astype(np.float32), "numpy:fused")


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_past_float32(engine, unit):
    check(cloud() * unit, engine(48))


@given(
    n=st.integers(8, 70),
    d=st.integers(1, 9),
    seed=st.integers(0, 10**6),
    tile_rows=st.integers(9, 40),
    percent=st.floats(0.1, 100),
    kernel=st.sampled_from(["gaussian", "cutoff"]),
    rounded=st.booleans(),
)
def test_random_small_inputs(engine, n, d, seed, tile_rows, percent, kernel, rounded):
    X = cloud(n, d, seed).astype(np.float32)
    check(np.round(X) if rounded else X, engine(tile_rows), "euclidean", kernel, 2, percent)
