"""Build and "launch" every program for a compute capability and a driver, and print the facts.

It runs in a process of its own, as one that has interpreted Triton cannot compile it. The
launcher is the real one; only CuPy's `RawModule` is a stand-in, which notes each launch.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import triton

from gpudpc.backends.cpu.library import NumpyLibrary
from gpudpc.backends.cuda import check
from gpudpc.backends.cuda.configuration import Configuration
from gpudpc.backends.cuda.kernels import FUSED, FusedKernels
from gpudpc.backends.cuda.launch import CupyLauncher

functions = []


class Function:
    def __init__(self, cubin, name):
        tool = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin]
        usage = subprocess.run(tool, capture_output=True, text=True, check=True).stdout
        ptx = cubin.with_suffix(".ptx").read_text()
        entry = re.search(rf"\.entry {name}\((.*?)\)", ptx, re.DOTALL)[1]
        self.facts = {
            "name": name,
            # Before CUDA 13, only some cubins named it.
            "assembler": max(
                map(int, re.findall(rb"release (\d+)\.", cubin.read_bytes())), default=12
            ),
            "stack": int(re.search(r"STACK:(\d+)", usage)[1]),
            "parameters": [
                "pointer" if ".ptr" in line else re.search(r"\.param \.(\w+)", line)[1]
                for line in entry.split(",")
            ],
            "threads": int(re.search(r"\.reqntid (\d+)", ptx)[1]),
            "shared": json.loads(cubin.with_suffix(".json").read_text())["shared"],
            "instructions": sorted(
                set(re.findall(r"\b(tcgen05|wgmma|mma|cp\.async|atom|red)\.", ptx))
            ),
            "launches": [],
        }
        functions.append(self)

    def __call__(self, grid, block, arguments, *, shared_mem):
        self.facts["launches"].append(
            {
                "grid": grid,
                "block": block,
                "arguments": [_passed_as(argument) for argument in arguments],
                "shared": shared_mem,
                "allowed": self.max_dynamic_shared_size_bytes,
            }
        )


def _passed_as(argument):
    """CuPy passes an array or None as a pointer, and a NumPy scalar in its own size."""
    if argument is None or isinstance(argument, np.ndarray):
        return "pointer"
    return {np.int32: "u32", np.float32: "f32", np.float64: "f64"}[type(argument)]


def raw_module(*, path):
    return SimpleNamespace(get_function=lambda name: Function(Path(path), name))


if __name__ == "__main__":
    runtime = SimpleNamespace(driverGetVersion=lambda: 1000 * int(sys.argv[2]))
    sys.modules["cupy"] = SimpleNamespace(
        RawModule=raw_module, cuda=SimpleNamespace(runtime=runtime), ndarray=type("ndarray", (), {})
    )
    configuration = Configuration(*map(int, sys.argv[3:])) if sys.argv[3:] else None
    launcher = CupyLauncher(int(sys.argv[1]), configuration)
    with np.errstate(all="ignore"):
        list(check.results(FusedKernels(NumpyLibrary(), launcher), FUSED))
    print(json.dumps([function.facts for function in functions]))
