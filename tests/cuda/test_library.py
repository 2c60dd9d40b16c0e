"""CupyLibrary's uploads, memory and streams, on the emulator."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal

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


@pytest.mark.parametrize("users", ["null", "ptds", "own"])
def test_each_task_waits_for_the_users_stream_and_ends_its_own(emulated, users, monkeypatch):
    from cupy_backends.cuda.api import runtime

    Stream, recorded, log = emulated.cuda.Stream, {}, []
    stream = getattr(Stream, users, None) or Stream()
    monkeypatch.setattr(runtime, "eventRecord", recorded.__setitem__)
    monkeypatch.setattr(runtime, "streamWaitEvent", lambda s, e: log.append((s, recorded[e])))
    monkeypatch.setattr(runtime, "streamSynchronize", lambda s: log.append((s, "ends")))
    library = choose("cupy:generic", 0, 0).library

    def task(_):
        with library.running():
            return emulated.cuda.get_current_stream().ptr

    with stream, library.running(), ThreadPoolExecutor(1) as pool:
        (worker,) = set(pool.map(task, range(2)))
        assert emulated.cuda.get_current_stream() is stream
    assert worker != stream.ptr
    assert log == [(worker, 0 if users == "ptds" else stream.ptr), (worker, "ends")] * 2


def test_the_input_is_uploaded_in_parts_only_if_it_fits(cupy, monkeypatch):
    monkeypatch.setattr("gpudpc.backends.cuda.library._UPLOAD_BYTES", 64)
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
