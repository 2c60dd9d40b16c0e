"""CuPy, and its primitives fused by Triton. Importing this package needs neither."""

from functools import cache

from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend


@cache
def why_missing() -> str | None:
    """Why CuPy cannot be used here, or None if it can."""
    try:
        import cupy
    except ImportError:
        return "CuPy is not installed; run: pip install 'gpudpc[cuda12]' (or 'gpudpc[cuda13]')"
    return None if cupy.cuda.is_available() else "CuPy finds no CUDA driver or device"


def describe() -> str:
    raise NotImplementedError


def backend(array: Array, fused: bool) -> Backend:
    raise NotImplementedError
