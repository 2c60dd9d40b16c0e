"""CuPy as an array library."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import array_api_compat.cupy
import cupy
import cupyx
import numpy as np
from array_api_compat import is_cupy_array, is_numpy_array, is_torch_array

from gpudpc.backends.arrays import Array, on_cuda, to_host
from gpudpc.backends.cuda.selection import smallest
from gpudpc.backends.library import Library

_UPLOAD_BYTES = 2**26
_STAGING_BYTES, _UPLOAD_THREADS = 2**22, 8
_NEGATIVE_ZERO = np.float32(-0.0).view(np.int32)

_used_devices: set[int] = set()  # since the pools were last released


def release_pools() -> None:
    while _used_devices:
        with suppress(KeyError), cupy.cuda.Device(_used_devices.pop()):  # threads may race here
            cupy.get_default_memory_pool().free_all_blocks()
            cupy.get_default_pinned_memory_pool().free_all_blocks()


def _shared(array: Array) -> Array:
    """Another library's CUDA array, with no copy. DLPack orders that library's stream first."""
    return cupy.from_dlpack(array.detach() if is_torch_array(array) else array)


def _for_upload(array: Array) -> Array:
    if not (is_numpy_array(array) and array.dtype.name == "bfloat16"):
        array = to_host(array)
    return array.astype(np.float64) if array.itemsize > 8 else array  # CuPy has no long double


class CupyLibrary(Library):
    tile_rows = 8192

    def __init__(self, device: int | None = None) -> None:
        super().__init__("cupy", array_api_compat.cupy, cupy.cuda.Device(device))
        self._unmarked_bytes = 0
        self._mark: Any = None  # an event behind the uploads before those

    def asarray(self, array: Array) -> Array:
        """Host arrays travel in their own dtype through pinned memory, as queued work."""
        with self.device:
            if not on_cuda(array):
                array = _for_upload(array)
                self._limit_queue(array.nbytes)
            elif is_cupy_array(array):
                if array.device != self.device:
                    array.device.synchronize()  # each device has streams of its own
            else:
                # Its owner would reuse the memory of a dropped block while our stream reads it.
                view = _shared(array)
                array = cupy.array(view, order="C")
                cupy.cuda.get_current_stream().synchronize()
            block = cupy.asarray(array, order="C")
            return block.astype(np.float32) if block.dtype.name == "bfloat16" else block

    def adopt(self, array: Array) -> Array:
        """On the device, if that leaves as much free again. If not, blocks stream."""
        if on_cuda(array):
            self.device.synchronize()  # it may still be in the making, on any library's stream
            return array if is_cupy_array(array) else _shared(array)
        array = _for_upload(array)
        if not array.size or 2 * array.nbytes > self.free_memory():
            return array
        with self.device:
            whole = cupy.empty(array.shape, array.dtype)
            # The pool may have handed out memory that queued work still uses.
            cupy.cuda.get_current_stream().synchronize()
        step = min(len(array), max(1, _STAGING_BYTES * len(array) // array.nbytes))
        starts = range(0, len(array), step)
        # One thread cannot fill pinned memory as fast as the link drains it.
        shares = [starts[first::_UPLOAD_THREADS] for first in range(_UPLOAD_THREADS)]
        with ThreadPoolExecutor(_UPLOAD_THREADS) as pool:
            list(pool.map(partial(self._upload, array, whole, step), filter(None, shares)))
        return whole

    def _upload(self, source: Array, target: Array, step: int, starts: range) -> None:
        with self.device:
            stream = cupy.cuda.Stream(non_blocking=True)
            staging = cupyx.empty_pinned((step, *source.shape[1:]), source.dtype)
            for start in starts:
                part = source[start : start + step]
                staging[: len(part)] = part
                target[start : start + step].set(staging[: len(part)], stream)
                stream.synchronize()

    def free_memory(self) -> int:
        pool = cupy.get_default_memory_pool()
        with self.device:
            free = self.device.mem_info[0] + pool.free_bytes()
            if pool.get_limit():
                free = max(0, min(free, pool.get_limit() - pool.used_bytes()))
        # In coarse steps, or every small allocation would change the tiles, and so the last bits.
        spare_bits = max(0, free.bit_length() - 4)
        return free >> spare_bits << spare_bits

    def held_memory(self) -> int:
        """The bytes that CuPy has taken from this device."""
        with self.device:
            return cupy.get_default_memory_pool().total_bytes()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with super().running(), self.device:
                yield
        finally:
            _used_devices.add(self.device.id)

    def matmul(self, left: Array, right: Array) -> Array:
        from cupy.cublas import gemm

        # CuPy's own product obeys CUPY_TF32 and `set_compute_type`. This one never reads them.
        out = cupy.empty((left.shape[0], right.shape[1]), left.dtype)
        return gemm("N", "N", left, right, out)

    def smallest(self, values: Array, count: int) -> tuple[Array, Array]:
        return smallest(cupy, values, count)

    def _limit_queue(self, size: int) -> None:
        """A queued upload holds pinned memory, so the host may run only a little ahead."""
        self._unmarked_bytes += size
        if self._unmarked_bytes > _UPLOAD_BYTES:
            if self._mark is not None:
                self._mark.synchronize()
            self._mark, self._unmarked_bytes = cupy.cuda.get_current_stream().record(), 0

    def _unsigned_zeros(self, rows: Array) -> Array:
        if rows.dtype != np.float32:
            return super()._unsigned_zeros(rows)
        # As integers, since CuPy's float32 arithmetic turns subnormal values into 0.
        bits = self._bits(rows)
        return cupy.where(bits == _NEGATIVE_ZERO, np.int32(0), bits).view(np.float32)

    def _bits(self, rows: Array) -> Array:
        return cupy.ascontiguousarray(rows).view(np.int32)
