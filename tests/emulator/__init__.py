"""The real CuPy on host memory, for machines with no GPU. docs/cuda.md says what it can show.

    with emulator.running() as cupy:            # two devices, here and in new processes
        rows = cupy.asarray(X)
        with emulator.counting() as traffic:
            DensityPeaks(backend="cupy:generic").fit(rows)
    assert not traffic.over(launches=5000, waits=200)

CuPy's calls to the CUDA runtime, the driver, cuBLAS and Thrust come here, and g++ compiles the
kernels that it generates. Triton's programs go through CuPy's launcher into Triton's interpreter.
"""

import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

from gpudpc.backends import cuda
from gpudpc.backends.cuda import startup
from tests.emulator.traffic import Traffic, counting, totals

__all__ = ["Traffic", "counting", "has_card", "running", "start", "totals", "why_not"]

_HERE = Path(__file__).resolve().parent


@cache
def has_card():
    """Whether this machine has a real device. If so, nothing is emulated."""
    if not find_spec("cupy"):
        return False
    from cupy_backends.cuda.api import runtime

    try:
        return runtime.getDeviceCount() > 0
    except runtime.CUDARuntimeError:
        return False


def why_not():
    """Why the emulator cannot run here, or None."""
    if has_card():
        return "this machine has a real device"
    if sys.platform != "linux" or not find_spec("cupy") or not shutil.which("g++"):
        return "the emulator needs Linux, CuPy and g++"
    return None


def start():
    """Show the devices for the rest of this process, and return CuPy."""
    if reason := why_not():
        raise RuntimeError(reason)
    _install()
    import cupy

    _set_available(None)
    return cupy


@contextmanager
def running():
    """CuPy with its devices, for this block and for Python processes started in it.

    Arrays and backends go on working afterwards, but `auto` no longer finds a device. In a test,
    this skips where there can be no emulator.
    """
    if reason := why_not():
        import pytest

        pytest.skip(reason)
    paths = [_HERE / "site", _HERE.parents[1], os.environ.get("PYTHONPATH")]
    path, before = os.pathsep.join(map(str, filter(None, paths))), cuda.why_missing() is None
    cupy = start()
    try:
        with mock.patch.dict(os.environ, PYTHONPATH=path):
            yield cupy
    finally:
        _set_available(before)


@cache
def _install():
    os.environ["TRITON_INTERPRET"] = "1"
    from tests.emulator import driver, fused, kernels, libraries, runtime, toolchain

    # So `auto` takes the kernels for compiled, and CuPy's own cache learns nothing false.
    os.environ["CUPY_CACHE_DIR"] = str(toolchain.folder())
    startup.note_compiled()

    for part in (runtime, driver, libraries, kernels, fused):
        part.install()


def _set_available(answer):
    """What `cupy.cuda.is_available` remembers. With None, it counts the devices again."""
    sys.modules["cupy.cuda"]._available = answer
    cuda.why_missing.cache_clear()
