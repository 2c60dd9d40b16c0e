"""Where a job runs: its backend, memory and executor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from gpudpc.backends.choose import choose
from gpudpc.pairs.geometry import Geometry
from gpudpc.pairs.monitor import Monitor
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import ArrayRows, Rows
from gpudpc.pairs.space import Space, open_space

PARAMETERS = ("backend", "memory", "client", "checkpoint", "progress")


@dataclass(frozen=True)
class Means:
    """The parameters that decide how a result is computed, and not what it is."""

    backend: Any = "auto"
    memory: float | str | None = None
    client: Any = None
    checkpoint: Any = None
    progress: bool | str = "auto"

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Means":
        return cls(*(given[name] for name in PARAMETERS))

    @contextmanager
    def open(self, geometry: Geometry, pairs: int | None = None) -> Iterator[Space]:
        """A space for a job over this many pairs; by default, all of the geometry's."""
        pairs = len(geometry) ** 2 if pairs is None else pairs
        if isinstance(geometry, Points):
            array = geometry.rows.array if isinstance(geometry.rows, ArrayRows) else None
            backend = choose(self.backend, pairs, geometry.width, array)
            geometry = replace(geometry, rows=_placed(geometry.rows, backend))
        else:
            backend = choose(self.backend, pairs, 0)
        with open_space(geometry, backend, self.memory, Monitor(self.progress)) as space:
            yield space


def _placed(rows: Rows, backend: Any) -> Rows:
    if not rows.in_memory:
        rows = ArrayRows(rows.take(slice(0, len(rows))))
    return ArrayRows(backend.library.adopt(rows.array)) if isinstance(rows, ArrayRows) else rows
