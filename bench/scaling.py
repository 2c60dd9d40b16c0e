"""Past one device: an input four times a memory cap, two workers against one, and the cost model.

Run `python -m bench.scaling` on a quiet Linux machine with at least two cores.
"""

import math
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits
from tornado.iostream import IOStream

from bench.capped import fit_file
from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.benchmark.floor import product_rate
from gpudpc.benchmark.timing import timed
from gpudpc.distributed import connect
from gpudpc.samples import blobs
from gpudpc.sizes import format_memory

SCATTERED_SWEEPS = 10  # the sweeps for dc, delta and the halo, which read rows from any chunk


class Machine(NamedTuple):
    """One worker. The client and the scheduler have the same network."""

    operations: float  # a second
    network: float  # bytes a second
    to_device: float  # bytes a second
    tile: int
    budget: float
    room: float  # bytes for rows
    task_seconds: float = 1e-3  # the scheduler's
    row_seconds: float = 1e-6  # the client's own work on its host


GPU = Machine(200e12, 1e9, 20e9, 16_384, 40e9, 21e9)


class Cost(NamedTuple):
    """The model in docs/scaling-out.md, for a classic fit that skips no tile. Times are seconds."""

    row_bytes: float  # between all workers
    client_bytes: float
    operations: float
    fetching: float
    merging: float
    scheduling: float
    client: float
    total: float

    @classmethod
    def of(cls, n, d, itemsize, workers, machine):
        size, block = n * d * itemsize, machine.tile * d * itemsize
        sweep = (n / machine.tile) ** 2 / 32
        if size <= machine.room:
            moved, tasks = size * (workers - 1), math.sqrt(sweep * workers) + 100 * workers
        else:
            chunk = min(2**31, machine.room / 8)
            chunks = max(workers, math.ceil(size / chunk))
            group = min(256, max(1, machine.room / 3 / block - 16))
            fetched = sweep / group * (group + 16) * block + 12 * size
            groups = max(workers, 3 * size / machine.room)
            moved = fetched * (1 - 1 / workers)
            tasks = chunks * (chunks + SCATTERED_SWEEPS * groups) + 2 * sweep / group
        lists = min(128, math.ceil(n / (0.75 * machine.tile)), machine.budget // (32 * n))
        results = n * (8 * lists + 170)
        operations = n * n * d / machine.operations / workers
        fetching = moved / workers / machine.network
        loading = size / workers / machine.network + (moved or size) / workers / machine.to_device
        merging = results * (1 + math.log2(workers)) / machine.network
        serial = merging, tasks * machine.task_seconds, n * machine.row_seconds
        total = loading + max(operations, fetching) + sum(serial)
        return cls(moved, results, operations, fetching, *serial, total)


def out_of_core():
    X, truth = blobs(100_000, 3072)
    size, cap = X.nbytes, X.nbytes // 4
    print(f"Default fit of {len(X):,} × {X.shape[1]} ({format_memory(size)})")
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "X.npy", X)
        del X
        runs = {"in memory": fit_file(path, None)}
        runs[f"under a cap of {format_memory(cap)}"] = fit_file(path, cap)
    for name, run in runs.items():
        print(
            f"{name}: {run['seconds']:.1f} s, ARI {adjusted_rand_score(truth, run['labels']):.3f},",
            f"resident memory up {format_memory(int(run['resident']))}",
            *run["warnings"],
        )
    free, capped = (float(run["seconds"]) for run in runs.values())
    print(f"capped / in memory: {capped / free:.2f} (target: at most 1.5)")


def classic():
    # These clusters overlap, so that no tile is skipped.
    _speed_up(blobs(100_000, 384, spread=3)[0], 1.75, n_clusters=50, method="classic")


def graph():
    _speed_up(blobs(500_000, 384, spread=3)[0], 1.5)


def sharded():
    """Rows that no one worker has room for."""
    X = blobs(50_000, 384, spread=3)[0]
    _on_workers(X, 2, n_clusters=50, method="classic", memory=120e6)


def client_bytes():
    with connect(workers=2) as client:
        for method in ("classic", "graph"):
            for count in (70_000, 140_000, 280_000):
                with received(client) as sizes:
                    DensityPeaks(50, method=method, client=client).fit(blobs(count, 16)[0])
                print(f"{method}, {count:,} rows: {sum(sizes) / count:.0f} bytes a row")


def estimates():
    print("Estimates for 768 float16 features, in seconds. None has been run.")
    for n in (10**7, 10**8):
        costs = {workers: Cost.of(n, 768, 2, workers, GPU) for workers in (8, 64)}
        for workers, cost in costs.items():
            times = (f"{name} {getattr(cost, name):.0f}" for name in Cost._fields[2:])
            print(f"{n:,} rows, {workers} GPUs:", ", ".join(times))
        print(f"64 against 8: {costs[8].total / costs[64].total:.1f}x")


def _speed_up(X, target, **parameters):
    print(f"{len(X):,} × {X.shape[1]} on single-threaded workers")
    one, two = (_on_workers(X, count, **parameters) for count in (1, 2))
    print(f"two workers against one: {one / two:.2f}x (target: at least {target}x)")


def _on_workers(X, count, **parameters):
    with connect(workers=count) as client:
        model = DensityPeaks(backend="numpy", client=client, progress=False, **parameters)
        model.fit(np.ascontiguousarray(X[:21_000, :8]))  # loads the compiled code
        before = _loopback_bytes()
        with received(client) as sizes:
            seconds, _ = timed(partial(model.fit, X))
        moved = _loopback_bytes() - before
    stages = ", ".join(f"{name} {taken:.1f}" for name, taken in model.timings_.items())
    print(f"{count} worker(s): {seconds:.1f} s ({stages})")
    print(f"  moved {format_memory(moved)}, {sum(sizes) / len(X):.0f} bytes a row to the client")
    if model.method_ == "classic":
        cost = Cost.of(*X.shape, X.itemsize, count, _this_machine(model.memory or 2.5e9))
        moved = X.nbytes + cost.row_bytes + count * cost.client_bytes
        print(
            f"  model: {cost.total:.1f} s, moved {format_memory(moved)},",
            f"{cost.client_bytes / len(X):.0f} bytes a row to the client",
        )
    return seconds


def _this_machine(budget):
    backend = choose("numpy", 0, 0)
    with threadpool_limits(1):
        rate = product_rate(backend)
    return Machine(rate, GPU.network, math.inf, backend.library.tile_rows, budget, 0.6 * budget)


@contextmanager
def received(client):
    """The size of each read from the client's sockets. A scheduler in this process is left out."""
    sizes, read = [], IOStream.read_from_fd
    port = int(client.scheduler.address.rpartition(":")[2])

    def counted(stream, buffer):
        size = read(stream, buffer)
        if size and stream.socket.getsockname()[1] != port:
            sizes.append(size)
        return size

    with patch.object(IOStream, "read_from_fd", counted):
        yield sizes


def _loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


if __name__ == "__main__":
    run_parts(__doc__, [out_of_core, classic, graph, sharded, client_bytes, estimates])
