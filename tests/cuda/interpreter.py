"""The fused CUDA primitives on NumPy arrays, through Triton's interpreter.

Importing this module switches Triton to interpreting for the rest of the process.
"""

import os
import threading
from functools import cache

import numpy as np
import pytest

from gpudpc.backends.backend import Backend
from gpudpc.backends.cpu.library import NumpyLibrary
from tests import emulator

if emulator.has_card():
    pytest.skip("the programs run on the device itself here", allow_module_level=True)
os.environ["TRITON_INTERPRET"] = "1"
tl = pytest.importorskip("triton.language")

from triton.runtime import interpreter  # noqa: E402

from gpudpc.backends.cuda.kernels import FusedKernels  # noqa: E402
from gpudpc.backends.cuda.launch import Launcher  # noqa: E402

builder = interpreter.interpreter_builder
_one_at_a_time = threading.RLock()


@cache
def _ready(function):
    """The interpreter patches the language anew at each call, which takes most of its time."""
    interpreter._patch_lang(function.fn)
    tl.tensor.__index__ = lambda self: self.handle.data.item()  # 3.6's fails on NumPy 2.4
    return function.rewrite()


interpreter.InterpretedFunction.__call__ = lambda self, *a, **k: _ready(self)(*a, **k)


def _tensor(name, read):
    if isinstance(name, tuple):
        return tuple(_tensor(part, read) for part in name)
    kind = tl.str_to_ty(name, None)
    return tl.tensor(interpreter.TensorHandle(np.array([read(name)]), kind), kind)


def interpret(variant, blocks, read):
    """Run a program. `read(type's name)` gives each argument in turn, a pointer as a uint64."""
    tensors = _tensor(variant.types, read)
    constants = {name: tl.constexpr(value) for name, value in variant.constants}
    with _one_at_a_time, np.errstate(all="ignore"):
        builder.set_grid_dim(blocks, 1, 1)
        for block in range(blocks):
            builder.set_grid_idx(block, 0, 0)
            variant.program(*tensors, **constants)


def _confined(access, arrays):
    """A load or store that fails outside the arrays, where a device would fault or corrupt."""
    spans = np.array(sorted((a.ctypes.data, a.ctypes.data + a.nbytes) for a in arrays), np.uint64)

    def checked(pointers, *rest):
        mask = rest[access.__name__.endswith("store")]
        used = pointers.data[mask.data.astype(bool)]
        if used.size:
            inside = (spans[:, 0] <= used.min()) & (used.max() < spans[:, 1])
            assert inside.any(), "a program reaches outside its arrays"
        return access(pointers, *rest)

    return checked


class Interpreting(Launcher):
    def __init__(self, capability=90):
        super().__init__(capability)
        self.variants = set()

    def _run(self, variant, blocks, arguments):
        self.variants.add(variant)
        arrays = [each for each in arguments if each.ndim]
        assert all(array.flags.c_contiguous for array in arrays)
        values = (np.uint64(each.ctypes.data) if each.ndim else each for each in arguments)
        with _one_at_a_time, pytest.MonkeyPatch.context() as patch:
            for name in ("create_masked_load", "create_masked_store"):
                patch.setattr(builder, name, _confined(getattr(builder, name), arrays))
            interpret(variant, blocks, lambda _: next(values))


def backend(capability=90, hurry=True):
    library, launcher = NumpyLibrary(), Interpreting(capability)
    if hurry:
        launcher.split_rows = 128  # the interpreter's time goes by the number of blocks
    return Backend(library, FusedKernels(library, launcher))
