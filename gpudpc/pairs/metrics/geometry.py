"""What the sweep asks of the data: tiles of distances, and how far they can be trusted."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.data.rows import Index

NARROW_TOLERANCE = 1e-4
WIDE_TOLERANCE = 1e-9


class Error(NamedTuple):
    """A bound on the rounding error of a tile's values."""

    absolute: float = 0.0
    relative: float = 0.0

    def at(self, value: Any) -> Any:
        return self.absolute + self.relative * value if self.relative else self.absolute


class ReferenceOperand(ABC):
    """A block of references, made ready to be the columns of many tiles."""

    @abstractmethod
    def tile(self, queries: Index, precision: Precision, own: Array | None = None) -> Tile:
        """The tile between these queries and the references."""

    @abstractmethod
    def error(self, precision: Precision) -> Error:
        """The error of any tile with these references."""


class Inspection(NamedTuple):
    """What one checked block of the input holds."""

    largest: float
    hashes: Ints


class Geometry(ABC):
    """Rows and a metric. It holds no backend, so that it can be sent to workers."""

    dense = False  # whether it is `Points`: tiles hold every feature, and rows have centroids
    precomputed = False  # whether distances are read, and not computed
    complete = True  # whether every pair's distance is known

    @property
    @abstractmethod
    def precisions(self) -> tuple[Precision, ...]:
        """The ways to compute a tile, fastest first. The last is the definition."""

    @property
    @abstractmethod
    def squared(self) -> bool:
        """Whether tile values are squared distances."""

    @property
    @abstractmethod
    def tolerance(self) -> float:
        """The relative error that results may have."""

    @property
    def zero(self) -> float:
        """Values up to this are rounding around a distance of 0."""
        return 0.0

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers are read for each row of a block."""

    @abstractmethod
    def select(self, index: Ints) -> "Geometry":
        """These rows, in this order."""

    def scaled_for(self, largest: float) -> Self:
        """The geometry in units that suit input whose values are at most this large."""
        return self

    @abstractmethod
    def inspect(self, backend: Backend, block: slice) -> Inspection:
        """Check a block of the input, raising InputError at its first fault."""

    @abstractmethod
    def reference_operand(self, backend: Backend, index: Index) -> ReferenceOperand: ...

    @abstractmethod
    def pair_values(self, backend: Backend, queries: Array, others: Array) -> Array:
        """The value of each pair (queries[i], others[i]), by direct differences in float64.

        The values lie on the backend's device, and the row numbers may.
        """

    @abstractmethod
    def distance(self, values: Any) -> Any:
        """Tile values as the metric's distances."""

    @abstractmethod
    def _value(self, distance: float) -> float:
        """The inverse of `distance`, up to rounding."""

    def value(self, distance: float) -> float:
        """The least tile value whose distance is not below this one."""
        limits = np.finfo(np.float64)
        with np.errstate(over="ignore", under="ignore"):
            guess = np.clip(self._value(distance), 2 * limits.tiny, limits.max / 2)
            nearby = (np.float64(guess).view(np.int64) + np.arange(-8, 9)).view(np.float64)
            reached = np.flatnonzero(self.distance(nearby) >= distance)
        return float(nearby[reached[0]] if len(reached) else guess)
