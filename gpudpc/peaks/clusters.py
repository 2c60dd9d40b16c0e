"""What every method gives, and the questions it answers once its sweeps are done."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.errors import InputError
from gpudpc.pairs.sweep.space import Space

# Opens the training rows, for the few answers that need pairs again.
type SpaceOpener = Callable[[], AbstractContextManager[Space]]


@dataclass(frozen=True)
class Choice:
    """How centres are chosen: by count, by rectangle, by name, or else from the data."""

    n_clusters: int | None = None
    rho_min: float | None = None
    delta_min: float | None = None
    centers: Ints | None = None  # ascending
    min_cluster_size: int | None = None
    halo_share: float | None = None

    @property
    def has_rectangle(self) -> bool:
        return self.rho_min is not None or self.delta_min is not None

    def check_count(self, distinct: int) -> None:
        if (self.n_clusters or 0) > distinct:
            raise InputError(
                f"n_clusters is {self.n_clusters}, but there are only {distinct} distinct rows"
            )


class Description(NamedTuple):
    """What only one method or the other has."""

    method: str
    dc: float | None = None
    linkage: Floats | None = None
    peaks: Ints | None = None


@dataclass(eq=False)
class Partition:
    """One cut of a method's peaks. What is None has not been needed yet."""

    labels: Ints
    centers: Ints
    strength: Floats
    halo: Bools | None = None
    supported_counts: list[int] | None = None


class Peaks(ABC):
    """A method's findings on one input."""

    rho: Floats
    delta: Floats
    parent: Ints

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def cut(self, choice: Choice, space: SpaceOpener) -> Partition: ...

    @abstractmethod
    def halo(self, partition: Partition, space: SpaceOpener) -> Bools: ...

    @abstractmethod
    def supported_counts(self, min_cluster_size: int | None, space: SpaceOpener) -> list[int]:
        """The counts that the data supports, the unaided choice first."""

    def outlier_score(self, partition: Partition) -> Floats:
        """1 for a row of median density, and higher for one in sparser surroundings."""
        usual = np.median(self.rho) or 1.0
        return 2 * usual / (self.rho + usual)

    def neighbor_graph(self) -> tuple[Floats | None, NDArray[np.int32]] | None:
        return None

    @abstractmethod
    def neighbor_radius(self, rows: Ints) -> Floats | float:
        """The distance from each of these rows beyond which a new row is not its neighbour."""
