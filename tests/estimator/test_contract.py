"""scikit-learn's contract, array types, settings, threads and interruption."""

import _thread
import io
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.backends.arrays import to_host
from gpudpc.backends.generic import Kernels
from gpudpc.errors import InputError
from gpudpc.pairs.sweep import monitor
from gpudpc.samples import blobs

X, Y = blobs(300, 8, clusters=3)
both_methods = pytest.mark.parametrize("method", ["classic", "graph"])


def checks_that_do_not_apply(estimator):
    tags = "it reads a classifier's tags from anything that has predict_proba"
    numbers = "it shuffles the rows, and clusters are numbered in their centres' row order"
    failing = {f"check_estimator_sparse_{kind}": tags for kind in ("array", "matrix")}
    if estimator.method == "auto":
        for kind in ("dense", "sparse"):
            failing[f"check_sample_weight_equivalence_on_{kind}_data"] = numbers
    return failing


@parametrize_with_checks(
    [DensityPeaks(), DensityPeaks(method="classic")],
    expected_failed_checks=checks_that_do_not_apply,
)
def test_scikit_learn(estimator, check):
    check(estimator)


@both_methods
def test_weights_equal_repeated_rows(method):
    weights = np.arange(len(X)) % 4
    weighted = DensityPeaks(6, method=method).fit(X, sample_weight=weights)
    repeated = DensityPeaks(6, method=method).fit(X.repeat(weights, axis=0))
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert_allclose(weighted.rho_.repeat(weights), repeated.rho_, rtol=1e-4)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
def test_every_sparse_form(form):
    rows = csr_array(X[:60]).asformat(form)
    model = DensityPeaks(3).fit(rows)
    assert adjusted_rand_score(Y[:60], model.labels_) == 1
    assert_array_equal(model.predict_proba(rows).argmax(axis=1), model.labels_)


def test_pipeline():
    pipeline = make_pipeline(StandardScaler(), DensityPeaks())
    labels = pipeline.fit_predict(X, Y)
    assert adjusted_rand_score(Y, labels) == 1
    assert_array_equal(pipeline.predict(X), labels)


