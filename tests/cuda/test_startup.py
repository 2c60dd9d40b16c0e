"""When `auto` takes a device, and what a user is told of one that cannot be used."""

import numpy as np
import pytest

from gpudpc.backends import choose as choosing
from gpudpc.backends import cuda
from gpudpc.backends.choose import choose
from gpudpc.backends.cuda import fusion, startup
from gpudpc.benchmark import cases
from gpudpc.errors import InputError
from gpudpc.samples import blobs


@pytest.fixture
def machine(emulated):
    from tests.emulator.runtime import machine

    return machine


@pytest.mark.parametrize(
    ("cpu_seconds", "on_device", "first", "later"),
    [
        (0.1, False, "numpy", "numpy"),
        (0.1, True, "numpy", "cupy"),
        (10, False, "numpy", "cupy"),
        (400, False, "cupy", "cupy"),
    ],
)
def test_auto_counts_the_compiling(
    emulated, monkeypatch, tmp_path, cpu_seconds, on_device, first, later
):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path / "new"))
    monkeypatch.setattr(choosing, "allowed_threads", lambda: 8)
    monkeypatch.setattr(fusion, "_launchers", {})
    monkeypatch.setattr(fusion, "_tested_launcher", lambda *_: None)
    array = (emulated if on_device else np).empty((1, 100))
    job = int(cpu_seconds * 8 * choosing._CPU_RATE / 100), 100, array
    assert choose("auto", *job).name == first
    cuda.describe()
    assert choose("auto", *job).name == later


def test_a_cache_that_cannot_be_written_stays_cold(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path / "file" / "cache"))
    startup.note_compiled()
    assert not startup.pays(10, in_use=True)


def assert_refused(reason):
    cuda.why_missing.cache_clear()
    assert choose("auto", 10**14, 768).name == "numpy"
    with pytest.raises(InputError, match=reason):
        choose("cupy", 0, 0)


@pytest.mark.parametrize(
    ("driver", "reason"),
    [
        (0, "no CUDA driver or device"),
        (11_080, r"for CUDA 13.*only 11\.8; update the driver$"),
        (12_040, r"for CUDA 13.*only 12\.4.*the cuda12 extra"),
        (13_000, "no CUDA driver or device"),
    ],
)
def test_an_old_driver_is_named(emulated, machine, monkeypatch, driver, reason):
    monkeypatch.setattr(machine, "driver_version", driver)
    monkeypatch.setattr(emulated.cuda.runtime, "runtimeGetVersion", lambda: 13_020)
    monkeypatch.setattr(emulated.cuda, "is_available", lambda: False)
    assert_refused(reason)


def test_a_card_that_cuda_13_has_dropped(emulated, monkeypatch):
    monkeypatch.setattr(emulated.cuda.nvrtc, "getSupportedArchs", lambda: (100, 120))
    assert_refused(r"capability 10\.0 or later, and the device has 9\.0.*cuda12")


def test_the_benchmark_sees_small_amounts_of_device_memory(emulated):
    emulated.get_default_memory_pool().free_all_blocks()
    X = blobs(1500, 16)[0]
    run = cases._measure(lambda: X, {"method": "classic", "backend": "cupy:generic"}, 1).run
    assert X.nbytes < run.device_bytes < 2**28
