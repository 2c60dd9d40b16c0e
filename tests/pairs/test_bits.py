"""Packed bits under the Hamming metric give the result of unpacked ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError


def codes(count, width, groups=3, seed=0):
    """Noisy copies of a few random codes."""
    labels = np.arange(count) % groups
    centres = np.random.default_rng(0).random((groups, width)) < 0.5
    return centres[labels] ^ (np.random.default_rng(seed).random((count, width)) < 0.15), labels


BITS, LABELS = codes(90, 75)
PACKED = np.packbits(BITS, axis=1)


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff"])
def test_the_classic_method_counts_differing_bits(engine, kernel):
    rows = np.r_[:60, 0, 0, 7]
    settings = {"kernel": kernel, "percent": 10}
    model = DensityPeaks(3, metric="hamming", backend=engine(32), **settings).fit(PACKED[rows])
    counts = cdist(BITS[rows], BITS[rows], "cityblock")
    expected = DensityPeaks(3, metric="precomputed", **settings).fit(counts)
    assert model.dc_ == expected.dc_
    assert_allclose(model.rho_, expected.rho_, rtol=1e-4, atol=1e-4)
    for name in ("delta_", "parent_", "labels_", "halo_"):
        assert_array_equal(getattr(model, name), getattr(expected, name))


def test_the_graph_method(engine):
    model = DensityPeaks(metric="hamming", backend=engine(64)).fit(PACKED)
    assert adjusted_rand_score(LABELS, model.labels_) == 1
    assert_array_equal(model.distances([0, 1], [2, 3]), cdist(BITS[:2], BITS[2:4], "cityblock"))


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize(
    "form",
    [
        lambda bits: bits,
        lambda bits: bits.astype(np.uint8),
        lambda bits: (np.packbits(bits, axis=1).astype(int) - 128).astype(np.int8),
        lambda bits: np.packbits(bits, axis=1).astype(float),
    ],
    ids=["booleans", "0 and 1", "signed bytes", "bytes read from text"],
)
def test_other_forms_predict_save_and_load(tmp_path, method, form):
    new = codes(12, 75, seed=1)[0]
    model, expected = (
        DensityPeaks(3, metric="hamming", method=method).fit(X) for X in (form(BITS), PACKED)
    )
    assert_array_equal(model.rho_, expected.rho_)
    assert_array_equal(model.cluster_centers_, form(BITS)[model.centers_])
    model.save(tmp_path / "whole.npz")
    model.save(tmp_path / "bare.npz", rows=False)
    for saved in (load(tmp_path / "whole.npz"), load(tmp_path / "bare.npz", rows=form(BITS))):
        assert_array_equal(saved.predict(form(BITS)), expected.labels_)
        assert_array_equal(saved.predict(form(new)), expected.labels_[:12])


@pytest.mark.slow
@pytest.mark.parametrize("memory", [None, "20MB"])
def test_the_approximate_search_on_a_mapped_file(tmp_path, memory):
    bits, labels = codes(24_000, 256, groups=40)
    np.save(tmp_path / "codes.npy", np.packbits(bits, axis=1))
    model = DensityPeaks(metric="hamming", memory=memory)
    model.fit(np.load(tmp_path / "codes.npy", mmap_mode="r"))
    assert adjusted_rand_score(labels, model.labels_) == 1


@pytest.mark.parametrize(
    ("X", "settings", "cause"),
    [(BITS - 0.5, {}, r"row 0 has -?0.5.*np\.packbits"), (PACKED, {"pca": 2}, "leave them out")],
)
def test_what_is_not_bits(X, settings, cause):
    with pytest.raises(InputError, match=cause):
        DensityPeaks(metric="hamming", **settings).fit(X)
