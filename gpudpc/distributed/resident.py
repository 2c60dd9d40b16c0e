"""Values that Dask stores and moves, and that stay on a worker's device between its tasks."""

import io
import pickle
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj
from dask.sizeof import sizeof

from gpudpc.backends.arrays import to_host


class LostError(Exception):
    """Something that Dask cannot compute again is gone, so the client must send it again."""


class Resident:
    """Its device memory lives as long as Dask keeps it. It travels and spills as host arrays."""

    def __init__(self, value: Any) -> None:
        self._value, self._size = value, sizeof(value)
        self._prepared, self._lock = False, threading.Lock()

    def get(self, prepare: Callable[[Any], Any]) -> Any:
        """The value, replaced by its prepared form on the first use in each process."""
        with self._lock:
            if not self._prepared:
                self._value, self._prepared = prepare(self._value), True
            return self._value

    def pop(self) -> Any:
        """The value, to change in place. A repeated task must not find it half changed."""
        with self._lock:
            value, self._value = self._value, None
        if value is None:
            raise LostError
        return value

    def __sizeof__(self) -> int:
        return int(self._size)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            return _load, (dumps(self._value),)


class _HostPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if is_array_api_obj(value) and not isinstance(value, np.ndarray | np.generic | type):
            return np.asarray, (to_host(value),)
        return NotImplemented


def dumps(value: Any) -> bytes:
    """A pickle that needs no device to load. Dask also does not search bytes for its own keys."""
    _HostPickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _load(pickled: bytes) -> Resident:
    return Resident(pickle.loads(pickled))
