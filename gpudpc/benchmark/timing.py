"""Time and memory of a call. Every benchmark measures through these."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil

_POLL_SECONDS = 0.02


def timed[T](function: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The seconds and result of the fastest call.

    A call that uses a device must wait for it, as a fit does when it fetches its results.
    """

    def once() -> tuple[float, T]:
        start = time.perf_counter()
        result = function()
        return time.perf_counter() - start, result

    return min((once() for _ in range(repeats)), key=lambda run: run[0])


def peak_memory[T](function: Callable[[], T], used: Callable[[], int]) -> tuple[int, T]:
    """The highest reading of `used` during a call, and the call's result."""
    peak, done = used(), threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(_POLL_SECONDS):
            peak = max(peak, used())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = function()
    finally:
        done.set()
        watcher.join()
    return max(peak, used()), result


def isolated[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call in a new process, whose memory and thread pools owe nothing to earlier runs."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def resident_memory() -> int:
    """The bytes of this whole process that are in memory."""
    return int(psutil.Process().memory_info().rss)
