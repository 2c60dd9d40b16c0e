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

from bench.datasets import SHAPES, load, shared_folder, stacked_texts
from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.samples import blobs

TEXTS = ("stackoverflow", "banking77")


def seconds(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def fastest(function, repeats=3):
    """The first run may wait for compiled code, or for memory that was never touched."""
    return min((seconds(function) for _ in range(repeats)), key=lambda run: run[0])


def shuffled(name, seed=0):
    """The rows, their classes, and 80% of their count."""
    X, y = load(name, shared_folder())
    order = np.random.default_rng(seed).permutation(len(X))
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
    """A class can get an id only if it is a cluster, which a fresh fit's match to it shows."""
    for name in TEXTS:
        X, y, _ = shuffled(name)
        fresh = estimator(name).fit(X).labels_
        for held in range(0, 20, 2):
            model, is_held = estimator(name).fit(X[y != held]), y == held
            old, new = np.split(model.update(X[is_held]).labels_, [len(model.labels_)])
            match = fresh == np.bincount(fresh[is_held]).argmax()
            print(
                f"{name}, class {held}: {np.mean(new >= model.n_clusters_):.2f} under new ids; "
                f"kept {np.mean(old == model.labels_):.3f}; "
                f"Jaccard in a fresh fit {np.sum(match & is_held) / np.sum(match | is_held):.2f}"
            )


def new_rows():
    for name in (*TEXTS, *SHAPES):
        # A shape has few new rows, so one split says little.
        runs = [full_and_compact(name, seed) for seed in range(1 if name in TEXTS else 10)]
        full, compact, size, share = np.mean(runs, axis=0)
        print(
            f"{name}: ARI {full:.3f}, compact {compact:.3f}; "
            f"{size:,.0f} bytes, {share:.3f} of the rows"
        )


def full_and_compact(name, seed):
    X, y, first = shuffled(name, seed)
    model = estimator(name).fit(X[:first])
    with tempfile.TemporaryDirectory() as folder:
        (small := model.compact()).save(path := Path(folder, "small.npz"))
        size = path.stat().st_size
    scores = (ari(y[first:], each.predict(X[first:])) for each in (model, small))
    return *scores, size, size / X[:first].nbytes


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
    print(f"one row {1000 * one:.2f} ms, NumPy scan {1000 * scan:.2f} ms")
    with tempfile.TemporaryDirectory() as folder:
        model.compact().save(path := Path(folder, "small.npz"))
        code = f"import gpudpc, numpy; gpudpc.load({str(path)!r}).predict(numpy.ones((1, 384)))"
        took, _ = fastest(partial(subprocess.run, [sys.executable, "-c", code], check=True))
    print(f"a new process loads a compact model and predicts in {took:.2f} s")


def against_faiss():
    """10,000 rows' labels, against the fastest IVF search of their 10 nearest at that recall."""
    import faiss

    texts = np.random.default_rng(0).permutation(stacked_texts(shared_folder())[0])
    for name, rows in {"blobs": blobs(110_000, 384, clusters=200)[0], "texts": texts}.items():
        queries, X = np.split(rows, [10_000])
        model, truth = DensityPeaks().fit(X), faiss.knn(queries[:500], X, 10)[1]

        def recall(found, truth=truth):
            return np.mean(np.any(found[: len(truth), :, None] == truth[:, None], axis=2))

        ours = recall(model._predictor._search.nearest(queries, model._execution)[0])
        took, _ = fastest(partial(model.predict, queries))
        print(f"{name}, {len(X):,} rows: recall {ours:.3f} in {took:.2f} s")
        for lists in (256, 1024):
            index = faiss.index_factory(X.shape[1], f"IVF{lists},Flat")
            index.train(X[: 40 * lists])
            index.add(X)
            while (theirs := recall(index.search(queries[:500], 10)[1])) < ours - 0.001:
                index.nprobe += 1 + index.nprobe // 8
            took, _ = fastest(partial(index.search, queries, 10), 2)
            print(f"  FAISS, {index.nprobe} of {lists} lists: {theirs:.3f} in {took:.2f} s")


def update_speed():
    X = blobs(202_000, 384, clusters=200, seed=1)[0]
    fit, model = fastest(partial(DensityPeaks().fit, X[:200_000]))
    update, later = fastest(partial(model.update, X[200_000:]))
    stages = ", ".join(f"{name} {took:.2f}" for name, took in later.timings_.items())
    print(f"fit {fit:.2f} s, update {update:.2f} s ({stages}): {update / fit:.2f}")


if __name__ == "__main__":
    quality = [ten_updates, held_back, new_rows, outliers]
    run_parts(__doc__, [*quality, predict_speed, update_speed, against_faiss])
