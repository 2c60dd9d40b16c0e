"""A stream for each worker thread, so that one's transfers overlap another's tiles."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import cupy

# By device. CuPy pools memory by stream, so streams are kept and used again.
_IDLE: defaultdict[int, list[Any]] = defaultdict(list)


class Streams:
    """The thread that opens a job keeps the user's stream. Others borrow one for each task."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._opener: tuple[int, Any] | None = None  # that thread, and its stream

    @contextmanager
    def for_this_thread(self) -> Iterator[None]:
        """The device must be the current one."""
        with self._lock:
            opener = self._opener
            if opener is None:
                current = cupy.cuda.get_current_stream()
                # Other threads cannot name a per-thread stream, but the null stream waits for it.
                stream = cupy.cuda.Stream.null if current == cupy.cuda.Stream.ptds else current
                self._opener = threading.get_ident(), stream
        if opener is not None and opener[0] == threading.get_ident():
            yield
            return
        scope: AbstractContextManager[None] = self._task(opener[1]) if opener else self._job()
        with scope:
            yield

    @contextmanager
    def _job(self) -> Iterator[None]:
        try:
            # The input may still be in the making, on any library's stream.
            self._device.synchronize()
            yield
        finally:
            self._opener = None
            # Only these streams could use the memory that they pooled.
            for stream in list(_IDLE[self._device.id]):
                cupy.get_default_memory_pool().free_all_blocks(stream)

    @contextmanager
    def _task(self, openers: Any) -> Iterator[None]:
        idle = _IDLE[self._device.id]
        try:
            stream = idle.pop()
        except IndexError:
            stream = cupy.cuda.Stream(non_blocking=True)
        stream.wait_event(openers.record())
        try:
            with stream:
                yield
        finally:
            # Once the task has ended, the opener may read its results and free its inputs.
            stream.synchronize()
            idle.append(stream)
