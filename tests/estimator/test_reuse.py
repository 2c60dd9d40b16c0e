"""recut, predict, save and load."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc import DensityPeaks, load
from gpudpc.backends.generic import Kernels
from gpudpc.errors import InputError
from gpudpc.estimator import storage, training
from gpudpc.samples import blobs
from tests import naive
from tests.engines import ENGINES

X, _ = blobs(400, 6, clusters=5, spread=2)
RESULTS = (
    "labels_",
    "halo_",
    "strength_",
    "centers_",
    "cluster_centers_",
    "rho_",
    "delta_",
    "parent_",
)
both_methods = pytest.mark.parametrize("method", ["classic", "graph"])


def assert_same(model, expected):
    for name in (*RESULTS, "dc_", "n_clusters_", "supported_counts_", "linkage_", "method_"):
        assert_array_equal(getattr(model, name), getattr(expected, name), err_msg=name)


@both_methods
@pytest.mark.parametrize("count", [None, 1, 3, 60])
def test_recut_equals_a_fresh_fit_without_its_sweeps(monkeypatch, method, count):
    model, fresh = DensityPeaks(8, method=method).fit(X), DensityPeaks(count, method=method).fit(X)
    for primitive in ("kernel_sums", "nearest", "masked_minimum", "between"):
        monkeypatch.delattr(Kernels, primitive)
    assert_same(model.recut(count), fresh)
    assert model.n_clusters_ == model.n_clusters == 8


def test_recut_by_rectangle():
    model = DensityPeaks(8, method="classic").fit(X)
    assert_same(model.recut(rho_min=2, delta_min=6), DensityPeaks(rho_min=2, delta_min=6).fit(X))
    with pytest.raises(InputError, match="classic method"):
        DensityPeaks().fit(X).recut(delta_min=6)


@both_methods
def test_recut_by_centres(method):
    model = DensityPeaks(method=method).fit(np.r_[X, X[:1]])
    densest = int(np.argmin(model.parent_))
    chosen = sorted({densest, 11, 22})
    assert model.recut(centers=chosen[::-1]).centers_.tolist() == chosen
    for centres, message in [
        ([11, 22], f"densest row, {densest}"),
        ([densest, 401], "not one of"),
        ([densest, 11, 11], "more than once"),
        ([densest, 400], "copy of row 0"),
    ]:
        with pytest.raises(InputError, match=message):
            model.recut(centers=centres)


def voted(model, distances):
    """The label with the most 1 / distance² among the 10 nearest rows, or the classic nearest's."""
    nearest = np.argsort(distances, axis=1)[:, : 10 if model.method_ == "graph" else 1]
    votes = [
        np.bincount(model.labels_[row], d[row] ** -2.0)
        for row, d in zip(nearest, distances, strict=True)
    ]
    return list(map(np.argmax, votes))


@both_methods
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_predict_counts_the_nearest_rows_votes(engine, method, metric):
    train = np.r_[X[:150], X[:20] * np.float32(1 + 1e-6), X[:20]]
    model = DensityPeaks(9, method=method, metric=metric, backend=engine(70)).fit(train)
    assert_array_equal(model.predict(train), model.labels_)
    distances = naive.distances(np.r_[train, X[300:]], metric)[190:, :170]
    assert_array_equal(model.predict(X[300:]), voted(model, distances))


@pytest.mark.parametrize("d", [2, 30])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_predict_skips_far_lists_and_stays_exact(metric, d):
    data, _ = blobs(2700, d, clusters=12)
    data[-1] = 1e6
    model = DensityPeaks(400, method="classic", metric=metric, memory="6MB").fit(data[:1500])
    nearest = naive.distances(data, metric)[1500:, :1500].argmin(axis=1)
    assert_array_equal(model.predict(data[1500:]), model.labels_[nearest])


def test_predict_with_fewer_new_rows_than_make_the_lists():
    data, _ = blobs(2000, 3)
    model = DensityPeaks(20, backend=ENGINES["numpy-generic"](64)).fit(data)
    assert_array_equal(model.predict(data[:1000]), model.labels_[:1000])


@both_methods
def test_predict_from_distances(method):
    D = naive.distances(X)
    model = DensityPeaks(5, method=method, metric="precomputed").fit(D[:300, :300])
    assert_array_equal(model.predict(D[:, :300]), np.r_[model.labels_, voted(model, D[300:, :300])])
    with pytest.raises(InputError, match="300 training rows"):
        model.predict(D)


@both_methods
def test_membership_and_noise_labels(method):
    model = DensityPeaks(12, method=method, label_halo=True).fit(X)
    assert 0 < model.halo_.sum() < len(X)
    assert_array_equal(model.labels_, np.where(model.halo_, -1, model.assignment_))
    labels, strength, halo = model.predict_membership(np.r_[X, X[:1] + 1000])
    assert_array_equal(labels, np.r_[model.labels_, -1])
    assert_array_equal(halo, np.r_[model.halo_, True])
    assert_allclose(strength, np.r_[model.strength_, 0], atol=0.01)


def test_changing_the_input_afterwards_cannot_give_wrong_labels(monkeypatch):
    data = X.copy()
    small = DensityPeaks().fit(data)
    monkeypatch.setattr(training, "_MAX_BYTES_COPIED", 0)
    large = DensityPeaks().fit(data)
    data[:] = data[::-1].copy()
    assert_array_equal(small.predict(X), small.labels_)
    with pytest.raises(InputError, match="changed"):
        large.predict(X)


@both_methods
@pytest.mark.parametrize(
    "settings", [{}, {"metric": "precomputed"}, {"scale": "standard", "pca": 3, "label_halo": True}]
)
def test_a_saved_model_is_whole(tmp_path, method, settings):
    data = naive.distances(X) if "metric" in settings else (X * 8).astype(np.int8)
    model = DensityPeaks(5, method=method, backend="numpy", **settings).fit(data)
    model.annotations_["a/b"] = np.array(["één", "two"])
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_same(loaded, model)
    assert_same(loaded.recut(7), model.recut(7))
    assert_array_equal(loaded.predict(data), model.labels_)
    assert_array_equal(loaded.recut(7).predict(data), model.recut(7).labels_)
    assert loaded.annotations_["a/b"].tolist() == ["één", "two"]
    assert loaded.backend == "auto"
    assert loaded.cluster_centers_.dtype == model.cluster_centers_.dtype


@pytest.fixture
def saved(tmp_path):
    DensityPeaks().fit(X).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_damaged_file_is_refused_or_unharmed(saved):
    whole, expected, refusals = saved.read_bytes(), load(saved), 0
    for place in range(0, len(whole), len(whole) // 60):
        for damaged in (whole[:place], whole[:place] + b"\xa5\x5a" + whole[place + 2 :]):
            saved.write_bytes(damaged)
            try:
                assert_same(load(saved), expected)
            except InputError as error:
                refusals += str(saved) in str(error)
    assert refusals > 100


def test_a_newer_or_foreign_file_is_refused(saved):
    header = json.dumps({"format": storage.FORMAT, "version": storage.VERSION + 1})
    np.savez(saved, header=np.frombuffer(header.encode(), np.uint8))
    with pytest.raises(InputError, match="newer gpudpc"):
        load(saved)
    np.savez(saved, X=X)
    with pytest.raises(InputError, match="not a gpudpc model"):
        load(saved)


def test_a_failed_save_keeps_the_earlier_file(saved, monkeypatch):
    before = saved.read_bytes()

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        DensityPeaks(2).fit(X).save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
