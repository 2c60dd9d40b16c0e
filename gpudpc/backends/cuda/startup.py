"""What it costs to start on a device. Most of that is compiling, which is done only once."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Wraps steps in a progress bar, given how many there are and what to call them.
type Track = Callable[[Iterable[Any], int, str], Iterable[Any]]

_COMPILING_SECONDS = 40.0
_LOADING_SECONDS = 2.0  # importing CuPy and Triton, making a context, and the trial


def untracked(steps: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return steps


def pays(cpu_seconds: float, in_use: bool) -> bool:
    """Whether a device would start before the CPU was done. One that is `in_use` has started."""
    if cpu_seconds >= _COMPILING_SECONDS:
        return True
    return (in_use or cpu_seconds >= _LOADING_SECONDS) and _marker().exists()


def note_compiled() -> None:
    # Where this cannot be written, neither can the kernels beside it.
    with suppress(OSError):
        _marker().parent.mkdir(parents=True, exist_ok=True)
        _marker().touch()


def _marker() -> Path:
    """An empty file in CuPy's kernel cache, named after the installed code that fills it."""
    origins = [spec.origin for name in ("gpudpc", "cupy", "triton") if (spec := find_spec(name))]
    installed = [(origin, Path(origin).stat().st_mtime) for origin in origins if origin]
    folder = os.environ.get("CUPY_CACHE_DIR") or Path.home() / ".cupy" / "kernel_cache"
    return Path(folder, f"gpudpc-{hashlib.sha256(repr(installed).encode()).hexdigest()[:16]}")
