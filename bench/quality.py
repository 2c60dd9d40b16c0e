"""The default method's scores on labelled data, as Markdown tables."""

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score, f1_score, roc_auc_score

from bench import datasets
from bench.peers import PEERS, without_noise
from gpudpc import DensityPeaks

LARGE = ("banking77", "clinc150", "pendigits", "searchsnippets", "stackoverflow", "usps")
INTENTS = (20, 60, 150)


class Scores(NamedTuple):
    unaided: float
    given_count: float
    best_level: float
    clusters: int
    halo_share: float


def fit(X, neighbors=None, seed=0):
    return DensityPeaks(random_state=seed, progress=False).fit(X, neighbors=neighbors)


def scores(model, labellings):
    """ARI against the labelling that suits each partition best, without its noise rows."""

    def ari(y, labels):
        return adjusted_rand_score(y[y >= 0], labels[y >= 0])

    labellings = np.atleast_2d(labellings)
    levels = [model.recut(count).labels_ for count in model.supported_counts_[1:]]
    at_levels = [max(ari(y, labels) for y in labellings) for labels in (model.labels_, *levels)]
    given = max(ari(y, model.recut(len(np.unique(y[y >= 0]))).labels_) for y in labellings)
    return Scores(at_levels[0], given, max(at_levels), model.n_clusters_, model.halo_.mean())


def print_table(columns, rows, mean=True):
    """`rows` has the figures by name. Counts are printed whole, and have no mean."""
    print(f"\n| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for name, row in rows.items():
        cells = (f"{x:.3f}" if isinstance(x, float) else str(x) for x in row)
        print(f"| {name} | {' | '.join(cells)} |")
    if mean:
        figures = zip(*rows.values(), strict=True)
        cells = (f"{np.mean(x):.3f}" if isinstance(x[0], float) else "" for x in figures)
        print(f"| Mean | {' | '.join(cells)} |", flush=True)


def _print_scores(sets):
    print_table(Scores._fields, {name: scores(fit(X), y) for name, (X, y) in sets})


def labelled(shared):
    _print_scores((name, datasets.load(name, shared)) for name in datasets.LABELLED)


def suite(shared):
    _print_scores(datasets.suite(shared).items())


def variants(shared):
    _print_scores(datasets.variants(shared).items())


def noise(shared):
    rows = {}
    for intents in INTENTS:
        X, is_noise = datasets.noise_mix(intents, shared)
        model = fit(X)
        rows[f"{intents} intents"] = (
            f1_score(is_noise, model.halo_),
            roc_auc_score(is_noise, model.outlier_score_),
            model.halo_.mean(),
            is_noise.mean(),
        )
    print_table(("halo F1", "outlier AUC", "halo share", "noise share"), rows)


def stability(shared):
    """On the sets above 10,000 rows: the first seed against a second, and against a 90% sample."""
    rows = {}
    for name in LARGE:
        X = datasets.load(name, shared)[0]
        kept = np.random.default_rng(0).random(len(X)) < 0.9
        first, second, sample = fit(X), fit(X, seed=1), fit(X[kept])
        rows[name] = (
            adjusted_rand_score(first.labels_, second.labels_),
            adjusted_rand_score(first.labels_[kept], sample.labels_),
            ", ".join(str(model.n_clusters_) for model in (first, second, sample)),
        )
    print_table(("two seeds", "90% sample", "counts"), rows)


def peers(shared):
    """Other libraries' ARI. They take many minutes, and need the extra `bench`."""
    # Spectral clustering warns of every graph that is not connected.
    warnings.filterwarnings("ignore", module="sklearn|umap")
    # In hundreds of dimensions, HDBSCAN's tree search takes minutes a set.
    chosen = {name: peer for name, peer in PEERS.items() if name != "fast_hdbscan"}
    rows = {}
    for name in datasets.LABELLED:
        X, y = datasets.load(name, shared)
        found = (peer.fit(X, *[int(y.max()) + 1] * peer.takes_count) for peer in chosen.values())
        rows[name] = [adjusted_rand_score(y, without_noise(X, labels)) for labels in found]
    print_table([name + ", given count" * peer.takes_count for name, peer in chosen.items()], rows)


def main():
    parts = {part.__name__: part for part in (labelled, suite, noise, stability, variants, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=datasets.shared_folder())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-1])
    args = parser.parse_args()
    for name in args.only:
        print(f"\n== {name}")
        parts[name](args.shared)


if __name__ == "__main__":
    main()
