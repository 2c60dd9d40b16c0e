"""What each rule and constant of the graph method is worth, and its score on sets left out."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

from bench import datasets
from bench.quality import fit, print_table
from gpudpc.peaks.clusters import Choice
from gpudpc.peaks.graph import GraphPeaks

NEVER = 10**9
# Each variant sets one name in gpudpc.peaks.graph. These are scored on the labelled sets.
MANY_DIMENSIONS = {
    "No hub correction": ("edges._HUB_POWER", 0),
    "No cosine between nodes": ("edges._MIN_COSINE", 1),
    "No basins: rows start alone": ("communities._MANY_ROWS", NEVER),
    "Nodes of up to 60 rows": ("communities._NODE_ROWS", 60),
    "8 rounds to form nodes": ("communities._NODE_ROUNDS", 8),
    "32 components": ("features.COMPONENTS", 32),
    "128 components": ("features.COMPONENTS", 128),
    "No silhouette": ("criterion._SILHOUETTE_WEIGHT", 0),
    "Silhouette weight 1.5": ("criterion._SILHOUETTE_WEIGHT", 1.5),
    "Silhouette weight 4": ("criterion._SILHOUETTE_WEIGHT", 4),
    "Criterion's resolution 0.25": ("criterion._RESOLUTION", 0.25),
    "Criterion's resolution 1": ("criterion._RESOLUTION", 1),
    "The single best level": ("communities._SHARPNESS", NEVER),
    "No ties between near counts": ("communities._SAME_COUNT", 0),
    "No valley test": ("valleys._MIN_DEPTH", -NEVER),
    "No least conductance": ("valleys._MIN_CONDUCTANCE", 0),
    "Valley depth 0.6": ("valleys._MIN_DEPTH", 0.6),
    "No last moves": ("hierarchy.ROUNDS", 0),
    "No centroid evidence": ("hierarchy._EVIDENCE", 0),
    "Centroid evidence 0.7": ("hierarchy._EVIDENCE", 0.7),
    "A spherical covariance": ("moves._SHRINKAGE", 1),
    "No last, finer level": ("hierarchy._DETAIL", 1 / NEVER),
    "Offered counts 2 times apart": ("hierarchy.MIN_RATIO", 2),
    "No candidate by centroids": ("cutting._MAX_CENTROIDS", 0),
    "No entropy among candidates": ("criterion._ENTROPY_WEIGHT", 0),
}
# And these on the suite, where nearly all sets have two or three columns.
FEW_DIMENSIONS = {
    "No persistence merging": ("communities._FEW_DIMENSIONS", 0),
    "Persistence bar 1 lower": ("persistence._BAR", 0.8),
    "Persistence bar 1 higher": ("persistence._BAR", 2.8),
    "No step-down": ("persistence._FDR", 0),
    "No test for gaps": ("gaps._MIN_GAP", NEVER),
    "No valley test on few rows": ("communities._FEW_ROWS", 0),
    "No higher bar on strips": ("persistence._MIN_STRIP_ROWS", NEVER),
    "No correction for thin data": ("density._MAX_THINNING", 1),
}
COLUMNS = ("unaided", "given count", "best level")


def _scores(space, lists, duplicates, labellings):
    """As `bench.quality` takes them, but the count given is that of the first labelling alone."""

    def ari(partition, y):
        return adjusted_rand_score(y[y >= 0], partition.labels[y >= 0])

    first = labellings[0]
    given = Choice(len(np.unique(first[first >= 0])))
    peaks, at_count = GraphPeaks.fit(space, lists, duplicates, given)
    levels = (peaks.cut(Choice(count), lambda: nullcontext(space)) for count in peaks.tree.counts)
    at_levels = [max(ari(level, y) for y in labellings) for level in levels]
    return at_levels[0], ari(at_count, first), max(at_levels)


def _under_variants(X, labellings, variants):
    """Variants × `COLUMNS`, the default first. They run inside one fit, to share its search."""
    rows, original = [], GraphPeaks.fit

    def every_variant(space, lists, duplicates, *rest):
        with patch.object(GraphPeaks, "fit", original):
            rows.append(_scores(space, lists, duplicates, labellings))
            for name, value in variants.values():
                with patch(f"gpudpc.peaks.graph.{name}", value):
                    rows.append(_scores(space, lists, duplicates, labellings))
        return original(space, lists, duplicates, *rest)

    with patch.object(GraphPeaks, "fit", every_variant):
        fit(X)
    return rows


def ablate(sets, variants):
    """Prints each variant's mean. Returns sets × variants × `COLUMNS`."""
    found = []
    for name, (X, y) in sets.items():
        print(name, file=sys.stderr, flush=True)
        found.append(_under_variants(X, np.atleast_2d(y), variants))
    names = ["Default", *variants]
    print_table(COLUMNS, dict(zip(names, np.mean(found, axis=0), strict=True)), mean=False)
    return np.array(found)


def labelled(shared):
    sets = {name: datasets.load(name, shared) for name in datasets.LABELLED}
    found, names, rows = ablate(sets, MANY_DIMENSIONS), ["Default", *MANY_DIMENSIONS], {}
    for place, name in enumerate(sets):
        best = np.delete(found, place, axis=0).mean(axis=(0, 2)).argmax()
        rows[name] = *found[place, best], names[best]
    print("\nEach set under the variant with the best mean of all columns on the other sets:")
    print_table((*COLUMNS, "variant"), rows)


def suite(shared):
    ablate(datasets.suite(shared), FEW_DIMENSIONS)


def main():
    parts = {part.__name__: part for part in (labelled, suite)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=datasets.shared_folder())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.only:
        print(f"\n== {name}")
        parts[name](args.shared)


if __name__ == "__main__":
    main()
