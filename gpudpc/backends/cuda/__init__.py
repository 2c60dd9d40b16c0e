"""CuPy, and its primitives fused by Triton. Importing this package needs neither."""

from functools import cache
from importlib.util import find_spec

from gpudpc.backends.arrays import Array, on_cuda
from gpudpc.backends.backend import Backend

_INSTALL = "run: pip install 'gpudpc[cuda12]' (or 'gpudpc[cuda13]')"


@cache
def why_missing() -> str | None:
    """Why CuPy cannot be used here, or None if it can."""
    if find_spec("cupy") is None:
        return f"CuPy is not installed; {_INSTALL}"
    try:
        import cupy

        if not cupy.cuda.is_available():
            return "CuPy finds no CUDA driver or device"
        # CuPy looks for these two libraries only when it first needs them.
        import cupy.cublas

        cupy.cuda.nvrtc.getVersion()
    except Exception as error:
        return f"CuPy cannot load its CUDA libraries ({type(error).__name__}); {_INSTALL}"
    return None


def describe() -> str:
    """CuPy's version, the current device, and whether the fused kernels work there."""
    import cupy

    chosen = backend(None, fused=True)
    facts = cupy.cuda.runtime.getDeviceProperties(chosen.device.id)
    return (
        f"CuPy {cupy.__version__}, {facts['name'].decode()} "
        f"({facts['totalGlobalMem'] / 1e9:.0f} GB; {cupy.cuda.runtime.getDeviceCount()} visible), "
        f"{'fused' if chosen.kernels.fused else 'generic'} kernels"
    )


def backend(array: Array, fused: bool) -> Backend:
    """CuPy on the device where the array lies, or else on the current one."""
    from gpudpc.backends.cuda.fusion import best_kernels
    from gpudpc.backends.cuda.library import CupyLibrary

    library = CupyLibrary(array.__dlpack_device__()[1] if on_cuda(array) else None)
    return Backend(library, best_kernels(library)) if fused else Backend.generic(library)
