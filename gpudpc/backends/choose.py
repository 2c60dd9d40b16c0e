"""From a backend's name and the input to a backend."""

from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from array_api_compat import array_namespace, device, is_jax_array, is_numpy_array, is_torch_array

from gpudpc.backends import cuda
from gpudpc.backends.arrays import Array, on_cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.library import Library
from gpudpc.errors import InputError

NAMES = ("auto", "numpy", "cupy", "torch")
VARIANTS = ("", "generic", "fused")

# With fewer pairs than this, loading compiled code takes longer than it saves.
_FUSED_PAIRS = 4000**2
# With fewer multiplications than this, starting a device takes longer than it saves.
_DEVICE_WORK = 10**11
_TORCH_MISSING = "PyTorch is not installed; run: pip install 'gpudpc[torch]'"


class Availability(NamedTuple):
    name: str
    usable: bool
    detail: str


def survey() -> list[Availability]:
    """Every backend, with what it runs on or why it is missing."""
    cores = (
        f"NumPy {version('numpy')}, Numba {version('numba')}, {NumpyLibrary().threads()} threads"
    )
    missing = cuda.why_missing()
    has_torch = find_spec("torch") is not None
    return [
        Availability("numpy", True, cores),
        Availability("cupy", missing is None, missing or cuda.describe()),
        Availability(
            "torch", has_torch, f"PyTorch {version('torch')}" if has_torch else _TORCH_MISSING
        ),
    ]


def choose(request: str | Backend, pairs: int, features: int, array: Array = None) -> Backend:
    """The backend for a job of this size on `array`, the input if that is one array.

    A name may end in ":generic" or ":fused" to fix the primitives, as benchmarks do.
    """
    if isinstance(request, Backend):
        return request
    name, _, variant = str(request).partition(":")
    if name not in NAMES or variant not in VARIANTS:
        raise InputError(f"backend must be one of {', '.join(NAMES)}; got {request!r}")
    if name == "auto":
        if _is_other_library(array):
            xp = array_namespace(array)
            return Backend.generic(Library(xp.__name__, xp, device(array)))
        name = _automatic_name(array, pairs * features)
    if name == "torch":
        return _torch(array)
    if name == "cupy":
        if missing := cuda.why_missing():
            raise InputError(f"backend 'cupy' cannot be used: {missing}")
        return cuda.backend(array, fused=variant != "generic")
    return _numpy(fused=variant == "fused" or (not variant and pairs >= _FUSED_PAIRS))


def _is_other_library(array: Array) -> bool:
    known = is_numpy_array(array) or is_jax_array(array) or on_cuda(array)
    return hasattr(array, "__array_namespace__") and not known


def _automatic_name(array: Array, work: int) -> str:
    if (on_cuda(array) or work >= _DEVICE_WORK) and cuda.why_missing() is None:
        return "cupy"
    return "torch" if on_cuda(array) and is_torch_array(array) else "numpy"


def _numpy(fused: bool) -> Backend:
    library = NumpyLibrary()
    if not fused:
        return Backend.generic(library)
    from gpudpc.backends.cpu.kernels import FusedKernels

    return Backend(library, FusedKernels(library))


def _torch(array: Array) -> Backend:
    if find_spec("torch") is None:
        raise InputError(f"backend 'torch' cannot be used: {_TORCH_MISSING}")
    import torch

    from gpudpc.backends.torch import TorchLibrary

    if is_torch_array(array):
        return Backend.generic(TorchLibrary(array.device if on_cuda(array) else "cpu"))
    return Backend.generic(TorchLibrary("cuda" if torch.cuda.is_available() else "cpu"))
