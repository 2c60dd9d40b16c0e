"""Whole classic fits, stage by stage, beside F, pydpc and the generic path."""

from functools import partial

import numpy as np

from bench.datasets import fashion_train
from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.benchmark.cases import measure
from gpudpc.benchmark.floor import floor_seconds
from gpudpc.benchmark.inputs import generated
from gpudpc.benchmark.output import stages_of
from gpudpc.benchmark.timing import timed
from gpudpc.peaks.classic import density
from gpudpc.sizes import format_memory


def fashion(rows):
    return fashion_train()[0][:rows].astype(np.float32)


def beside_the_floor():
    inputs = {
        "50,000 x 384, apart": (partial(generated, 50_000, 384, seed=1), 50),
        "50,000 x 384, overlapping": (partial(generated, 50_000, 384, seed=1, spread=3), 50),
        "40,000 Fashion-MNIST": (partial(fashion, 40_000), 10),
    }
    for name, (make, count) in inputs.items():
        floor = floor_seconds(make(), choose("numpy", 0, 0))
        print(f"{name}: F = {floor:.2f} s")
        for backend, k in (("numpy", count), ("numpy", None), ("numpy:generic", count)):
            run = measure(make, {"method": "classic", "n_clusters": k, "backend": backend}).run
            print(
                f"  {backend}, n_clusters={k}: {run.seconds:.2f} s = {run.seconds / floor:.2f} F, "
                f"{format_memory(run.host_bytes)}; {stages_of(run)}"
            )


def beside_pydpc():
    from pydpc import Cluster

    def theirs(X):
        fit = Cluster(X, fraction=0.02, autoplot=False)
        fit.assign(0, np.sort(fit.delta)[-51])

    for d in (2, 32, 384):
        make = partial(generated, 10_000, d, seed=1)
        run = measure(make, {"method": "classic", "n_clusters": 50}, repeats=7).run
        peer, _ = timed(partial(theirs, make().astype(np.float64)))
        print(
            f"10,000 x {d}: pydpc {peer:.2f} s, gpudpc {run.seconds:.3f} s, "
            f"{peer / run.seconds:.0f}x; {stages_of(run)}"
        )


def memory():
    for rows in (20_000, 200_000):
        run = measure(partial(generated, rows, 32, seed=1), {"method": "classic"}).run
        print(f"{rows:,} x 32: {run.seconds:.2f} s, whole process {format_memory(run.host_bytes)}")


def skipping():
    uniform = np.random.default_rng(1).random((200_000, 2), np.float32)
    for name, X in (("blobs", generated(200_000, 2, seed=1)), ("uniform", uniform)):
        model = DensityPeaks(50, method="classic", progress=False)
        skipped, _ = timed(partial(model.fit, X), repeats=2)
        rho, negligible = model.rho_, density._negligible
        density._negligible = lambda space, lists, gaps, *_: np.zeros(gaps.shape, bool)
        full, _ = timed(partial(model.fit, X))
        density._negligible = negligible
        error = np.max(np.abs(rho - model.rho_) / np.maximum(model.rho_, 1))
        print(
            f"200,000 x 2 {name}: {skipped:.2f} s, {full:.2f} s with every tile, "
            f"{full / skipped:.1f}x; rho differs by {error:.0e}"
        )


PARTS = [beside_the_floor, beside_pydpc, memory, skipping]

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
