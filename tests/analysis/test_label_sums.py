import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform

from gpudpc.data.rows import ArrayRows
from gpudpc.data.validation import validate
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.reductions.label_sums import label_sums
from gpudpc.pairs.sweep.space import open_space
from tests.engines import ENGINES

# Lone rows, clusters that share a tile, and clusters that span several.
SIZES = [1, 1, 1, 2, 3, 5, 9, 17, 40, 61]


def swept(X, labels, metric, backend):
    geometry = Matrix(X) if metric == "precomputed" else Points(ArrayRows(X), metric)
    with open_space(geometry, backend) as space:
        return label_sums(validate(space)[0], labels)


def distances_of(X, metric):
    return pdist(X.astype(float), "cityblock" if metric == "manhattan" else metric)


def check(sums, condensed, labels, tolerance):
    members = labels[:, None] == np.unique(labels)
    totals = squareform(condensed) @ members
    nearest = np.where(members, np.inf, totals / members.sum(axis=0)).min(axis=1)
    assert_allclose(sums.own, totals[members], rtol=tolerance, atol=1e-14 * condensed.max())
    assert_allclose(sums.nearest, nearest, rtol=tolerance)


def clustered(seed, width=5):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(2 * rng.permutation(len(SIZES)), SIZES))
    return rng.normal(size=(len(labels), width)), rng.normal(size=(20, width))[labels], labels


@pytest.mark.parametrize("tile_rows", [24, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-4), ("f8", 1e-9)])
def test_sums_match_the_whole_matrix(engine, metric, dtype, tolerance, tile_rows):
    noise, centres, labels = clustered(tile_rows)
    X = (noise + centres).astype(dtype)
    condensed = distances_of(X, "euclidean" if metric == "precomputed" else metric)
    given = condensed if metric == "precomputed" else X
    check(swept(given, labels, metric, engine(tile_rows)), condensed, labels, tolerance)


@pytest.mark.parametrize("kind", ["offset", "far", "outlier", "copies", "tiny", "one cluster"])
@pytest.mark.slow
def test_awkward_float32_data(engine, kind):
    noise, centres, labels = clustered(0, width=32)
    X = {
        "offset": noise + centres + 1e4,
        "far": noise + 3000 * centres,
        "outlier": np.vstack([noise[1:] + centres[1:], np.full(32, 1e7)]),
        "copies": centres + noise * (np.arange(len(noise)) % 9 == 0)[:, None],
        "tiny": (noise + centres) * 1e-25,
        "one cluster": noise,
    }[kind].astype(np.float32)
    labels = labels * (kind != "one cluster")
    check(swept(X, labels, "euclidean", engine(48)), distances_of(X, "euclidean"), labels, 1e-4)


@pytest.mark.slow
def test_nothing_of_rows_by_clusters_is_held():
    X = np.random.default_rng(0).normal(size=(6500, 2))
    labels, backend = np.arange(len(X)) // 2, ENGINES["numpy-generic"](128)
    tracemalloc.start()
    swept(X, labels, "euclidean", backend)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * labels.max()  # under a byte for each
