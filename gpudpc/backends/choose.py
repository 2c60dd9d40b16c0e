"""From a backend's name and the input to a backend."""

from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from array_api_compat import array_namespace, device, is_jax_array, is_numpy_array, is_torch_array

from gpudpc.backends import cuda
from gpudpc.backends.arrays import Array, on_cuda
from gpudpc.backends.backend import Backend
from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.cpu.threads import allowed_threads
from gpudpc.backends.cuda import startup
from gpudpc.backends.cuda.startup import Track, untracked
from gpudpc.backends.library import Library
from gpudpc.errors import InputError

NAMES = ("auto", "numpy", "cupy", "torch")
VARIANTS = ("", "generic", "fused")

# With fewer pairs than this, loading compiled code takes longer than it saves.
_FUSED_PAIRS = 4000**2
# Pairs × features that one thread of a CPU gets through in a second.
_CPU_RATE = 10**11
_TORCH_MISSING = "PyTorch is not installed; run: pip install 'gpudpc[torch]'"


class Availability(NamedTuple):
    name: str
    usable: bool
    detail: str


def list_backends(track: Track = untracked) -> list[Availability]:
    """Every backend, with what it runs on or why it is missing."""
    cores = (
        f"NumPy {version('numpy')}, Numba {version('numba')}, {NumpyLibrary().threads()} threads"
    )
    missing = cuda.why_missing()
    has_torch = find_spec("torch") is not None
    return [
        Availability("numpy", True, cores),
        Availability("cupy", missing is None, missing or cuda.describe(track)),
        Availability(
            "torch", has_torch, f"PyTorch {version('torch')}" if has_torch else _TORCH_MISSING
        ),
    ]


def choose(
    request: str | Backend, pairs: int, features: int, array: Array = None, track: Track = untracked
) -> Backend:
    """The backend for a job of this size on `array`, the input if that is one array.

    A name may end in ":generic" or ":fused" to fix the primitives, as benchmarks do.
    `track` shows the progress of compiling.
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
        if missing := cuda.why_missing(cuda.device_of(array)):
            raise InputError(f"backend 'cupy' cannot be used: {missing}")
        return cuda.backend(array, variant != "generic", track)
    return _numpy(fused=variant == "fused" or (not variant and pairs >= _FUSED_PAIRS))


def _is_other_library(array: Array) -> bool:
    known = is_numpy_array(array) or is_jax_array(array) or on_cuda(array)
    return hasattr(array, "__array_namespace__") and not known


def _automatic_name(array: Array, work: int) -> str:
    device = cuda.device_of(array)
    cpu_seconds = work / (_CPU_RATE * allowed_threads())
    if startup.pays(cpu_seconds, in_use=device is not None) and cuda.why_missing(device) is None:
        return "cupy"
    return "torch" if device is not None and is_torch_array(array) else "numpy"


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
