"""Inputs that only a device makes awkward, and what a fit leaves behind on it."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpudpc
from gpudpc import DensityPeaks
from gpudpc.backends.arrays import to_host
from gpudpc.backends.choose import choose
from gpudpc.backends.cuda import fusion
from gpudpc.samples import blobs

X = blobs(200, 6, clusters=3)[0]
GENERIC = {"backend": "cupy:generic"}


@pytest.fixture(params=["copied", "left in place"])
def any_size(request, monkeypatch):
    """A model copies a small input, and leaves a large one where it lies."""
    if request.param != "copied":
        monkeypatch.setattr("gpudpc.estimator.training._MAX_BYTES_COPIED", 0)


@pytest.mark.parametrize(
    "settings", [{}, {"method": "classic"}, {"scale": "standard"}, {"scale": "unit", "pca": 3}]
)
def test_input_on_a_device_that_is_not_current(emulated, any_size, settings, tmp_path):
    expected = DensityPeaks(3, backend="numpy", **settings).fit(X)
    with emulated.cuda.Device(1):
        there = emulated.asarray(X)
    model = DensityPeaks(3, **GENERIC, **settings).fit(there)
    assert model.labels_.device.id == 1
    assert_array_equal(model.labels_.get(), expected.labels_)
    for rows in (there, emulated.asarray(X)):
        labels = model.predict(rows)
        assert labels.device == rows.device
        assert_array_equal(labels.get(), expected.labels_)
    assert_array_equal(model.recut(n_clusters=2).halo_.get(), expected.recut(n_clusters=2).halo_)
    model.save(tmp_path / "model.npz")
    assert_array_equal(gpudpc.load(tmp_path / "model.npz").predict(X), expected.labels_)
    assert emulated.cuda.Device().id == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hashes_are_the_hosts(cupy, dtype):
    rows = np.array([[1e-40, 1], [0, 1], [-0.0, 1], [-1e-45, 1]], dtype)
    hashes = choose("cupy:generic", 0, 0).library.row_hashes(cupy.asarray(rows)).get()
    assert_array_equal(hashes, choose("numpy", 0, 0).library.row_hashes(rows))
    assert hashes[0] != hashes[1] == hashes[2]


def test_a_subnormal_value_is_not_taken_for_a_change(cupy, tmp_path):
    rows = X.copy()
    rows[5, 2] = 1e-40
    model = DensityPeaks(3, **GENERIC).fit(rows)
    model.save(tmp_path / "model.npz", rows=False)
    loaded = gpudpc.load(tmp_path / "model.npz", rows=rows)
    assert_array_equal(loaded.predict(rows), model.labels_)


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("scale", [None, "standard"])
@pytest.mark.parametrize("place", ["host", pytest.param("device", marks=pytest.mark.slow)])
def test_bfloat16(request, any_size, place, scale, saved, tmp_path):
    rows = X.astype(pytest.importorskip("ml_dtypes").bfloat16)
    expected = DensityPeaks(3, scale=scale).fit(rows.astype(np.float32)).labels_
    settings = {}
    if place == "device":
        rows, settings = request.getfixturevalue("cupy").asarray(rows), GENERIC
    model = DensityPeaks(3, scale=scale, **settings).fit(rows)
    assert_array_equal(to_host(model.labels_), expected)
    model.save(tmp_path / "model.npz", rows=saved)
    loaded = gpudpc.load(tmp_path / "model.npz", rows=None if saved else rows)
    assert_array_equal(to_host(loaded.predict(rows)), expected)


@pytest.mark.parametrize("method", ["graph", "classic"])
def test_a_model_gives_the_devices_memory_back(cupy, method):
    pool = cupy.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    before = pool.used_bytes()
    model = DensityPeaks(3, method=method, **GENERIC)
    for step in ("fit", "predict", "recut"):
        model.recut(n_clusters=2).halo_ if step == "recut" else getattr(model, step)(X)
        held = pool.total_bytes()
        pool.free_all_blocks()
        assert pool.total_bytes() == held, step
        # The neighbour lists stay, and the rows once predict has used them.
        assert pool.used_bytes() - before < 300 * len(X)
    del model
    gc.collect()
    assert pool.used_bytes() <= before


@pytest.mark.parametrize("progress", [True, False])
def test_compiling_shows_progress(cupy, monkeypatch, capsys, progress):
    pytest.importorskip("triton")
    monkeypatch.setattr(fusion, "_launchers", {})
    monkeypatch.setattr("gpudpc.pairs.sweep.monitor._QUIET_SECONDS", 0)
    DensityPeaks(3, method="classic", backend="cupy", progress=progress).fit(X[:30])
    assert ("compiling GPU kernels" in capsys.readouterr().err) == progress
