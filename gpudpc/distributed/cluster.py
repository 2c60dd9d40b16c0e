"""One job on a Dask cluster: what the workers have room for, and how the rows reach them."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.host import free_host_memory
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.bits import BitRows
from gpudpc.distributed.arrays import DaskRows
from gpudpc.distributed.executor import DaskExecutor
from gpudpc.distributed.rows import SpreadRows
from gpudpc.distributed.tasks import backend_for
from gpudpc.distributed.workers import Workers
from gpudpc.errors import InputError
from gpudpc.features.preparation import PreparedRows
from gpudpc.files.lazy import FileRows
from gpudpc.pairs.sweep.budget import tile_rows
from gpudpc.sizes import format_memory, parse_memory

_MAX_BUDGET_SHARE = 0.6  # for rows; the rest is for tiles and accumulators
_MAX_HELD_SHARE = 0.5  # Dask begins to move a worker's data to disk at 0.6 of its memory


@contextmanager
def open_cluster(
    client: Any, backend: tuple[str, int, int], memory: Any, halvings: int, saving: bool
) -> Iterator[tuple[DaskExecutor, Callable[[Rows], Rows]]]:
    """An executor, and a function that spreads rows. At the end the workers hold nothing."""
    workers = Workers(client)
    try:
        asked = [
            workers.submit(at, _capacity, backend, memory, facts["memory_limit"], facts["nthreads"])
            for at, facts in workers.running().items()
        ]
        sides, hosts, budgets = zip(*(workers.finished(f).result() for f in asked), strict=True)
        # Blocks are on the host twice while they are joined.
        room = min(_MAX_BUDGET_SHARE * min(budgets), _MAX_HELD_SHARE * min(hosts) / 3)
        spread = partial(_spread, workers, int(room) >> 2 * halvings, min(hosts) * len(hosts))
        # Tasks carry row numbers, which Dask would take for data that should have been scattered.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield DaskExecutor(workers, backend, min(sides), saving), spread
    finally:
        for future in list(workers.futures):  # a traceback may still refer to them
            future.release()


def _spread(workers: Workers, room: int, total: int, rows: Rows) -> Rows:
    """The workers read or compute what they can themselves."""
    if isinstance(rows, BitRows):
        return BitRows(_spread(workers, room, total, rows.packed))
    source = rows.source if isinstance(rows, PreparedRows) else rows
    shared_files = isinstance(source, FileRows) and _all_see(workers.client, source.paths)
    if rows.nbytes > _MAX_HELD_SHARE * total:
        if shared_files:
            return rows  # each task reads its own from the files
        raise InputError(
            f"the workers need {format_memory(rows.nbytes / _MAX_HELD_SHARE)} of memory in all to "
            f"hold the rows, and have {format_memory(total)}; "
            "add workers, or give files that they can all read"
        )

    def make(worker: str, part: slice) -> Any:
        if isinstance(source, DaskRows):
            block = workers.client.compute(source.array[part])
            return workers.submit(worker, _prepared, block, getattr(rows, "preparation", None))
        if shared_files:
            return workers.submit(worker, _read, pickle.dumps(rows), part)
        return workers.send(worker, to_host(rows.take(part)))

    return SpreadRows(workers, rows, make, room, source.in_memory)


def _capacity(backend: tuple[str, int, int], memory: Any, limit: int, threads: int) -> Any:
    """A worker's tile side, host memory and budget."""
    library, host = backend_for(*backend).library, limit or free_host_memory()
    budget = host // 4 if library.name == "numpy" else library.default_budget()
    budget = budget if memory is None else parse_memory(memory)
    return tile_rows(budget, library.tile_rows, backend[2], threads), host, budget


def _read(rows: bytes, part: slice) -> Array:
    return pickle.loads(rows).take(part)


def _prepared(block: Array, preparation: Any) -> Array:
    rows = ArrayRows(to_host(block))
    return (preparation.apply(rows) if preparation else rows).take(slice(0, len(rows)))


def _all_see(client: Any, paths: tuple[Path, ...]) -> bool:
    ours = _sizes(paths)
    return all(theirs == ours for theirs in client.run(_sizes, paths, on_error="return").values())


def _sizes(paths: tuple[Path, ...]) -> list[int | None]:
    return [path.stat().st_size if path.is_file() else None for path in paths]
