"""Where a job runs: its backend, memory and executor."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from gpudpc.backends.backend import Backend
from gpudpc.backends.choose import choose
from gpudpc.backends.cuda import releasing_memory
from gpudpc.backends.host import free_host_memory
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.scratch import Scratch
from gpudpc.errors import InputError
from gpudpc.estimator.placement import placed
from gpudpc.pairs.metrics.geometry import Geometry
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.budget import is_out_of_memory
from gpudpc.pairs.sweep.monitor import Monitor
from gpudpc.pairs.sweep.space import Space, open_space
from gpudpc.sizes import format_memory, parse_memory

PARAMETERS = ("backend", "memory", "client", "checkpoint", "progress")

_MAX_HALVINGS = 4
_MIN_FREE = 16 << 20


@dataclass(frozen=True)
class Execution:
    """The parameters that decide how a result is computed, and not what it is."""

    backend: Any = "auto"
    memory: float | str | None = None
    client: Any = None
    checkpoint: Any = None
    progress: bool | str = "auto"

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Execution":
        return cls(*(given[name] for name in PARAMETERS))

    @releasing_memory()
    def run[R](
        self,
        geometry: Geometry,
        job: Callable[[Space, bool], R],
        pairs: int | None = None,
        reserved: int = 0,
    ) -> R:
        """`job(space, shrunk)`, begun again with smaller blocks whenever memory runs out."""
        halvings = 0
        while True:
            try:
                with self.open(geometry, pairs, reserved=reserved, halvings=halvings) as space:
                    return job(space, halvings > 0)
            except Exception as error:
                if not is_out_of_memory(error) or halvings == _MAX_HALVINGS:
                    raise
            halvings += 1
            warnings.warn(
                "out of memory; starting again with smaller blocks", RuntimeWarning, stacklevel=4
            )

    @contextmanager
    def open(
        self,
        geometry: Geometry,
        pairs: int | None = None,
        *,
        light: bool = False,
        reserved: int = 0,
        halvings: int = 0,
    ) -> Iterator[Space]:
        """A space for a job over this many pairs; by default, all of the geometry's.

        A `light` job reads few rows, so it leaves them where they lie and runs in this process.
        The default budget leaves `reserved` bytes on the host for the job's own arrays.
        """
        pairs = len(geometry) ** 2 if pairs is None else pairs
        points = geometry if isinstance(geometry, Points) else None
        array = points.rows.array if points and isinstance(points.rows, ArrayRows) else None
        # The workers may have devices that this machine lacks.
        request = "auto" if self.client is not None and self.backend == "cupy" else self.backend
        monitor = Monitor(self.progress)
        backend = choose(request, pairs, points.width if points else 0, array, monitor.track)
        host, budget = self._budgets(backend, reserved)
        with ExitStack() as stack:
            space = stack.enter_context(open_space(geometry, backend, budget, monitor))
            # Tiles follow the device's budget, but tables lie on the host.
            space = replace(space, memory=min(host, budget) >> 2 * halvings)
            if points is not None and not light:
                place: Callable[[Rows], Rows]
                if self.client is None:
                    scratch = stack.enter_context(closing(Scratch()))
                    place = partial(
                        placed, backend, budget >> 2 * halvings, host >> halvings, scratch
                    )
                else:
                    dask, place = stack.enter_context(self._cluster(pairs, points.width, halvings))
                    space = replace(space, executor=dask, tile_rows=dask.tile_rows)
                queries = None if points.queries is None else place(points.queries)
                space = space.of(replace(points, rows=place(points.rows), queries=queries))
            yield replace(space, tile_rows=max(1, space.tile_rows >> halvings))

    def _budgets(self, backend: Backend, reserved: int) -> tuple[int, int]:
        """The host's and the backend's: the one given, or half of what each has free."""
        if self.memory is not None:
            return parse_memory(self.memory), parse_memory(self.memory)
        free = free_host_memory()
        if free < _MIN_FREE:
            raise InputError(
                f"only {format_memory(free)} of memory is free; "
                f"this job needs at least {format_memory(reserved + _MIN_FREE)}"
            )
        host = max(min(free // 2, (free - reserved) * 4 // 5), free // 16)
        return host, host if backend.name == "numpy" else backend.library.default_budget()

    def _cluster(self, pairs: int, features: int, halvings: int) -> Any:
        from gpudpc.distributed import check_client

        check_client(self.client)
        from gpudpc.distributed.cluster import open_cluster

        name = self.backend.name if isinstance(self.backend, Backend) else self.backend
        saving = self.checkpoint is not None
        return open_cluster(self.client, (name, pairs, features), self.memory, halvings, saving)
