"""predict as a service uses it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.estimator import training
from gpudpc.estimator.execution import Execution
from gpudpc.samples import blobs

X, _ = blobs(400, 6, clusters=5, spread=2)
both_methods = pytest.mark.parametrize("method", ["classic", "graph"])


@both_methods
def test_later_calls_set_nothing_up_and_may_come_from_threads(method, monkeypatch):
    model = DensityPeaks(8, method=method).fit(X[:360])
    expected = model.predict(X[360:])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[360:]), expected)
    monkeypatch.delattr(Execution, "open")
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(np.hstack([*pool.map(model.predict, X[360:, None])]), expected)
    with pytest.raises(InputError, match="row 0 contains NaN"):
        model.predict(X[:1] * np.nan)


@both_methods
def test_probabilities_and_outlier_scores(method):
    model, new = DensityPeaks(8, method=method).fit(X[:300]), np.r_[X, X[:1] + 100]
    shares = model.predict_proba(new)
    assert shares.shape == (401, 8)
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(shares.argmax(axis=1), model.predict(new))
    found = pickle.loads(pickle.dumps(model.predict_membership(new)))
    assert_allclose(found.outlier_score[:300], model.outlier_score_)
    assert found.outlier_score[-1] > 5 * found.outlier_score[:-1].max()
    assert found.halo[-1]


def test_a_row_of_no_weight_gets_its_own_label():
    model = DensityPeaks(12).fit(X, sample_weight=np.arange(400) % 2)
    assert_array_equal(model.predict(X), model.labels_)


def test_probabilities_are_0_for_noise():
    model = DensityPeaks(halo_share=0.2, label_halo=True).fit(X)
    assert_array_equal(model.probabilities_, np.where(model.labels_ < 0, 0, model.strength_))


@pytest.mark.parametrize("scale", [None, "standard"])
def test_save_notices_one_changed_row(scale, monkeypatch, tmp_path):
    monkeypatch.setattr(training, "_MAX_BYTES_COPIED", 0)
    monkeypatch.setattr(training, "_SPOT_CHECKS", 2)
    model = DensityPeaks(scale=scale).fit(data := X.copy())
    model.save(tmp_path / "model")
    data[7, 3] += 1
    with pytest.raises(InputError, match="changed"):
        model.save(tmp_path / "model")
