"""A computation over many tasks whose result stays on the device that made it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from array_api_compat import is_array_api_obj

from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend
from gpudpc.pairs.metrics.geometry import Geometry

type State = tuple[Array, ...]  # an accumulator: arrays on one device, of bounded size per row
type Partial = tuple[Any, ...]  # what one task or tile adds to it: arrays, slices and numbers


@dataclass(frozen=True, eq=False)
class Fold(ABC):
    """Start, update and merge. Subclasses are frozen dataclasses, and must be picklable.

    Fields that are arrays are moved to the device once, before any method below is called.
    """

    resumable = True  # whether a checkpoint saves the state

    @abstractmethod
    def start(self, backend: Backend) -> State:
        """The state of no tasks. Merging it changes nothing."""

    @abstractmethod
    def compute(self, geometry: Geometry, backend: Backend, batch: Sequence[Any]) -> list[Partial]:
        """The partial results of some tasks. Several threads may be in here at once."""

    @abstractmethod
    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        """The state with one more partial result, which comes in task order. It may be in place."""

    @abstractmethod
    def merge(self, backend: Backend, state: State, other: State) -> State:
        """The state of the tasks of both. It may overwrite the first."""

    def batches(
        self, geometry: Geometry, backend: Backend, tile_rows: int, tasks: Sequence[Any]
    ) -> list[Sequence[Any]]:
        """The tasks, in order, in the groups that `compute` takes at once."""
        return [[task] for task in tasks]

    def is_light(self, geometry: Geometry, tasks: Sequence[Any]) -> bool:
        """Whether the tasks are so short that threads would only queue for the interpreter."""
        return False

    def on(self, backend: Backend) -> Self:
        """This fold with its arrays on the backend's device."""
        moved = on_device(backend, tuple(vars(self).values()))
        return replace(self, **dict(zip(vars(self), moved, strict=True)))


def on_device(backend: Backend, parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arrays among these on the backend's device, and the rest as they are."""
    return tuple(
        backend.asarray(part) if is_array_api_obj(part) and part.ndim else part for part in parts
    )
