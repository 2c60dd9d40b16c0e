"""Model files that name their rows instead of holding them."""

import pickle

import numpy as np
import pytest

from gpudpc import DensityPeaks, load
from gpudpc.errors import InputError
from gpudpc.estimator import training
from gpudpc.samples import blobs

X = blobs(1000, 200, clusters=4)[0]


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.save(tmp_path / "X.npy", X)
    return tmp_path / "X.npy"


def saved(source, rows=None, **parameters):
    model = DensityPeaks(4, **parameters).fit(np.load(source, mmap_mode="r"))
    model.save(source.with_name("model.npz"), rows=rows)
    return model, source.with_name("model.npz")


@pytest.mark.parametrize(
    ("memory", "rows", "held"),
    [(None, None, True), (None, False, False), ("1.3MB", None, False), ("1.3MB", True, True)],
)
def test_what_the_file_holds(source, memory, rows, held):
    model, path = saved(source, rows, memory=memory)
    assert (path.stat().st_size > X.nbytes) == held
    if held:
        source.unlink()
    np.testing.assert_array_equal(load(path).predict(X[:50]), model.labels_[:50])


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_it_opens_without_the_data_and_finds_it_again(source, method):
    model, path = saved(source, False, method=method)
    moved = source.rename(source.with_name("moved.npy"))
    loaded = load(path)
    for name in ("labels_", "halo_", "cluster_centers_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))
    loaded.save(path)
    with pytest.raises(InputError, match=r"X\.npy cannot be read.*rows=X"):
        load(path).predict(X[:5])
    found = load(path, rows=np.load(moved, mmap_mode="r"))
    np.testing.assert_array_equal(found.recut(3).halo_, model.recut(3).halo_)
    found.save(path)
    np.testing.assert_array_equal(load(path).predict(X[:5]), model.labels_[:5])


@pytest.mark.parametrize("steps", [{}, {"pca": 3}, {"scale": "standard", "memory": "1.3MB"}])
def test_one_changed_value_is_refused(source, monkeypatch, steps):
    model, path = saved(source, False, **steps)
    passes, whole = [], training.fingerprint_of
    monkeypatch.setattr(training, "fingerprint_of", lambda rows: passes.append(1) or whole(rows))
    loaded = load(path)
    for _ in range(2):
        np.testing.assert_array_equal(loaded.predict(X[:5]), model.labels_[:5])
    assert len(passes) == 1
    changed = X.copy()
    changed[501, 7] = np.nextafter(changed[501, 7], np.float32(99))
    np.save(source, changed)
    with pytest.raises(InputError, match="changed"):
        load(path).predict(X[:5])


def test_a_shortened_file_is_refused(source):
    _, path = saved(source, False)
    np.save(source, X[:10])
    with pytest.raises(InputError, match="cannot be read"):
        load(path).predict(X[:5])


def test_rows_that_lay_in_no_file_are_given_at_load(tmp_path):
    model, path = DensityPeaks(4).fit(X), tmp_path / "model.npz"
    model.save(path, rows=False)
    with pytest.raises(InputError, match="saved without its training rows"):
        load(path).predict(X[:5])
    np.testing.assert_array_equal(load(path, rows=X).predict(X[:5]), model.labels_[:5])
    with pytest.raises(InputError, match="changed"):
        load(path, rows=X[::-1]).predict(X[:5])
    with pytest.raises(InputError, match="shape"):
        load(path, rows=X[1:])


def test_a_pickle_of_a_streamed_model_stands_alone(source):
    model, _ = saved(source, memory="1.3MB")
    pickled = pickle.dumps(model)
    source.unlink()
    np.testing.assert_array_equal(pickle.loads(pickled).predict(X[:5]), model.labels_[:5])
