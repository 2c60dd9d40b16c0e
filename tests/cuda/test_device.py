"""Whole fits on CuPy: at full size on a card, and small or not at all on the emulator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.backends.arrays import to_host
from gpudpc.samples import blobs
from tests import emulator
from tests.classic.test_against_naive import check
from tests.engines import ENGINES

ROWS, FEATURES, TILE_ROWS = (3000, 200, 1300) if emulator.has_card() else (300, 20, 170)
X = blobs(ROWS, FEATURES, clusters=5, spread=2)[0]
VARIANTS = ["cupy:generic", "cupy:fused"]


def fitted(rows, backend="auto", **parameters):
    return DensityPeaks(5, method="classic", backend=backend, **parameters).fit(rows)


def assert_same_fit(model, expected):
    assert_allclose(to_host(model.rho_), expected.rho_, rtol=3e-4, atol=3e-4)
    assert_array_equal(to_host(model.labels_), expected.labels_)


@pytest.fixture
def torch(card):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture
def jax(card, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    return jax


def test_the_fused_kernels_pass_their_trial(cupy):
    assert cuda.describe().endswith("fused kernels")


@pytest.mark.parametrize("kernel", ["gaussian", "cutoff", "knn"])
@pytest.mark.parametrize("engine_name", ["cupy-generic", "cupy-fused"])
def test_tiles_of_many_blocks(cupy, engine_name, kernel):
    check(X, ENGINES[engine_name](TILE_ROWS), kernel=kernel)


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize("backend", VARIANTS)
def test_a_repeated_fit_gives_the_same_bits(card, backend, method):
    rows = blobs(60_000, 100, spread=3)[0]
    first, second = (DensityPeaks(50, method=method, backend=backend).fit(rows) for _ in range(2))
    for name in ("rho_", "delta_", "parent_", "labels_", "halo_"):
        assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("layout", ["C", "F"])
def test_results_lie_on_the_inputs_device(cupy, layout):
    device = cupy.cuda.Device(cupy.cuda.runtime.getDeviceCount() - 1)
    with device:
        rows = cupy.asarray(X, order=layout)
    model = fitted(rows)
    assert model.backend_ == "cupy"
    assert model.labels_.device == model.predict(rows[:9]).device == device
    assert cupy.cuda.Device().id == 0
    assert_same_fit(model, fitted(X, "numpy"))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_torch_tensors_are_not_copied(torch, dtype):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    rows = torch.tensor(X, device="cuda", dtype=getattr(torch, dtype), requires_grad=True)
    assert cuda.backend(rows, False).library.adopt(rows).data.ptr == rows.data_ptr()
    model = fitted(rows)
    assert (model.backend_, model.labels_.device) == ("cupy", rows.device)
    assert_same_fit(model, fitted(to_host(rows), "numpy"))
    assert torch.equal(model.predict(rows), model.labels_)


def test_jax_arrays_are_not_copied(jax):
    rows = jax.numpy.asarray(X)
    assert cuda.backend(rows, False).library.adopt(rows).data.ptr == rows.unsafe_buffer_pointer()
    model = fitted(rows)
    assert (model.backend_, model.labels_.devices()) == ("cupy", rows.devices())
    assert_same_fit(model, fitted(X, "numpy"))


def test_input_still_in_the_making_on_the_users_stream(card):
    cupy = card
    with cupy.cuda.Stream(non_blocking=True) as stream:
        rows, busy = cupy.zeros(X.shape, np.float32), cupy.ones((8192, 8192), np.float32)
        for _ in range(10):
            cupy.matmul(busy, busy)
        rows += cupy.asarray(X)
        model = fitted(rows)
        assert cupy.cuda.get_current_stream() == stream
        assert_same_fit(model, fitted(X, "numpy"))


def test_the_users_tf32_spoils_nothing_and_stays_set(cupy):
    from cupy._core import _routines_linalg as products

    before = products.get_compute_type(np.float32)
    tf32 = products.COMPUTE_TYPE_TF32
    products.set_compute_type(np.float32, tf32)
    try:
        check(X[:, :6], "cupy:generic")
        assert products.get_compute_type(np.float32) == tf32
    finally:
        products.set_compute_type(np.float32, before)


@pytest.mark.parametrize("backend", VARIANTS)
def test_input_streams_under_a_small_limit(card, backend):
    rows, pool = blobs(4000, 2048, clusters=5)[0], card.get_default_memory_pool()
    expected = fitted(rows, backend)
    pool.free_all_blocks()
    pool.set_limit(size=pool.used_bytes() + rows.nbytes * 19 // 10)
    try:
        assert isinstance(cuda.backend(None, False).library.adopt(rows), np.ndarray)
        assert_same_fit(fitted(rows, backend), expected)
    finally:
        pool.set_limit(size=0)
