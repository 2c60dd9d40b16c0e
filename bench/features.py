"""Every feature through Python, on inputs of many shapes, beside what a full sweep would cost."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_score

from bench.parts import run_parts
from gpudpc import DensityPeaks, analysis, load, plot
from gpudpc.backends.choose import choose
from gpudpc.benchmark.floor import product_rate
from gpudpc.benchmark.inputs import generated
from gpudpc.benchmark.timing import timed
from gpudpc.plot.report import write_report
from gpudpc.samples import blobs

SEED = 7
METHODS = ("classic", "graph")


@cache
def rate():
    return product_rate(choose("numpy", 0, 0))


def fit(name, X, **settings):
    model = DensityPeaks(progress=False, **settings)
    model.fit(X[:11_000] if X.ndim == 2 and settings.get("metric") != "precomputed" else X)
    seconds, _ = timed(partial(model.fit, X))
    rows = len(model.labels_)
    # Below about 32 features a tile costs more to write and read than to multiply.
    floor = rows**2 * max(32, X.shape[1] if model.metric != "precomputed" else 0) / rate()
    stages = ", ".join(
        f"{stage} {s:.2f}" for stage, s in model.timings_.items() if s > seconds / 10
    )
    print(f"{name:<34}{model.method_:<8}{seconds:8.3f} s {seconds / floor:7.2f} F  {stages}")
    return model


def shapes():
    for d in (2, 5, 50, 384, 1536):
        for rows in (100, 3000, 30_000):
            for method in METHODS:
                fit(f"{rows:,} x {d}", generated(rows, d, clusters=20, seed=SEED), method=method)


def settings():
    X = generated(30_000, 128, clusters=80, seed=SEED, spread=2)
    for method in METHODS:
        for metric in ("euclidean", "cosine", "manhattan"):
            fit(metric, X, method=method, metric=metric)
        for dtype in ("float16", "float64", "int8"):
            fit(
                dtype,
                generated(30_000, 128, dtype, clusters=80, seed=SEED, spread=2),
                method=method,
            )
        fit("exact", X, method=method, exact=True)
    for kernel in ("cutoff", "knn"):
        fit(kernel, X, kernel=kernel)


def awkward():
    X = generated(30_000, 128, clusters=30, seed=SEED)
    noise = np.random.default_rng(SEED).standard_normal(X.shape, np.float32)
    inputs = {
        "300 rows, 100 copies each": X[np.arange(len(X)) % 300],
        "near copies": X[np.arange(len(X)) % 3000] + 1e-5 * noise,
        "one Gaussian": noise,
        "3,000 small clusters": generated(30_000, 128, clusters=3000, seed=SEED),
        "far groups": X + 3000 * (np.arange(len(X), dtype=np.float32) % 2)[:, None],
        "one outlier": np.r_[X, 1e7 * noise[:1]],
        "zeros and ones": (X > 0).astype(np.uint8),
    }
    condensed = pdist(X[:6000])
    for method in METHODS:
        for name, data in inputs.items():
            fit(name, data, method=method)
        fit("6,000 condensed", condensed, method=method, metric="precomputed")
        fit("6,000 square", squareform(condensed), method=method, metric="precomputed")


def after_a_fit():
    for method, rows, d in (("graph", 100_000, 128), ("classic", 100_000, 5), ("graph", 10**6, 5)):
        X = generated(rows + 100_000, d, clusters=500, seed=SEED)
        model = fit(f"{rows:,} x {d}", X[:rows], method=method, n_clusters=500)
        with tempfile.TemporaryDirectory() as folder:
            for name, step in steps(model, X[rows:], Path(folder)).items():
                print(f"  {name:<24}{timed(step)[0]:8.3f} s")


def steps(model, new, folder):
    def draw(picture):
        from matplotlib.figure import Figure

        picture(model, Figure().subplots()).figure.savefig(folder / "picture.png")

    pictures = (plot.decision_graph, plot.gamma, plot.tree, plot.cluster_map)
    path = folder / "model.npz"
    return {
        "recut, with halo": lambda: model.recut(40).halo_,
        "predict 1": lambda: model.predict(new[:1]),
        "predict 100,000": lambda: model.predict(new),
        "save": lambda: model.save(path),
        "load": lambda: load(path),
        **{picture.__name__: partial(draw, picture) for picture in pictures},
        "report": lambda: write_report(
            model, folder / "r.html", ids=None, text={}, model_path=path
        ),
    }


def silhouette():
    X, y = blobs(50_000, 384, seed=SEED)
    analysis.score(X[:6000], y[:6000], replicate=False)
    ours, scores = timed(partial(analysis.score, X, y, replicate=False))
    value = scores.overall["silhouette"]
    theirs, expected = timed(partial(silhouette_score, X, y))
    print(
        f"50,000 x 384: {ours:.2f} s, scikit-learn {theirs:.2f} s, {theirs / ours:.1f}x; "
        f"they differ by {abs(value - expected):.0e}"
    )


if __name__ == "__main__":
    run_parts(__doc__, [shapes, settings, awkward, after_a_fit, silhouette])
