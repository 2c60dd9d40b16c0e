"""NumPy as an array library."""

from collections.abc import Iterator
from contextlib import contextmanager

import array_api_compat.numpy
import numpy as np
from scipy.sparse import csc_array

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.cpu.threads import allowed_threads, single_blas_thread
from gpudpc.backends.library import Library


class NumpyLibrary(Library):
    asynchronous = False

    def __init__(self) -> None:
        super().__init__("numpy", array_api_compat.numpy, "cpu")

    def asarray(self, array: Array) -> Array:
        # Row order in memory, so that the input's layout changes no rounding.
        plain = type(array) is np.ndarray and array.dtype.isbuiltin == 1
        return np.ascontiguousarray(array if plain else to_host(array))

    def adopt(self, array: Array) -> Array:
        return array if isinstance(array, np.ndarray) else to_host(array)

    def threads(self) -> int:
        return allowed_threads()

    @contextmanager
    def running(self) -> Iterator[None]:
        with super().running(), single_blas_thread():
            yield

    def smallest(self, values: Array, count: int) -> tuple[Array, Array]:
        if count == 1:
            columns = values.argmin(axis=1, keepdims=True)
        else:
            columns = np.argpartition(values, count - 1, axis=1)[:, :count].copy()
        return np.take_along_axis(values, columns, axis=1), columns

    def group_sums(self, rows: Array, groups: Ints, count: int) -> Floats:
        size = len(groups)
        members = csc_array((np.ones(size, rows.dtype), groups, np.arange(size + 1)), (count, size))
        return members @ rows

    def _weighted_sums(self, bits: Array, weights: Array) -> Array:
        return np.einsum("ij,j->i", bits, weights)
