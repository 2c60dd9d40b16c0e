"""ARI, AMI and time on labelled data, beside the peers, as Markdown tables."""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.preprocessing import scale

from bench.datasets import EMBEDDINGS, SHAPES, load, shared_folder
from bench.peers import PEERS, Peer, without_noise
from gpudpc import DensityPeaks
from gpudpc.benchmark.machine import describe_machine
from gpudpc.benchmark.timing import timed
from gpudpc.samples import blobs


def ours(method, X, count=None):
    return DensityPeaks(count, method=method, progress=False).fit_predict(X)


METHODS = {
    "graph_given": Peer(partial(ours, "graph"), takes_count=True),
    "classic_given": Peer(partial(ours, "classic"), takes_count=True),
    "graph": Peer(partial(ours, "graph")),
    "classic": Peer(partial(ours, "classic")),
    **PEERS,
}
# In hundreds of dimensions, HDBSCAN's tree search takes minutes.
DEFAULT_METHODS = [name for name in METHODS if name != "fast_hdbscan"]


def embeddings(shared):
    return {name: load(name, shared) for name in EMBEDDINGS}


def shapes(shared):
    return {name: load(name, shared) for name in SHAPES}


def others(shared):
    """Small tables, and parts of the embeddings with fewer classes or fewer rows a class."""
    wine, kinds = load_wine(return_X_y=True)
    sets = {
        "digits": load_digits(return_X_y=True),
        "wine": (scale(wine), kinds),
        "iris": load_iris(return_X_y=True),
    }
    rng = np.random.default_rng(0)
    for name, count in (("banking77", 10), ("clinc150", 20), ("stackoverflow", 4), ("mnist", 4)):
        X, y = load(name, shared)
        some = np.isin(y, rng.choice(y.max() + 1, count, replace=False))
        few = rng.choice(len(y), 3000, replace=False)
        sets[f"{name}, {count} classes"] = X[some], y[some]
        sets[f"{name}, 3,000 rows"] = X[few], y[few]
    return {name: (X.astype(np.float32), y) for name, (X, y) in sets.items()}


def measure(method, X, y):
    count = [len(np.unique(y))] if method.takes_count else []
    seconds, labels = timed(partial(method.fit, X, *count))
    labels = without_noise(X, labels)
    scores = adjusted_rand_score(y, labels), adjusted_mutual_info_score(y, labels)
    return *scores, seconds, len(np.unique(labels))


def report(sets, methods):
    results = {}
    for name in sorted(methods, key=lambda name: not METHODS[name].takes_count):
        print(name, file=sys.stderr)
        # Compiling is left off the clock.
        measure(METHODS[name], *blobs(5000, 32, clusters=5, spread=3))
        label = name.removesuffix("_given") + (", given the count" * METHODS[name].takes_count)
        results[label] = np.array([measure(METHODS[name], *data) for data in sets.values()]).T
    for place, (title, digits) in enumerate([("ARI", 3), ("AMI", 3), ("Seconds", 2), ("Count", 0)]):
        print(f"\n| {title} | {' | '.join(sets)} | mean |\n{'|---' * (len(sets) + 2)}|")
        for label, figures in results.items():
            row = [*figures[place], figures[place].mean()]
            print(f"| {label} | {' | '.join(f'{figure:.{digits}f}' for figure in row)} |")


def main():
    groups = {group.__name__: group for group in (embeddings, shapes, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=shared_folder())
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=DEFAULT_METHODS)
    args = parser.parse_args()
    # Spectral clustering warns of every graph that is not connected.
    warnings.filterwarnings("ignore", module="sklearn|umap")
    print(describe_machine())
    for name in args.only:
        print(f"\n== {name}")
        try:
            sets = groups[name](args.shared)
        except FileNotFoundError as error:
            print(f"skipped: {error.filename} is missing")
        else:
            # EVoC starts from four principal components, which 2-D shapes do not have.
            report(sets, [m for m in args.methods if (name, m) != ("shapes", "evoc")])


if __name__ == "__main__":
    main()
