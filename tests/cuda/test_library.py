"""CupyLibrary's uploads, memory and streams, on the emulator."""

from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile
from gpudpc.samples import blobs
from tests import emulator


@contextmanager
def pool_limited(cupy, spare):
    pool = cupy.get_default_memory_pool()
    pool.set_limit(size=pool.used_bytes() + spare)
    try:
        yield
    finally:
        pool.set_limit(size=0)


def test_all_work_is_queued_on_the_users_stream(emulated, monkeypatch):
    from cupy_backends.cuda.api import driver

    streams, launch = set(), driver.launchKernel
    monkeypatch.setattr(driver, "launchKernel", lambda *a: (streams.add(a[8]), launch(*a)))
    with emulated.cuda.Stream(non_blocking=True) as stream:
        DensityPeaks(2, method="classic", backend="cupy:generic").fit(blobs(60, 3)[0])
    assert streams == {stream.ptr}


def test_the_host_runs_only_a_little_ahead_of_its_uploads(emulated, monkeypatch):
    monkeypatch.setattr("gpudpc.backends.cuda.library._UPLOAD_BYTES", 1000)
    library = choose("cupy:generic", 0, 0).library
    for blocks, waits in (5, 0), (30, 10):
        with emulator.counting() as traffic:
            for _ in range(blocks):
                library.asarray(np.zeros(400, np.uint8))
        assert traffic.waits == waits


def test_the_input_is_uploaded_in_parts_only_if_it_fits(cupy, monkeypatch):
    monkeypatch.setattr("gpudpc.backends.cuda.library._STAGING_BYTES", 64)
    library = choose("cupy:generic", 0, 0).library
    X = np.arange(303, dtype=">i2").reshape(3, 101).T
    whole = library.adopt(X)
    assert (type(whole), whole.dtype, whole.flags.c_contiguous) == (cupy.ndarray, np.int16, True)
    assert_array_equal(whole.get(), X)
    with pool_limited(cupy, 1000):
        assert type(library.adopt(X)) is np.ndarray


def test_free_memory_counts_the_pool_and_its_limit(emulated, monkeypatch):
    from tests.emulator.runtime import machine

    library, pool = choose("cupy:generic", 0, 0).library, emulated.get_default_memory_pool()
    emulated.empty(2**20, np.uint8)
    monkeypatch.setattr(machine, "memory", pool.used_bytes() + 2**24)
    assert library.free_memory() == 2**24
    with pool_limited(emulated, 100):
        assert library.free_memory() == 96


def test_generic_primitives_never_wait_for_the_device(emulated):
    kernels, precision = choose("cupy:generic", 0, 0).kernels, Precision("product", "float32")
    X, numbers = emulated.asarray(blobs(200, 4)[0]), emulated.arange(200)
    with emulator.counting() as traffic:
        frame = Frame(1, True, True)
        tile = Tile(
            precision, *(kernels.operand(X, frame, precision, X[0], n) for n in (0, 1)), numbers
        )
        kernels.kernel_sums(tile, DensityKernel("gaussian", 1.0, True), True)
        kernels.kernel_sums(tile, DensityKernel("cutoff", 1.0, True), True)
        kernels.nearest(tile, 5, X[:, 0], X[:, 0])
        kernels.masked_minimum(tile, numbers)
        kernels.first_foreign(tile, 1.0, numbers, numbers)
    assert traffic.launches
    assert not traffic.over(waits=0, to_host=0)


def test_bfloat16_travels_narrow(emulated):
    X = np.arange(12).reshape(3, 4).astype(pytest.importorskip("ml_dtypes").bfloat16)
    library = choose("cupy:generic", 0, 0).library
    with emulator.counting() as traffic:
        block = library.asarray(library.adopt(X))
    assert (traffic.to_device, block.dtype) == (X.nbytes, np.float32)
    assert_array_equal(block.get(), X.astype(np.float32))
