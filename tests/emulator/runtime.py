"""The CUDA runtime: devices, memory, streams and events. All work is done as it is queued."""

import ctypes
import itertools
import os
import threading
import time
from functools import cached_property

import numpy as np
from cupy_backends.cuda.api import runtime as api

from tests.emulator import exports
from tests.emulator.traffic import record

DEVICES = 2
_ALIGNMENT = 512
_OUT_OF_MEMORY, _INVALID_DEVICE, _INVALID_HANDLE, _NO_DEVICE = 2, 101, 400, 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


class Machine:
    """Tests may patch `capability`, `memory` and `driver_version`."""

    capability = 90
    memory = 8 * 10**9  # of each device
    driver_version = 12_090

    def __init__(self):
        self._thread = threading.local()
        self._handles = itertools.count(100)  # the lowest numbers name the default streams
        self._blocks = {}  # by address: the device, or None for pinned memory, and the bytes
        self._streams = {}  # the device of each
        self._events = {}  # when each was recorded

    @cached_property
    def cards(self):
        """The card behind each device. As in the driver, the first call settles this for good."""
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        if listed is None:
            return list(range(DEVICES))
        known = [str(card) for card in range(DEVICES)]
        return list(map(int, itertools.takewhile(known.__contains__, listed.split(","))))

    @property
    def device(self):
        if not self.cards:
            raise api.CUDARuntimeError(_NO_DEVICE)
        return getattr(self._thread, "device", 0)

    def select(self, device):
        if not 0 <= device < len(self.cards):
            raise api.CUDARuntimeError(_INVALID_DEVICE)
        self._thread.device = device

    def handle(self, *_):
        return next(self._handles)

    def new_stream(self, *_):
        stream = self.handle()
        self._streams[stream] = self.device
        return stream

    def check_stream(self, stream):
        if self._streams.get(stream, self.device) != self.device:
            raise api.CUDARuntimeError(_INVALID_HANDLE)

    def record_event(self, event, stream):
        self.check_stream(stream)
        self._events[event] = time.perf_counter()

    def milliseconds_between(self, first, second):
        return 1000 * (self._events[second] - self._events[first])

    def free_bytes(self):
        blocks = list(self._blocks.values())
        return self.memory - sum(data.size for device, data in blocks if device == self.device)

    def allocate(self, size, pinned=False):
        if not pinned and size > self.free_bytes():
            raise api.CUDARuntimeError(_OUT_OF_MEMORY)
        # NaN or -1, so that a read of unwritten memory shows.
        padded = np.full(size + _ALIGNMENT, 0xFF, np.uint8)
        data = padded[-padded.ctypes.data % _ALIGNMENT :][:size]
        self._blocks[data.ctypes.data] = None if pinned else self.device, data
        return data.ctypes.data

    def release(self, address):
        self._blocks.pop(address, None)

    def device_of(self, address):
        """None for the host's memory."""
        for start, (device, data) in list(self._blocks.items()):
            if start <= address < start + data.size:
                return device
        return None


machine = Machine()


def view(address, dtype, shape, strides=None):
    """Memory as a NumPy array. Strides count items."""
    dtype = np.dtype(dtype)
    strides = strides and tuple(stride * dtype.itemsize for stride in strides)
    layout = {"data": (address, False), "typestr": dtype.str, "strides": strides, "version": 3}
    return np.asarray(type("Memory", (), {"__array_interface__": {**layout, "shape": shape}})())


def _copy(target, source, size, kind=None, stream=None):
    ctypes.memmove(target, source, size)
    to, start = machine.device_of(target), machine.device_of(source)
    if to is None or start is None:
        record(to_device=size * (to is not None), to_host=size * (start is not None))
        record(waits=stream is None)
    elif to != start:
        record(between_devices=size)


def _copy_between(target, target_device, source, source_device, size, stream=None):
    _copy(target, source, size)


def _fill(address, byte, size, stream=None):
    ctypes.memset(address, byte, size)


def _attribute(attribute, device):
    major, minor = divmod(machine.capability, 10)
    return {
        _CAPABILITY_MAJOR: major,
        _CAPABILITY_MINOR: minor,
        api.cudaDevAttrWarpSize: 32,
        api.cudaDevAttrMultiProcessorCount: 132,
    }.get(attribute, 0)


def _properties(device):
    name = f"emulated card {machine.cards[device]}"
    return {"name": name.encode(), "totalGlobalMem": machine.memory, "warpSize": 32}


def _wait(*_):
    record(waits=1)


def _succeed(*_):
    return 0


def install():
    functions = {
        "getDeviceCount": lambda: len(machine.cards),
        "getDevice": lambda: machine.device,
        "setDevice": machine.select,
        "deviceGetAttribute": _attribute,
        "getDeviceProperties": _properties,
        "driverGetVersion": lambda: machine.driver_version,
        "memGetInfo": lambda: (machine.free_bytes(), machine.memory),
        "malloc": machine.allocate,
        "hostAlloc": lambda size, flags: machine.allocate(size, pinned=True),
        "eventRecord": machine.record_event,
        "eventElapsedTime": machine.milliseconds_between,
    }
    for names, function in {
        "free freeHost": machine.release,
        "memcpy memcpyAsync": _copy,
        "memcpyPeer memcpyPeerAsync": _copy_between,
        "memset memsetAsync": _fill,
        "deviceSynchronize streamSynchronize eventSynchronize": _wait,
        "streamCreate streamCreateWithFlags streamCreateWithPriority": machine.new_stream,
        "eventCreate eventCreateWithFlags": machine.handle,
        "streamDestroy streamQuery streamWaitEvent streamIsCapturing": _succeed,
        "eventDestroy eventQuery pointerGetMemoryType _ensure_context": _succeed,
        # So no device can read another's memory, and CuPy refuses to mix them.
        "deviceCanAccessPeer _deviceEnsurePeerAccess": _succeed,
    }.items():
        functions |= dict.fromkeys(names.split(), function)
    exports.replace(api, functions)
