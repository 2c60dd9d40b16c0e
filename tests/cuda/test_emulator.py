"""The emulator itself: it computes what NumPy does, counts truly, and refuses what a card would."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests import emulator

X = np.random.default_rng(0).normal(size=(37, 1100)).astype(np.float32)


@pytest.mark.parametrize(
    "compute",
    [
        lambda xp, x: xp.exp(x) * 2,
        lambda xp, x: x.astype(np.float16).astype(np.float32),
        lambda xp, x: xp.sum(x * x, axis=0),
        lambda xp, x: xp.argmin(x, axis=1),
        lambda xp, x: xp.nonzero(x.ravel() > 1)[0],
        lambda xp, x: xp.cumsum(x > 0, axis=1),
        lambda xp, x: xp.argsort(x, axis=1, kind="stable"),
        lambda xp, x: xp.searchsorted(xp.sort(x[0]), 2 * x[1]),
        lambda xp, x: x[:9] @ x.T,
        lambda xp, x: x.reshape(37, 11, 100) @ x.reshape(37, 100, 11),
    ],
)
def test_results_are_numpys(emulated, compute):
    assert_allclose(compute(emulated, emulated.asarray(X)).get(), compute(np, X), 1e-5, 1e-4)


def test_traffic_is_counted(emulated):
    with emulator.counting() as traffic:
        rows = emulated.asarray(X)
        with emulator.counting() as inner:
            largest = emulated.max(rows * 2)
        assert float(largest) == 2 * X.max()
        with emulated.cuda.Device(1):
            emulated.asarray(rows)
    assert (inner.launches, inner.waits, inner.to_device) == (2, 0, 0)
    assert (traffic.waits, traffic.to_device, traffic.to_host) == (1, X.nbytes, 4)
    assert traffic.between_devices == X.nbytes
    assert traffic.over(launches=2, to_host=3) == ["to_host: 4, for a budget of 3"]


def test_the_last_write_to_a_place_need_not_win(emulated):
    places = emulated.zeros(1, np.int64)
    places[emulated.zeros(3, np.int64)] = emulated.arange(3)
    assert_array_equal(places.get(), [0])


def test_devices_have_their_own_memory(emulated):
    from tests.emulator.runtime import machine

    with emulated.cuda.Device(1):
        rows = emulated.asarray(X)
    with pytest.raises(ValueError, match="device"):
        rows + 1
    with pytest.raises(MemoryError):
        emulated.empty(machine.memory + 1, np.uint8)


def test_a_new_process_gets_the_devices_that_it_may_see(emulated):
    script = (
        "import cupy; print(cupy.cuda.runtime.getDeviceProperties(0)['name'], cupy.ones(3).sum())"
    )
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output == "b'emulated card 1' 3.0\n"


def test_dask_workers_count_their_own_traffic(emulated):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        assert client.submit(lambda: float(emulated.asarray(X).max())).result() == X.max()
        (traffic,) = client.run(emulator.totals).values()
    assert traffic.to_device == X.nbytes
