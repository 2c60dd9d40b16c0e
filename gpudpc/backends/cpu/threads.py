"""The user's thread limits: read, obeyed, and left as they were found."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")

_lock = threading.Lock()
_lowered: list[int] = []  # the user's limits on BLAS that running jobs have set aside


def allowed_threads() -> int:
    """The tightest of the limits on BLAS, OpenMP, Numba and the process's cores."""
    with _lock:
        blas = max(_lowered, default=min(_blas_threads(), default=cpu_count()))
    settings = (os.environ.get(name, "") for name in _LIMIT_VARIABLES)
    return max(1, min(blas, cpu_count(), *(int(value) for value in settings if value.isdigit())))


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Keep BLAS on one thread, as each of ours has a tile of its own.

    Some BLAS libraries have a limit for each thread and others one for the process. Both come out
    right if only a thread that finds the limit above 1 lowers it, and that same thread restores it.
    """
    with _lock:
        found = _blas_threads()
        limiter = _blas().limit(limits=1) if max(found, default=1) > 1 else None
        if limiter:
            _lowered.append(min(found))
    try:
        yield
    finally:
        if limiter:
            with _lock:
                limiter.__exit__(None, None, None)
                _lowered.remove(min(found))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> list[int]:
    return [library.num_threads for library in _blas().lib_controllers]
