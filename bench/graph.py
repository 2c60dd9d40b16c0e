"""Whole default fits, beside EVoC and fast_hdbscan, and how they grow with the rows."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

from bench.datasets import fashion_train, load, shared_folder, stacked_texts
from bench.parts import run_parts
from bench.peers import PEERS, without_noise
from gpudpc import DensityPeaks
from gpudpc.benchmark.cases import measure
from gpudpc.benchmark.inputs import generated
from gpudpc.benchmark.output import stages_of
from gpudpc.benchmark.timing import timed
from gpudpc.samples import blobs
from gpudpc.sizes import format_memory


def race(name, X, y, peer, repeats):
    """Both warm, in one process. The peer's noise rows get their labels off the clock."""
    model = DensityPeaks(progress=False)
    for warm_up in (model.fit, PEERS[peer].fit):
        warm_up(X[:12_000])
    ours, _ = timed(partial(model.fit, X), repeats)
    theirs, labels = timed(partial(PEERS[peer].fit, X), repeats)
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in model.timings_.items())
    print(
        f"{name}: gpudpc {ours:.2f} s, ARI {adjusted_rand_score(y, model.labels_):.3f}; {peer} "
        f"{theirs:.2f} s, ARI {adjusted_rand_score(y, without_noise(X, labels)):.3f}; "
        f"{theirs / ours:.1f}x. Recall {model.recall_:.3f}; {stages}"
    )


def embeddings():
    race("stackoverflow 20,000 x 384", *load("stackoverflow", shared_folder()), "evoc", 3)
    race("Six text sets 77,995 x 384", *stacked_texts(shared_folder()), "evoc", 2)
    X, y = fashion_train()
    race("Fashion-MNIST 60,000 x 784", X.astype(np.float32), y, "evoc", 2)


def beside_evoc():
    """Blobs flatter an inverted file, so real embeddings come first."""
    race("Blobs 200,000 x 384", *blobs(200_000, 384, clusters=200, seed=1), "evoc", 1)


def beside_fast_hdbscan():
    race("Blobs 1,000,000 x 5", *blobs(1_000_000, 5, clusters=100, seed=1), "fast_hdbscan", 1)


def small_clusters():
    model, seconds = DensityPeaks(progress=False), {}
    for clusters in (50, 12_000):
        seconds[clusters], _ = timed(partial(model.fit, blobs(120_000, 64, clusters)[0]), 2)
        print(
            f"120,000 x 64 in {clusters:,} clusters: {seconds[clusters]:.2f} s, "
            f"{seconds[clusters] / seconds[50]:.1f}x, {model.n_clusters_:,} found"
        )


def growth():
    for d in (5, 384):
        for rows in (100_000, 1_000_000):
            run = measure(partial(generated, rows, d, clusters=200, seed=1), {}).run
            print(
                f"{rows:,} x {d}: {run.seconds:.2f} s, peak {format_memory(run.host_bytes)}"
                f" = {run.host_bytes / (4 * rows * d):.2f} x input, {run.clusters} clusters, "
                f"recall {run.recall:.3f}; {stages_of(run)}"
            )


if __name__ == "__main__":
    run_parts(__doc__, [embeddings, beside_evoc, beside_fast_hdbscan, small_clusters, growth])
