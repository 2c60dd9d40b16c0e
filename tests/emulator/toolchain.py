"""Shared libraries from C++ text, kept on disk. Processes may share the folder."""

import hashlib
import os
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

INCLUDE = Path(__file__).with_name("include")
_CUPY_INCLUDE = Path(find_spec("cupy").origin).parent / "_core" / "include"
_FLAGS = (
    *("-std=c++17", "-O1", "-w", "-pipe", "-fPIC", "-fpermissive", "-fwrapv", "-fno-exceptions"),
    # Each library keeps its symbols to itself, as CuPy gives many kernels the same name.
    *("-fno-strict-aliasing", "-fvisibility=hidden", "-fno-gnu-unique", "-fno-threadsafe-statics"),
    *(f"-I{INCLUDE}", f"-I{_CUPY_INCLUDE}"),
)


def shared_library(source, prelude=False):
    """The path of the compiled source. The prelude gives it CUDA's built-ins."""
    path = folder() / f"{_digest(source)}.so"
    if not path.exists():
        first = ["-include", _precompiled_prelude()] if prelude else []
        # Python has loaded the C libraries already, and linking them is half of a short build.
        _compile(path, source, *first, "-shared", "-nostdlib", "-x", "c++", "-", "-lgcc")
    return path


def _precompiled_prelude():
    path = folder() / "prelude.h.gch"
    if not path.exists():
        _compile(path, "", "-x", "c++-header", INCLUDE / "prelude.h")
    return path.with_suffix("")


def _compile(target, source, *arguments):
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        output = Path(scratch, target.name)
        command = ["g++", *_FLAGS, *arguments, "-o", output]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            kept = target.with_suffix(".cpp")
            kept.write_text(source)
            raise SystemError(f"the emulator cannot compile {kept}:\n{done.stderr[:3000]}")
        output.replace(target)


@cache
def folder():
    """One for each version of the compiler and the headers."""
    headers = sorted([*INCLUDE.rglob("*.*"), *_CUPY_INCLUDE.glob("cupy/*.cuh")])
    compiler = subprocess.run(["g++", "--version"], capture_output=True, text=True).stdout
    version = _digest(compiler, *_FLAGS[:-2], *(header.read_text() for header in headers))
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = home / "gpudpc-emulator" / version
    path.mkdir(parents=True, exist_ok=True)
    return path


def _digest(*texts):
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:24]
