"""The outlier score and halo, and sample weights under both methods."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import normalize

from gpudpc import DensityPeaks
from gpudpc.cli import main
from gpudpc.errors import InputError
from gpudpc.samples import blobs
from tests.graph.shapes import apart


@pytest.mark.parametrize("share", [0.01, 0.1, 0.25])
def test_off_topic_rows_are_halo(share):
    X = normalize(blobs(2000, 64, clusters=10)[0])
    is_noise = np.arange(2000) < share * 2000
    X[is_noise] = normalize(np.random.default_rng(0).normal(size=(is_noise.sum(), 64)))
    model = DensityPeaks().fit(X)
    assert roc_auc_score(is_noise, model.outlier_score_) > 0.99
    assert f1_score(is_noise, model.halo_) > 0.85


def test_outliers_are_halo_and_border_rows_weak():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(400, 2)), rng.normal((5, 0), size=(400, 2)), [[0, 15]]]
    model = DensityPeaks(2).fit(X)
    assert model.halo_[-1]
    assert not model.halo_[cdist(X, [[0, 0], [5, 0]]).min(axis=1) < 1].any()
    assert model.strength_[np.abs(X[:, 0] - 2.5) < 0.3].mean() < 0.5


def test_a_sparse_cluster_and_a_small_one_are_not_halo():
    X, y = apart([1000, 200, 5], 2, step=100)
    X[y == 1] += 5 * (X[y == 1] - X[y == 1].mean(axis=0))
    halo = DensityPeaks().fit(X).halo_
    assert halo[y == 1].mean() < 0.15
    assert not halo[y == 2].any()


@pytest.mark.parametrize("share", [0, 0.05, 0.6, 1])
def test_halo_share_flags_the_highest_scores(share):
    model = DensityPeaks(halo_share=share).fit(blobs(400, 8, clusters=4)[0])
    assert model.halo_.sum() == model.recut(3).halo_.sum() == round(400 * share)
    assert model.outlier_score_[model.halo_].min(initial=9) > model.outlier_score_[
        ~model.halo_
    ].max(initial=0)


@pytest.mark.parametrize("settings", [{"halo_share": 5}, {"halo_share": 0.1, "method": "classic"}])
def test_halo_share_is_checked(settings):
    with pytest.raises(InputError, match="halo_share"):
        DensityPeaks(**settings).fit(np.eye(5))


@pytest.mark.parametrize("method", ["graph", "classic"])
@pytest.mark.parametrize("least", [0, 1])
def test_whole_weights_give_what_repeated_rows_would(engine, method, least):
    X, y = apart([60] * 3, 2)
    weights = np.random.default_rng(0).integers(least, 4, len(X))
    model = DensityPeaks(3, method=method, backend=engine(None))
    expected = DensityPeaks(3, method=method).fit(np.repeat(X, weights, axis=0))
    model.fit(X, sample_weight=weights)
    assert ari(y, model.labels_) == 1
    assert np.array_equal(np.repeat(model.labels_, weights), expected.labels_)
    assert np.array_equal(np.repeat(model.halo_, weights), expected.halo_)
    np.testing.assert_allclose(np.repeat(model.rho_, weights), expected.rho_, rtol=1e-3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "each of the 3"),
        ([1, -1, 1], "row 1"),
        ([1, 1, np.nan], "row 2"),
        ([0] * 3, "zero"),
        (["a"] * 3, "numbers"),
    ],
)
def test_weights_are_checked(weights, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks().fit(np.eye(3), sample_weight=weights)


def test_the_command_takes_weights_from_a_column(tmp_path):
    ages = np.arange(10, 90)
    people = np.round(300 * np.exp(-(np.minimum(abs(ages - 30), abs(ages - 65)) ** 2) / 72)) + 1
    table, out = tmp_path / "ages.csv", tmp_path / "out"
    table.write_text(
        "age,people\n" + "".join(f"{a}.5,{n:.0f}\n" for a, n in zip(ages, people, strict=True))
    )
    main(["cluster", str(table), "-o", str(out), "--weight-column", "people", "--no-report"])
    labels = np.loadtxt(out / "labels.csv", delimiter=",", skiprows=1, usecols=1)
    assert set(labels[ages < 40]) == {0}
    assert set(labels[ages > 55]) == {1}
