"""Triton's programs: CuPy launches them as on a card, and the interpreter runs them."""

import ctypes
import itertools
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

from gpudpc.backends.cuda import launch
from tests.emulator import driver
from tests.emulator.runtime import machine, view

_DTYPES = {"i32": "i4", "i64": "i8", "fp32": "f4", "fp64": "f8"}


class _Metadata(NamedTuple):
    shared: int = 96 * 1024  # more than a kernel gets without asking
    num_warps: int = 8
    global_scratch_size: int = 0
    profile_scratch_size: int = 0


def _run(variant, grid, block, arguments):
    from tests.cuda.interpreter import interpret

    addresses = ctypes.cast(arguments, ctypes.POINTER(ctypes.c_void_p))
    places = itertools.count()

    def read(name):
        value = view(addresses[next(places)], _DTYPES.get(name, "u8"), ())[()]
        if name.startswith("*") and value:
            assert machine.device_of(int(value)) == machine.device, "an array is on another device"
            assert name != "*fp16" or value % 16 == 0, "an operand is not aligned"
        return value

    interpret(variant, grid[0], read)
    assert read("*i8") == read("*i8") == 0, "the scratch pointers are missing"


def _build(variant, capability, driver_version):
    name, path = variant.program.fn.__name__, f"interpreted-{machine.handle()}.cubin"
    driver.images[path] = lambda _: partial(_run, variant)
    ptx = f".entry {name}({'.param ' * (len(list(launch._leaves(variant.types))) + 2)})"
    files = {f"{name}.cubin": path}
    return SimpleNamespace(name=name, metadata=_Metadata(), metadata_group=files, asm={"ptx": ptx})


def install():
    launch.Variant.build = _build
    launch.CupyLauncher.split_rows = 128  # the interpreter's time goes by the number of blocks
