"""Whole commands, from process start to exit, and the smallest fits."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.datasets import fashion_train, load, shared_folder
from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.benchmark.inputs import generated
from gpudpc.benchmark.timing import isolated, peak_memory, resident_memory, timed
from gpudpc.files import in_memory, read
from gpudpc.sizes import format_memory

# Reports the peak of its own memory, which a child's rusage would mix with its parent's.
LAUNCHER = """
import atexit, sys
def report():
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(1024 * int(peak.split()[1]), file=sys.stderr)
atexit.register(report)
from gpudpc.cli import main
sys.exit(main())
"""


@contextmanager
def workspace():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def command(folder, line, repeats=1, note="", **variables):
    def run():
        return subprocess.run(
            [sys.executable, "-c", LAUNCHER, *line.split()],
            cwd=folder,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            check=True,
        )

    seconds, done = timed(run, repeats)
    print(
        f"{seconds:7.2f} s {format_memory(int(done.stderr.split()[-1])):>8}  gpudpc {line} {note}"
    )


def write_parquet(X, path, **columns):
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(X.ravel()), X.shape[1])
    pq.write_table(pa.table({**columns, "embedding": vectors}), path)


def small():
    X = generated(1000, 384, seed=3)
    seconds, _ = timed(partial(DensityPeaks().fit, X), repeats=10)
    print(f"warm default fit of 1,000 x 384: {1000 * seconds:.0f} ms")
    with workspace() as folder:
        np.save(folder / "1k.npy", X)
        np.save(folder / "20k.npy", generated(20_000, 384, seed=3))
        command(folder, "--help", 3)
        command(folder, "cluster 1k.npy -o out --force", 3)
        caches = {"NUMBA_CACHE_DIR": "numba", "PYTHONPYCACHEPREFIX": "bytecode"}
        fresh = {name: str(folder / place) for name, place in caches.items()}
        fresh["PYTHONDONTWRITEBYTECODE"] = ""
        for line in ("1k.npy", "20k.npy"):
            for note in ("(first ever)", "(again)"):
                command(folder, f"cluster {line} -o out --force", note=note, **fresh)


def real_data():
    with workspace() as folder:
        X, y = load("banking77", shared_folder())
        text = [f"row {row} of class {label}" for row, label in enumerate(y)]
        write_parquet(X.astype(np.float32), folder / "banking77.parquet", text=text)
        np.save(folder / "fashion.npy", fashion_train()[0])
        command(folder, "cluster banking77.parquet -o bank")
        command(folder, "cluster fashion.npy -o classic --method classic -k 10")
        command(folder, "cluster fashion.npy -o graph")
        command(folder, "recut graph -k 10 -o ten")
        np.save(folder / "new.npy", fashion_train()[0][:1000])
        command(folder, "predict graph new.npy -o new")


def large():
    with workspace() as folder:
        np.save(folder / "100k.npy", generated(100_000, 384, seed=3))
        np.savetxt(folder / "1m.csv", generated(10**6, 5, seed=3), "%.6g", ",")
        command(folder, "compare 100k.npy -k 50 -o compared")
        command(folder, "cluster 1m.csv -o flat")


def reading():
    with workspace() as folder:
        X = generated(10**6, 384, seed=3)
        np.save(folder / "X.npy", X)
        write_parquet(X, folder / "X.parquet")
        for name in ("X.npy", "X.parquet"):
            seconds, added = isolated(read_whole, folder / name)
            print(f"{name}: {seconds:.1f} s, memory up {added / X.nbytes:.2f} x the data")


def read_whole(path):
    before = resident_memory()
    peak, (seconds, _) = peak_memory(
        lambda: timed(lambda: in_memory(read(path)).max()), resident_memory
    )
    return seconds, peak - before


if __name__ == "__main__":
    run_parts(__doc__, [small, real_data, large, reading])
