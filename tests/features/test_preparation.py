import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, normalize
from sklearn.preprocessing import scale as standardize

from gpudpc import DensityPeaks, load
from gpudpc.backends.arrays import to_host
from gpudpc.data.rows import ArrayRows
from gpudpc.errors import InputError
from gpudpc.features import SCALES, fit_preparation

WINE = load_wine().data


@pytest.fixture
def table(monkeypatch):
    """Correlated columns in unlike units, read in several blocks."""
    monkeypatch.setattr("gpudpc.features.blocks.BLOCK_VALUES", 1)
    rng = np.random.default_rng(0)
    return rng.normal(size=(700, 6)) @ rng.normal(size=(6, 6)) * [1, 2, 30, 0.1, 5, 1] + 7


def prepared(X, scale=None, pca=None):
    return fit_preparation(X, scale, pca).transform(X)


@pytest.mark.parametrize(
    ("scale", "reference"),
    [
        ("standard", standardize),
        ("minmax", minmax_scale),
        ("range", lambda X: X / np.ptp(X, axis=0)),
        ("unit", normalize),
        ([1, 2, 3, 4, 5, 6], lambda X: X / np.arange(1, 7)),
        (None, lambda X: X),
    ],
)
def test_scalings_match_their_formulas(table, scale, reference):
    before = table.copy()
    assert_allclose(prepared(table, scale), reference(before), atol=1e-12)
    assert_array_equal(table, before)


@pytest.mark.parametrize("scale", ["standard", "minmax", "range"])
def test_a_constant_column_changes_nothing(table, scale):
    padded = np.column_stack([table, np.full(len(table), 1e9 + 0.1)])
    assert_array_equal(prepared(padded, scale)[:, -1], 0)
    assert_allclose(prepared(padded, scale, 3), prepared(table, scale, 3), atol=1e-9)
    assert_array_equal(fit_preparation(padded, None, 3).loadings[-1], 0)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("scale", SCALES)
def test_units_do_not_matter(table, scale, unit):
    assert_allclose(prepared(table * unit, scale), prepared(table, scale), atol=1e-12)


def test_offsets_are_removed_before_narrowing(table):
    shifted = (table + 1e5).astype(np.float32)
    assert_allclose(prepared(shifted, "standard"), standardize(shifted.astype(float)), atol=1e-6)


@pytest.mark.parametrize("rows", [178, 9], ids=["tall", "wide"])
def test_components_match_scikit_learn(rows):
    X = standardize(WINE[:rows])
    ours, theirs = fit_preparation(WINE[:rows], "standard", 4), PCA(svd_solver="full").fit(X)
    scores = ours.transform(WINE[:rows])
    assert_allclose(scores, theirs.transform(X)[:, :4], atol=1e-9)
    assert_allclose(ours.eigenvalues, theirs.explained_variance_, atol=1e-9)
    assert_allclose(ours.explained, theirs.explained_variance_ratio_, atol=1e-9)


def test_loadings_are_correlations(table):
    preparation = fit_preparation(table, None, 3)
    correlations = np.corrcoef(table.T, preparation.transform(table).T)[:6, 6:]
    assert_allclose(preparation.loadings, correlations, atol=1e-9)


@pytest.mark.parametrize("share", [0.1, 0.8, 0.99])
def test_a_share_keeps_the_fewest_components_that_explain_it(share):
    expected = PCA(share).fit(standardize(WINE)).n_components_
    assert prepared(WINE, "standard", share).shape[1] == expected


def test_all_of_the_variance_is_the_rank(table):
    assert prepared(np.hstack([table, table]), "standard", 1.0).shape[1] == 6
    assert_array_equal(prepared(np.ones((5, 3)), "standard", 0.9), np.zeros((5, 1)))


@pytest.mark.parametrize(
    ("given", "made"),
    [("u1", "f4"), ("i2", "f4"), ("f2", "f4"), ("f4", "f4"), ("i4", "f8"), ("f8", "f8")],
)
def test_dtypes(given, made):
    X = np.random.default_rng(0).integers(0, 256, (50, 4)).astype(given)
    rows = fit_preparation(X, "minmax").apply(ArrayRows(X))
    assert rows.dtype == rows.take(slice(0, 50)).dtype == made
    assert_allclose(rows.take(slice(0, 50)), minmax_scale(X.astype(float)), atol=1e-6)


def test_prepared_rows_pickle_and_read_in_any_order(table):
    preparation = fit_preparation(table, "unit", 2)
    rows = pickle.loads(pickle.dumps(preparation.apply(ArrayRows(table))))
    index = np.array([650, 3, 3, 299])
    assert rows.shape == (700, 2)
    assert_allclose(rows.take(index), preparation.transform(table)[index], atol=1e-14)
    for value in dataclasses.astuple(preparation):
        assert value is None or isinstance(value, np.ndarray | str | int)


@pytest.mark.parametrize("library", ["array_api_strict", "torch"])
@pytest.mark.parametrize("scale", ["standard", "unit"])
def test_rows_stay_on_their_device(table, library, scale):
    xp = pytest.importorskip(library)
    device = "cpu" if library == "torch" else xp.Device("device1")
    source = ArrayRows(xp.asarray(table, dtype=xp.float32, device=device))
    block = fit_preparation(source, scale, 3).apply(source).take(slice(0, 700))
    assert (block.device, block.dtype) == (source.array.device, xp.float32)
    assert_allclose(to_host(block), prepared(table, scale, 3), atol=1e-4)


@pytest.mark.parametrize(
    ("scale", "pca", "cause"),
    [
        ("zscore", None, "not 'zscore'"),
        ([1, 2], None, "each of 6 columns, got 2"),
        ([1, 1, 1, 0, 1, 1], None, "positive and finite, not 0"),
        (["a"] * 6, None, "list of numbers"),
        (None, 7, "at most 6 components"),
        (None, 2.5, "whole number"),
        *[(None, bad, "number of components") for bad in (0, -1, True, "2", float("nan"))],
    ],
)
def test_bad_settings_are_named(table, scale, pca, cause):
    with pytest.raises(InputError, match=cause):
        fit_preparation(table, scale, pca)


def test_bad_rows_are_named(table):
    with pytest.raises(InputError, match=r"have 2 features.*fitted on 6"):
        fit_preparation(table, "standard").transform(table[:, :2])
    table[400] = 0
    with pytest.raises(InputError, match="row 400 is all zeros"):
        prepared(table, "unit")
    table[300, 1] = np.inf
    for scale, pca in [("standard", None), (None, 2)]:
        with pytest.raises(InputError, match="row 300 contains NaN or infinity"):
            fit_preparation(table, scale, pca)


@pytest.mark.parametrize("scale", [*SCALES, list(range(1, 14))])
def test_a_saved_model_prepares_new_rows(tmp_path, scale):
    DensityPeaks(3, method="classic", scale=scale, pca=0.9).fit(WINE[::2]).save(tmp_path / "m.npz")
    model, preparation = load(tmp_path / "m.npz"), fit_preparation(WINE[::2], scale, 0.9)
    nearest = cdist(*map(preparation.transform, (WINE[1::2], WINE[::2]))).argmin(axis=1)
    assert_array_equal(model.predict(WINE[1::2]), model.labels_[nearest])
    assert_array_equal(model.preparation_.loadings, preparation.loadings)


def test_too_large_a_decomposition_is_refused():
    with pytest.raises(InputError, match="up to 10,000"):
        fit_preparation(np.broadcast_to(0.0, (20_000, 20_000)), None, 2)
