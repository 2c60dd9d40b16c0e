"""A model in production: updates, predict and compact models, against their targets."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import roc_auc_score

from bench.datasets import SHAPES, load, shared_folder
from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.samples import blobs

TEXTS = ("stackoverflow", "banking77")


def seconds(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def shuffled(name):
    """The rows, their classes, and 80% of their count."""
    X, y = load(name, shared_folder())
    order = np.random.default_rng(0).permutation(len(X))
    return X[order], y[order], len(X) * 4 // 5


def estimator(name):
    return DensityPeaks(metric="cosine" if name in TEXTS else "euclidean")


def ten_updates():
    for name in TEXTS:
        X, y, first = shuffled(name)
        model, kept = estimator(name).fit(X[:first]), []
        for batch in np.array_split(X[first:], 10):
            before, model = model.labels_, model.update(batch)
            kept.append(np.mean(model.labels_[: len(before)] == before))
        fresh = estimator(name).fit(X)
        print(
            f"{name}: least kept {min(kept):.3f}; ARI {ari(y, model.labels_):.3f} with "
            f"{model.n_clusters_}, fresh {ari(y, fresh.labels_):.3f} with {fresh.n_clusters_}"
        )


def held_back():
    for name in TEXTS:
        X, y, _ = shuffled(name)
        for held in range(0, 20, 5):
            model = estimator(name).fit(X[y != held])
            old, new = np.split(model.update(X[y == held]).labels_, [len(model.labels_)])
            print(
                f"{name}, class {held}: {np.mean(new >= model.n_clusters_):.2f} under new ids; "
                f"kept {np.mean(old == model.labels_):.3f}"
            )


def new_rows():
    for name in (*TEXTS, *SHAPES):
        X, y, first = shuffled(name)
        model = estimator(name).fit(X[:first])
        with tempfile.TemporaryDirectory() as folder:
            (small := model.compact()).save(path := Path(folder, "small.npz"))
            size = path.stat().st_size
        full, compact = (ari(y[first:], each.predict(X[first:])) for each in (model, small))
        print(
            f"{name}: ARI {full:.3f}, compact {compact:.3f}; {size:,} bytes, "
            f"{size / X[:first].nbytes:.3f} of the rows"
        )


def outliers():
    for name in TEXTS:
        X, y, first = shuffled(name)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        train, unseen = X[:first][y[:first] % 5 > 0], y[first:] % 5 == 0
        scores = estimator(name).fit(train).predict_membership(X[first:]).outlier_score
        nearest = -(X[first:] @ train.T).max(axis=1)
        print(
            f"{name}: AUC on unseen classes {roc_auc_score(unseen, scores):.3f}; "
            f"nearest row's distance {roc_auc_score(unseen, nearest):.3f}"
        )


def predict_speed():
    X, queries = np.split(blobs(110_000, 384, clusters=200, seed=1)[0], [100_000])
    model = DensityPeaks().fit(X)
    one = np.median([seconds(partial(model.predict, row))[0] for row in queries[:200, None]])
    scan = np.median([seconds(lambda row=row: (X @ row).argmax())[0] for row in queries[:50]])
    many, _ = seconds(partial(model.predict, queries))
    print(f"one row {1000 * one:.2f} ms, NumPy scan {1000 * scan:.2f} ms; 10,000 rows {many:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        model.compact().save(path := Path(folder, "small.npz"))
        code = f"import gpudpc, numpy; gpudpc.load({str(path)!r}).predict(numpy.ones((1, 384)))"
        took, _ = seconds(partial(subprocess.run, [sys.executable, "-c", code], check=True))
    print(f"a new process loads a compact model and predicts in {took:.2f} s")


def update_speed():
    X = blobs(202_000, 384, clusters=200, seed=1)[0]
    DensityPeaks().fit(X[:12_000]).update(X[-100:])  # loads the compiled code
    fit, model = seconds(partial(DensityPeaks().fit, X[:200_000]))
    update, later = seconds(partial(model.update, X[200_000:]))
    stages = ", ".join(f"{name} {took:.2f}" for name, took in later.timings_.items())
    print(f"fit {fit:.2f} s, update {update:.2f} s ({stages}): {update / fit:.2f}")


if __name__ == "__main__":
    run_parts(__doc__, [ten_updates, held_back, new_rows, outliers, predict_speed, update_speed])
