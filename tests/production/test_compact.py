"""Compact models."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError
from gpudpc.samples import blobs

X, _ = blobs(500, 8, clusters=4, spread=0.5)


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "cosine"}, {"metric": "manhattan"}, {"scale": "standard", "pca": 5}]
)
def test_it_predicts_as_the_full_model(settings, tmp_path):
    model = DensityPeaks(4, **settings).fit(X[:400])
    model.compact().save(tmp_path / "small")
    small = load(tmp_path / "small")
    assert_array_equal(small.predict(X[400:]), model.predict(X[400:]))
    assert_array_equal(small.predict_proba(X).argmax(axis=1), small.predict(X))
    halo = small.predict_membership(np.r_[X[400:], -50 * X[:1]]).halo
    assert halo[-1]
    assert halo.mean() < 0.15
    for rows, message in [(X[:, :3], "3 features"), (X * np.nan, "NaN")]:
        with pytest.raises(InputError, match=message):
            small.predict(rows)


def test_it_knows_a_frames_columns():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcdefgh"))
    model = DensityPeaks().fit(frame)
    assert_array_equal(model.compact().predict(frame), model.labels_)
    with pytest.raises(InputError, match="in that order"):
        model.compact().predict(frame[list("hgfedcba")])


def test_it_gives_no_row_away():
    rows = np.r_[X, np.full((40, 8), 99, np.float32)]
    model = DensityPeaks(5, method="classic").fit(rows)
    with pytest.warns(UserWarning, match="left out 1"):
        assert cdist(model.compact().prototypes_, rows).min() > 0.1


def test_it_loads_without_the_heavy_libraries(tmp_path):
    DensityPeaks().fit(X).compact().save(path := tmp_path / "small")
    code = (
        f"import gpudpc, numpy, sys; gpudpc.load({str(path)!r}).predict(numpy.ones((1, 8)))\n"
        "assert not {'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.float64])
def test_the_file_is_a_tenth_of_the_rows(dtype, tmp_path):
    rows = (5 * blobs(1500, 64, clusters=6)[0]).astype(dtype)
    model = DensityPeaks().fit(rows)
    model.compact().save(path := tmp_path / "small")
    assert path.stat().st_size < rows.nbytes / 10
    assert_array_equal(load(path).predict(rows), model.labels_)
