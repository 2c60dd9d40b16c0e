"""CupyLibrary's own logic, with NumPy standing in for the device. Calls must fit the real CuPy."""

import inspect
import sys
import threading
from collections import defaultdict
from contextlib import nullcontext
from types import SimpleNamespace

import array_api_compat.numpy
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpudpc import DensityPeaks
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile
from gpudpc.samples import blobs
from tests.classic.test_against_naive import check


class Waits(AssertionError):
    pass


class OnDevice(np.ndarray):
    def set(self, values):
        self[...] = values


class Unreadable(np.ndarray):
    """Fails wherever a CuPy array would make the host wait."""

    def _wait(self, *_):
        raise Waits

    __bool__ = __float__ = __int__ = __index__ = item = tolist = nonzero = argpartition = _wait

    def __getitem__(self, index):
        if getattr(index, "dtype", None) == np.bool_:
            raise Waits
        return super().__getitem__(index)

    def __array_function__(self, function, *rest):
        if function.__name__ in {"nonzero", "flatnonzero", "unique", "bincount", "argsort", "sort"}:
            raise Waits
        result = super().__array_function__(function, *rest)
        return result.view(Unreadable) if isinstance(result, np.ndarray) else result


class Device(nullcontext):
    id, mem_info = 0, (2**30 - 3, 2**31)

    def synchronize(self):
        pass


class StandIn:
    """NumPy, behind the names and signatures of the real CuPy."""

    def __init__(self, real):
        self._real, self._here, self.log = real, threading.local(), []
        self.pool = SimpleNamespace(
            free_bytes=lambda: 5, used_bytes=lambda: 7, get_limit=lambda: 0, free_all_blocks=id
        )
        stand_in = self

        class Stream:
            def __init__(self, non_blocking=False):
                pass

            def __enter__(self):
                stand_in._here.stream = self

            def __exit__(self, *_):
                del stand_in._here.stream

            def record(self):
                return self

            def wait_event(self, event):
                stand_in.log.append((self, "waits for", event))

            def synchronize(self):
                stand_in.log.append((self, "ends"))

        Stream.null, Stream.ptds = Stream(), Stream()
        self.cuda = SimpleNamespace(
            Device=Device,
            Stream=Stream,
            get_current_stream=lambda: getattr(self._here, "stream", Stream.null),
        )

    def get_default_memory_pool(self):
        return self.pool

    def empty(self, shape, dtype):
        return np.empty(shape, dtype).view(OnDevice)

    def __getattr__(self, name):
        def call(*arguments, **options):
            inspect.signature(getattr(self._real, name)).bind(*arguments, **options)
            result = getattr(np, name)(*arguments, **options)
            return result.view(Unreadable) if isinstance(arguments[0], Unreadable) else result

        return call


def gemm(transa, transb, a, b, out):
    assert (transa, transb, a.ndim, b.ndim, a.dtype) == ("N", "N", 2, 2, b.dtype)
    return np.matmul(a, b, out=out.view(np.ndarray))


@pytest.fixture
def fake(monkeypatch):
    fake = StandIn(pytest.importorskip("cupy"))
    from gpudpc.backends.cuda import library, streams

    monkeypatch.setitem(sys.modules, "cupy.cublas", SimpleNamespace(gemm=gemm))
    monkeypatch.setattr(streams, "_IDLE", defaultdict(list))
    for module in (library, streams):
        monkeypatch.setattr(module, "cupy", fake)
    fake.library = library.CupyLibrary()
    fake.library.xp, fake.library.device = array_api_compat.numpy, Device()
    monkeypatch.setattr("array_api_compat.common._helpers._check_device", lambda *_: None)
    monkeypatch.setattr("array_api_compat.common._aliases._check_device", lambda *_: None)
    return fake


@pytest.mark.parametrize("kernel", ["gaussian", "knn"])
def test_a_whole_fit(fake, kernel):
    fake.library.tile_rows = 200
    check(blobs(500, 8, clusters=4, spread=2)[0], Backend.generic(fake.library), kernel=kernel)


@pytest.mark.parametrize("users", ["null", "ptds", "own"])
def test_each_task_waits_for_the_users_stream_and_ends_its_own(fake, users):
    Stream = fake.cuda.Stream
    stream = getattr(Stream, users, None) or Stream()
    with stream:
        DensityPeaks(2, method="classic", backend=Backend.generic(fake.library)).fit(
            blobs(60, 3)[0]
        )
        assert fake.cuda.get_current_stream() is stream
    workers = {entry[0] for entry in fake.log}
    assert 1 <= len(workers) <= fake.library.threads()
    assert stream not in workers
    for worker in workers:
        steps = [entry[1:] for entry in fake.log if entry[0] is worker]
        task = [("waits for", Stream.null if users == "ptds" else stream), ("ends",)]
        assert steps == task * (len(steps) // 2)


def test_the_input_is_uploaded_in_parts_only_if_it_fits(fake, monkeypatch):
    monkeypatch.setattr("gpudpc.backends.cuda.library._UPLOAD_BYTES", 64)
    X = np.arange(303, dtype=">i2").reshape(3, 101).T
    whole = fake.library.adopt(X)
    assert (type(whole), whole.dtype, whole.flags.c_contiguous) == (OnDevice, np.int16, True)
    assert_array_equal(whole, X)
    fake.pool.get_limit = lambda: 1000
    assert type(fake.library.adopt(X)) is np.ndarray


def test_free_memory_counts_the_pool_and_its_limit(fake):
    assert fake.library.free_memory() == 2**30
    fake.pool.get_limit = lambda: 100
    assert fake.library.free_memory() == 88


def test_generic_primitives_never_wait_for_the_device(fake, monkeypatch):
    monkeypatch.setattr(fake.library, "matmul", np.matmul)
    kernels, precision = Backend.generic(fake.library).kernels, Precision("product", "float32")
    X, numbers = blobs(200, 4)[0].view(Unreadable), np.arange(200).view(Unreadable)
    operands = (kernels.operand(X, Frame(1, True, True), precision, X[0], side) for side in (0, 1))
    tile = Tile(precision, *operands, numbers)
    sides = [
        *kernels.kernel_sums(tile, DensityKernel("gaussian", 1.0, True), True),
        *kernels.kernel_sums(tile, DensityKernel("cutoff", 1.0, True), True),
        *kernels.nearest(tile, 5, X[:, 0], X[:, 0]),
        kernels.masked_minimum(tile, numbers),
        kernels.first_foreign(tile, 1.0, numbers, numbers),
    ]
    assert all(isinstance(side[0], Unreadable) for side in sides)
    with pytest.raises(Waits):
        kernels.between(tile, 0.0, 1.0)
