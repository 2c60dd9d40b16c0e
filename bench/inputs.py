"""Sparse rows, packed bits and the readers of text."""

import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.metrics import adjusted_rand_score

from bench.parts import run_parts
from gpudpc import DensityPeaks
from gpudpc.benchmark.timing import timed
from gpudpc.files import read


def documents(count, width, topics=100, words=60):
    """Counts of words: half from one Zipf law, and half from the topic's own."""
    rng = np.random.default_rng(0)
    labels = rng.integers(topics, size=count)
    ranks = (width ** rng.random((count, words))).astype(np.int32)
    shifts = np.outer(1 + labels, np.arange(words) % 2) * (width // (topics + 1))
    places = np.repeat(np.arange(count), words), ((ranks + shifts) % width).ravel()
    counts = scipy.sparse.csr_array((np.ones(count * words, np.float32), places), (count, width))
    counts.data *= np.log(count / np.bincount(counts.indices)[counts.indices], dtype=np.float32)
    return counts, labels


def sparse():
    """Run it alone for the memory figure, which is the whole process's peak."""
    X, labels = documents(100_000, 50_000)
    for settings in ({"metric": "cosine"}, {"scale": "unit", "pca": 100}):
        model = DensityPeaks(progress=False, **settings)
        model.fit(X[:4500])
        seconds, _ = timed(partial(model.fit, X))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        score = adjusted_rand_score(labels, model.labels_)
        print(f"100,000 x 50,000, {settings}: {seconds:.1f} s, peak {peak:.2f} GB, ARI {score:.3f}")


def bits():
    rng = np.random.default_rng(0)
    for method, count in (("classic", 15_000), ("graph", 8000), ("graph", 50_000)):
        centres = rng.random((50, 384)) < 0.5
        unpacked = centres[rng.integers(50, size=count)] ^ (rng.random((count, 384)) < 0.2)
        forms = {"hamming": np.packbits(unpacked, axis=1), "euclidean": unpacked.astype(np.float32)}
        for metric, X in forms.items():
            model = DensityPeaks(method=method, metric=metric, progress=False)
            seconds = min(timed(partial(model.fit, X))[0] for _ in range(2))
            print(f"{count:,} x 384 bits, {method}, {X.dtype} ({metric}): {seconds:.2f} s")


def readers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 384)).round(6)
    vectors = pd.DataFrame({"text": "a few, short words", "embedding": X.tolist()})
    wide = pd.DataFrame(rng.normal(size=(30, 20_000)).round(6)).add_prefix("gene")
    writers = {
        "30 x 20,000.csv": wide.to_csv,
        "10,000 x 384.csv": pd.DataFrame(X).to_csv,
        "10,000 vectors.csv": vectors.to_csv,
        "10,000 vectors.jsonl": partial(vectors.to_json, orient="records", lines=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, write in writers.items():
            write(path := Path(folder, name))
            seconds = min(timed(partial(read, path))[0] for _ in range(2))
            print(f"{name:<24}{path.stat().st_size / 1e6:6.1f} MB {seconds:6.2f} s")


if __name__ == "__main__":
    run_parts(__doc__, [sparse, bits, readers])
