"""The CUDA driver: modules, and launches of their functions."""

import os
from dataclasses import dataclass
from typing import Any

from cupy_backends.cuda.api import driver as api
from cupy_backends.cuda.libs import nvrtc

from tests.emulator import exports
from tests.emulator.runtime import machine
from tests.emulator.traffic import record

_MAX_GRID, _MAX_THREADS = (2**31 - 1, 65_535, 65_535), 1024

# By a module's path: from a kernel's name to its `run(grid, block, address of the arguments)`.
images = {}
_loaded = {}


@dataclass
class _Function:
    name: str
    run: Any
    device: int
    shared_bytes: int = 48 * 1024  # the most that a launch may ask for


def _load(path):
    handle = machine.handle()
    _loaded[handle] = images[os.fsdecode(path)], machine.device
    return handle


def _get_function(module, name):
    handle, (image, device) = machine.handle(), _loaded[module]
    _loaded[handle] = _Function(name, image(name), device)
    return handle


def _set_attribute(handle, attribute, value):
    if attribute == api.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        _loaded[handle].shared_bytes = value


def _launch(handle, *parameters):
    function, grid, block = _loaded[handle], parameters[:3], parameters[3:6]
    shared_bytes, stream, arguments, _ = parameters[6:]
    machine.check_stream(stream)
    assert function.device == machine.device, f"{function.name} was loaded on another device"
    assert all(0 < size <= limit for size, limit in zip(grid, _MAX_GRID, strict=True)), grid
    assert 0 < block[0] * block[1] * block[2] <= _MAX_THREADS, block
    assert shared_bytes <= function.shared_bytes, f"{function.name} asks for too much shared memory"
    record(kernel=function.name)
    function.run(grid, block, arguments)


def install():
    functions = {
        "moduleLoad": _load,
        "moduleLoadData": _load,
        "moduleUnload": lambda module: None,
        "moduleGetFunction": _get_function,
        "funcSetAttribute": _set_attribute,
        "launchKernel": _launch,
    }
    exports.replace(api, functions)
    compiler = {"getVersion": lambda: (12, 9), "getSupportedArchs": lambda: (50, 70, 80, 90, 120)}
    exports.replace(nvrtc, compiler)
