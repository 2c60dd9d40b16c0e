"""An array library on one device, with the few operations that the array API lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.host import free_host_memory


class Library:
    """Works for any array-API namespace. Subclasses use what their library does better."""

    tile_rows = 1024  # the side of a tile at which this device runs best
    asynchronous = True  # whether work is queued, so that reading a result means waiting

    def __init__(self, name: str, xp: Any, device: Any) -> None:
        self.name = name
        self.xp = xp
        self.device = device

    def asarray(self, array: Array) -> Array:
        """The array on this device, copied only if it must be."""
        if array_namespace(array) is not self.xp:
            array = to_host(array)
            if array.dtype == np.float16 and not hasattr(self.xp, "float16"):
                array = array.astype(np.float32)
        return self.xp.asarray(array, device=self.device)

    def adopt(self, array: Array) -> Array:
        """The whole input, where this library reads it fastest."""
        return array

    def free_memory(self) -> int:
        return free_host_memory()

    def default_budget(self) -> int:
        """The bytes that a job may take on this device, unless the user says otherwise."""
        return self.free_memory() // 2

    def threads(self) -> int:
        """How many tiles to work on at once."""
        return 1

    @contextmanager
    def running(self) -> Iterator[None]:
        """Hold the settings that the primitives need in this thread, then put the user's back."""
        # Overflow and underflow are part of the plan: a far pair's weight is 0.
        with np.errstate(over="ignore", under="ignore"):
            yield

    def matmul(self, left: Array, right: Array) -> Array:
        """A matrix product at its dtype's full precision, whatever the user's settings."""
        return left @ right

    def smallest(self, values: Array, count: int) -> tuple[Array, Array]:
        """Each row's `count` smallest values, in any order, and their columns."""
        columns = self.xp.argsort(values, axis=1)[:, :count]
        return self.xp.take_along_axis(values, columns, axis=1), columns

    def row_hashes(self, rows: Array) -> Array:
        """A 64-bit hash of each row of floats. It sums integers, so no device changes it."""
        bits = self._bits(self._unsigned_zeros(rows))
        weights = np.random.default_rng(0).integers(2**63, size=bits.shape[1]) | 1
        return self._weighted_sums(bits, self.asarray(weights))

    def group_sums(self, rows: Array, groups: Ints, count: int) -> Floats:
        """The sum of the rows in each group."""
        xp = self.xp
        members = xp.arange(count, device=self.device)[:, None] == self.asarray(groups)[None, :]
        return to_host(self.matmul(xp.astype(members, rows.dtype), rows))

    def _unsigned_zeros(self, rows: Array) -> Array:
        return rows + 0.0

    def _bits(self, rows: Array) -> Array:
        return self.asarray(np.ascontiguousarray(to_host(rows)).view(np.int32))

    def _weighted_sums(self, bits: Array, weights: Array) -> Array:
        return self.xp.sum(self.xp.astype(bits, self.xp.int64) * weights, axis=1)
