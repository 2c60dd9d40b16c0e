"""The user's thread limits: read, obeyed, and left as they were found."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class BlasThreads:
    """BLAS's thread count belongs to the process, so fits that overlap share one hold on it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._users_limit = 1
        self._restore = ExitStack()

    def allowed(self) -> int:
        """The tightest of the limits on BLAS, OpenMP, Numba and the process's cores."""
        with self._lock:
            blas = self._users_limit if self._holders else self._current()
        settings = (os.environ.get(name, "") for name in _LIMIT_VARIABLES)
        return max(1, min([blas, *(int(value) for value in settings if value.isdigit())]))

    @contextmanager
    def single(self) -> Iterator[None]:
        """Keep BLAS on one thread, as each of ours has a tile of its own."""
        with self._lock:
            if not self._holders:
                self._users_limit = self._current()
                self._restore.enter_context(_blas().limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()

    @staticmethod
    def _current() -> int:
        return min([cpu_count(), *(pool["num_threads"] for pool in _blas().info())])


BLAS_THREADS = BlasThreads()
