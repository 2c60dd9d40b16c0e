"""Past one device: an input four times a memory cap, two workers against one, and the cost model.

Run `python -m bench.scaling` on a quiet Linux machine with at least two cores.
"""

import os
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
from gpudpc.benchmark.timing import peak_memory, timed
from gpudpc.distributed import connect
from gpudpc.pairs.budget import format_memory
from gpudpc.samples import blobs

LINEAR_PASSES = 12  # each stage's passes over the rows, as counted on a run of 60,000


class Cost(NamedTuple):
    """The model in docs/scaling-out.md, for a classic fit that skips no tile."""

    operations: float
    row_traffic: float
    result_traffic: float
    worker_memory: float

    @classmethod
    def of(cls, n, d, itemsize, workers, tile):
        size = n * d * itemsize
        reads = n / (32 * tile) + workers + LINEAR_PASSES
        held = 2 * size / workers + 40 * tile * d * itemsize
        return cls(n * n * d, size * reads * (1 - 1 / workers), 12 * n * n / tile, held)


def out_of_core():
    X, truth = blobs(100_000, 1536)
    size, cap = X.nbytes, X.nbytes // 4
    print(f"\n== Default fit of {len(X):,} × {X.shape[1]} ({format_memory(size)})")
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


def workers():
    # These clusters overlap, so that no tile is skipped.
    X = blobs(100_000, 384, spread=3)[0]
    print(f"\n== Classic fit of {len(X):,} × {X.shape[1]} on single-threaded workers")
    backend = choose("numpy", 0, 0)
    with threadpool_limits(1):
        rate = product_rate(backend)
    print(f"one thread's matrix product: {rate / 1e9:.0f} GFLOP/s")
    seconds = {}
    for count in (1, 2):
        seconds[count], model, moved, held = _on_workers(X, count)
        cost = Cost.of(*X.shape, X.itemsize, count, backend.library.tile_rows)
        traffic = X.nbytes + cost.row_traffic + cost.result_traffic
        sweep = cost.operations / rate / count
        print(
            f"{count} worker(s): {seconds[count]:.1f} s. Measured (model):",
            f"density sweep {model.timings_['rho']:.1f} s ({sweep:.1f} s),",
            f"moved {format_memory(moved)} ({format_memory(traffic)}),",
            f"a worker's memory up {format_memory(held)} ({format_memory(cost.worker_memory)})",
        )
    print(f"two workers against one: {seconds[1] / seconds[2]:.2f}x (target: at least 1.7x)")


def _on_workers(X, count):
    with connect(workers=count) as client:
        model = DensityPeaks(50, method="classic", backend="numpy", client=client, progress=False)
        model.fit(np.ascontiguousarray(X[:10_000, :8]))  # loads the compiled code
        processes = [psutil.Process(pid) for pid in client.run(os.getpid).values()]

        def resident():
            return max(process.memory_info().rss for process in processes)

        before, sent = resident(), _loopback_bytes()
        peak, (seconds, _) = peak_memory(partial(timed, partial(model.fit, X)), resident)
        return seconds, model, _loopback_bytes() - sent, peak - before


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
    run_parts(__doc__, [out_of_core, workers])