def test_a_frames_columns_must_match():
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    model = DensityPeaks().fit(frame)
    assert_array_equal(model.predict(frame), model.labels_)
    with pytest.raises(InputError, match="same order"):
        model.predict(frame[list("bacdefgh")])


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({}, "graph"),
        ({"n_clusters": 3}, "graph"),
        ({"dc": 2}, "classic"),
        ({"kernel": "knn"}, "classic"),
    ],
)
def test_the_automatic_method(settings, method):
    assert DensityPeaks(**settings).fit(X).method_ == method


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must"),
        ({"n_clusters": 2.5}, "n_clusters must"),
        ({"metric": "jaccard"}, "metric must"),
        ({"backend": "cuda"}, "backend must"),
        ({"dc": -1}, "dc must"),
        ({"percent": 0}, "percent must"),
        ({"dc": 1, "percent": 2}, "not both"),
        ({"method": "graph", "dc": 1}, "dc belongs to the classic"),
        ({"n_clusters": 2, "rho_min": 1}, "one way only"),
        ({"memory": "lots"}, "memory must"),
        ({"memory": 100}, "needs"),
        ({"random_state": "x"}, "random_state must"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        DensityPeaks(**settings).fit(X)


def test_a_missing_backend_says_what_to_do():
    if cuda.why_missing() is None:
        pytest.skip("CuPy works here")
    with pytest.raises(InputError, match=r"pip install|driver"):
        DensityPeaks(backend="cupy").fit(X)


@both_methods
def test_results_stay_on_the_inputs_device(method):
    xp = pytest.importorskip("array_api_strict")
    there = xp.asarray(X, device=xp.Device("device1"))
    model = DensityPeaks(3, method=method).fit(there)
    assert model.backend_ == "array_api_strict"
    for result in (model.labels_, model.halo_, model.cluster_centers_, model.predict(there)):
        assert result.device == there.device
    assert_array_equal(to_host(model.labels_), DensityPeaks(3, method=method).fit_predict(X))


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_come_back_as_tensors(backend, dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(X, requires_grad=True).to(getattr(torch, dtype))
    with torch.autocast("cpu"):
        model = DensityPeaks(3, method="classic", backend=backend).fit(tensor)
    assert isinstance(model.labels_, torch.Tensor)
    expected = DensityPeaks(3, method="classic").fit(tensor.detach().float().numpy())
    assert_allclose(model.rho_.numpy(), expected.rho_, rtol=1e-4, atol=1e-4)


@both_methods
def test_backends_agree(engine, method):
    data, _ = blobs(400, 16, clusters=6, spread=2.5)
    expected = DensityPeaks(method=method, backend="numpy:generic").fit(data)
    model = DensityPeaks(method=method, backend=engine(90)).fit(data)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.halo_, expected.halo_)


@both_methods
def test_the_same_call_gives_the_same_bits(method):
    data, _ = blobs(21_000, 5, spread=2)
    first, second = (DensityPeaks(method=method).fit(data) for _ in range(2))
    for name in ("rho_", "delta_", "parent_", "labels_", "halo_", "strength_"):
        assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("limit", [1, 2])
def test_thread_limits_are_obeyed_and_left_alone(monkeypatch, limit):
    seen, values = set(), Kernels.values
    monkeypatch.setattr(
        Kernels, "values", lambda *args: seen.add(threading.get_ident()) or values(*args)
    )
    with threadpool_limits(limit):
        before = threadpool_info()
        DensityPeaks(3, method="classic", memory="1MB", backend="numpy").fit(X)
        assert threadpool_info() == before
    assert 1 <= len(seen) <= limit


def test_overlapping_fits_leave_the_thread_limits_alone():
    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        fits = [pool.submit(DensityPeaks(3).fit, blobs(rows, 8)[0]) for rows in (200, 900, 2000)]
        assert [fit.result().n_clusters_ for fit in fits] == [3, 3, 3]
        assert threadpool_info() == before


def test_an_interrupt_drops_the_remaining_tiles(monkeypatch, request):
    # A shell starts background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    calls, sums = [], Kernels.kernel_sums

    def interrupting(*args):
        calls.append(1)
        if len(calls) == 1:
            _thread.interrupt_main()
        return sums(*args)

    monkeypatch.setattr(Kernels, "kernel_sums", interrupting)
    model = DensityPeaks(dc=100, memory="2MB", backend="numpy:generic")
    threads = set(threading.enumerate())  # other models keep theirs for predict
    with pytest.raises(KeyboardInterrupt):
        model.fit(blobs(20_000, 2)[0])
    assert len(calls) < 100  # of more than 10,000
    assert not hasattr(model, "labels_")
    assert not any(new.name.startswith("gpudpc") for new in set(threading.enumerate()) - threads)


@pytest.mark.parametrize("watched", [False, True])
def test_progress_shows_only_to_a_person(monkeypatch, watched):
    screen = io.StringIO()
    screen.isatty = lambda: watched
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(monitor, "_QUIET_SECONDS", 0)
    DensityPeaks(method="classic").fit(X)
    assert ("rho" in screen.getvalue()) == watched


def test_small_inputs_do_not_wait_for_a_compiler():
    script = (
        "import sys; from gpudpc import DensityPeaks; from gpudpc.samples import blobs\n"
        "for method in ('auto', 'classic'): DensityPeaks(method=method).fit(blobs(1000, 20)[0])\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_text_column_does_not_hide_reordered_features():
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(text="words")
    model = DensityPeaks().fit(frame)
    assert_array_equal(model.predict(frame), model.labels_)
    with pytest.raises(InputError, match="same order"):
        model.predict(frame[frame.columns[::-1]])


def test_a_series_of_vectors():
    assert_array_equal(
        DensityPeaks().fit_predict(pd.Series(list(X))), DensityPeaks().fit_predict(X)
    )


@pytest.mark.parametrize(
    ("given", "advice"), [("x.npy", "files.read"), (["a cat", "a dog"], "embed")]
)
def test_paths_and_texts_get_advice(given, advice):
    with pytest.raises(InputError, match=advice):
        DensityPeaks().fit(given)


def test_a_failed_save_names_the_users_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz"):
        DensityPeaks().fit(X).save(tmp_path / "absent" / "model.npz")
