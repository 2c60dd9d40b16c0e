"""CuPy, and its primitives fused by Triton. Importing this package needs neither."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec

from gpudpc.backends.arrays import Array, on_cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.cuda.startup import Track, untracked

_INSTALL = "run: pip install 'gpudpc[cuda12]' (or 'gpudpc[cuda13]')"


def device_of(array: Array) -> int | None:
    """The number of the CUDA device on which the array lies, or None."""
    return array.__dlpack_device__()[1] if on_cuda(array) else None


@cache
def why_missing(device: int | None = None) -> str | None:
    """Why CuPy cannot be used on this device, or on the current one. None if it can."""
    if find_spec("cupy") is None:
        return f"CuPy is not installed; {_INSTALL}"
    try:
        import cupy

        if not cupy.cuda.is_available():
            return _why_no_device()
        # CuPy looks for cuBLAS and NVRTC only when it first needs them.
        import cupy.cublas

        oldest = min(cupy.cuda.nvrtc.getSupportedArchs())
        capability = int(cupy.cuda.Device(device).compute_capability)
    except Exception as error:
        return f"CuPy cannot load its CUDA libraries ({type(error).__name__}); {_INSTALL}"
    if capability < oldest:
        return (
            f"this CuPy compiles for compute capability {oldest / 10} or later, and the device "
            f"has {capability / 10}; the cuda12 extra goes back to 5.0"
        )
    return None


def _why_no_device() -> str:
    from cupy.cuda import runtime

    # Both are 1000 × major + 10 × minor. The driver's is 0 if there is none.
    driver, needed = runtime.driverGetVersion(), runtime.runtimeGetVersion() // 1000
    if not 0 < driver < 1000 * needed:
        return "CuPy finds no CUDA driver or device"
    return (
        f"this CuPy is built for CUDA {needed}, and the driver supports only "
        f"{driver // 1000}.{driver % 1000 // 10}; update the driver"
        + (", or install the cuda12 extra instead" if driver // 1000 == 12 else "")
    )


def describe(track: Track = untracked) -> str:
    """CuPy's version, the current device, and whether the fused kernels work there."""
    import cupy

    chosen = backend(None, fused=True, track=track)
    facts = cupy.cuda.runtime.getDeviceProperties(chosen.device.id)
    return (
        f"CuPy {cupy.__version__}, {facts['name'].decode()} "
        f"({facts['totalGlobalMem'] / 1e9:.0f} GB; {cupy.cuda.runtime.getDeviceCount()} visible), "
        f"{'fused' if chosen.kernels.fused else 'generic'} kernels"
    )


def backend(array: Array, fused: bool, track: Track = untracked) -> Backend:
    """CuPy on the device where the array lies, or else on the current one."""
    from gpudpc.backends.cuda.fusion import best_kernels
    from gpudpc.backends.cuda.library import CupyLibrary

    library = CupyLibrary(device_of(array))
    return Backend(library, best_kernels(library, track)) if fused else Backend.generic(library)


@contextmanager
def releasing_memory() -> Iterator[None]:
    """Afterwards, give back what CuPy's pools hold unused, as no other library can reach that."""
    try:
        yield
    finally:
        if library := sys.modules.get(f"{__name__}.library"):
            library.release_pools()
