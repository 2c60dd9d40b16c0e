"""Whether a device gets the fused primitives. It is settled once a process, by trying them."""

import threading
import warnings

from gpudpc.backends.cuda.launch import CupyLauncher, Launcher
from gpudpc.backends.cuda.startup import Track, note_compiled, untracked
from gpudpc.backends.generic import Kernels
from gpudpc.backends.library import Library

_MIN_CAPABILITY = 80
_TILE_ROWS = 16_384  # a fused tile is over so soon that a smaller one would wait for Python

_launchers: dict[int, Launcher | None] = {}  # by device; None where the trial failed
_trying = threading.Lock()


def best_kernels(library: Library, track: Track = untracked) -> Kernels:
    """The fused primitives if they work on this library's device, and else the generic ones."""
    device = library.device.id
    with _trying:
        if device not in _launchers:
            try:
                _launchers[device] = _tested_launcher(library, track)
            except MemoryError:
                raise  # it says nothing about the programs
            except Exception as error:
                _launchers[device] = None
                warnings.warn(
                    f"gpudpc uses generic CuPy on device {device}, which is slower, as its fused "
                    f"kernels cannot run there: {type(error).__name__}: {error}",
                    RuntimeWarning,
                    stacklevel=2,
                )
            note_compiled()
    launcher = _launchers[device]
    if launcher is None:
        return Kernels(library)
    from gpudpc.backends.cuda.kernels import FusedKernels

    library.tile_rows = _TILE_ROWS
    return FusedKernels(library, launcher)


def _tested_launcher(library: Library, track: Track) -> Launcher:
    capability = int(library.device.compute_capability)
    if capability < _MIN_CAPABILITY:
        raise RuntimeError(f"they need compute capability 8.0, and it has {capability / 10}")
    from gpudpc.backends.cuda.check import disagreement
    from gpudpc.backends.cuda.kernels import FusedKernels

    launcher = CupyLauncher(capability)
    with library.running():
        if primitive := disagreement(FusedKernels(library, launcher), track):
            raise RuntimeError(f"{primitive} disagrees with the generic code")
    return launcher
