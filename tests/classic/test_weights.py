"""A whole weight gives what as many identical rows would, and a fractional one lies between."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gpudpc import DensityPeaks
from gpudpc.data.duplicates import Duplicates
from gpudpc.neighbors import find_neighbors
from gpudpc.pairs.ivf.lists import InvertedLists
from gpudpc.pairs.reductions import quantile
from gpudpc.peaks.classic import radius
from gpudpc.peaks.classic.decision import decision_graph
from gpudpc.peaks.classic.density import knn_density
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Choice
from gpudpc.samples import blobs
from tests import naive
from tests.classic.test_against_naive import check, cloud
from tests.engines import ENGINES
from tests.pairs.spaces import space_of

RNG = np.random.default_rng
WEIGHTS = {
    "near 1": lambda n: RNG(0).uniform(0.5, 2.5, n),
    "probabilities": lambda n: RNG(0).dirichlet(np.ones(n)),
    "heavy tail": lambda n: RNG(0).pareto(1, n) + 0.01,
    "vanishing": lambda n: 10.0 ** RNG(0).choice([-80, 0], n),
}


def weighted_fit(X, weights, backend, kernel="gaussian", percent=2, n_clusters=None):
    duplicates = Duplicates.of(np.arange(len(X)), weights)
    with space_of(X, backend) as space:
        graph = decision_graph(space, duplicates, kernel, None, percent, False, RNG(0))
        peaks = ClassicPeaks.of(graph)
        clusters = peaks.cut(Choice(n_clusters), lambda: nullcontext(space))
        return peaks, clusters.labels, peaks.halo(clusters, lambda: nullcontext(space))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kernel", ["gaussian", "cutoff", "knn"])
def test_repeated_rows(engine, kernel, dtype):
    X = np.repeat(cloud(90).astype(dtype), RNG(0).integers(1, 6, 90), axis=0)
    check(RNG(1).permutation(X), engine(32), kernel=kernel, percent=8)


@given(
    n=st.integers(2, 40),
    most=st.integers(1, 30),
    percent=st.floats(0.1, 100),
    seed=st.integers(0, 999),
)
def test_whole_weights_are_repeats(n, most, percent, seed):
    X, counts = RNG(seed).normal(size=(n, 2)) ** 3, RNG(seed).integers(1, most + 1, n)
    backend = ENGINES["numpy-fused"](8)
    peaks, labels, halo = weighted_fit(X, counts, backend, percent=percent)
    repeated = np.repeat(X, counts, axis=0)
    D, firsts = naive.distances(repeated), np.cumsum(counts) - counts
    assert peaks.dc == pytest.approx(naive.radius(D, percent), rel=1e-9)
    assert_allclose(peaks.rho, naive.density(D, peaks.dc)[firsts], 1e-9, 1e-9)
    model = DensityPeaks(percent=percent, backend=backend).fit(repeated)
    assert_array_equal(labels, model.labels_[firsts])
    assert_array_equal(halo, model.halo_[firsts])


@pytest.mark.parametrize(("kernel", "dtype"), [("gaussian", "float32"), ("cutoff", "float64")])
@pytest.mark.parametrize("kind", WEIGHTS)
def test_fractional_weights(engine, kind, kernel, dtype):
    X, tolerance = cloud(120).astype(dtype), {"float32": 1e-4, "float64": 1e-9}[dtype]
    weights, D = WEIGHTS[kind](len(X)), naive.distances(X)
    peaks, labels, halo = weighted_fit(X, weights, engine(40), kernel, 30, 4)
    assert peaks.dc == pytest.approx(naive.weighted_radius(D, weights, 30), rel=tolerance)
    low, high = (
        naive.weighted_density(D, weights, peaks.dc * (1 + e), kernel) for e in (-1e-13, 1e-13)
    )
    assert_allclose(peaks.rho, peaks.rho.clip(low, high), tolerance, tolerance * weights.mean())
    assert_array_equal(peaks.parent, naive.parents(D, peaks.rho)[1])
    assert_array_equal(halo, naive.halo(D, peaks.dc * (1 + 1e-13), peaks.rho, labels))


@pytest.mark.parametrize("kind", ["near 1", "probabilities"])
def test_the_knn_kernel_fills_its_places_by_weight(kind):
    X = cloud(120)
    weights = WEIGHTS[kind](len(X))
    with space_of(X, ENGINES["numpy-generic"]()) as space:
        neighbors = find_neighbors(space, 16, True, RNG(0), True)
    rho = knn_density(neighbors, Duplicates.of(np.arange(len(X)), weights), 16)
    assert_allclose(rho, naive.weighted_density(naive.distances(X), weights, 0, "knn"), 1e-9)


@pytest.mark.parametrize("weight", [1e-200, 1 / 450, 0.7])
def test_equal_small_weights_change_only_the_unit_of_rho(weight):
    X, backend = blobs(450, 2, clusters=3)[0], ENGINES["numpy-generic"]()
    plain, *expected = weighted_fit(X, None, backend)
    peaks, *found = weighted_fit(X, np.full(len(X), weight), backend)
    assert peaks.dc == plain.dc
    assert_allclose(peaks.rho / weight, plain.rho, 1e-5, 1e-5)
    assert_array_equal(found, expected)


def test_rho_from_the_sweep_for_dc(monkeypatch):
    monkeypatch.setattr(quantile, "_PAIRS_PER_PILOT_PAIR", 1)
    monkeypatch.delattr("gpudpc.peaks.classic.decision.sweep_density")
    X = cloud(d=512).astype(np.float32)
    check(X[np.arange(400) % len(X)], ENGINES["numpy-fused"](64), percent=30)


def weighted_radius(X, weights, percent):
    with space_of(X, ENGINES["numpy-fused"]()) as space:
        pairs = radius.all_pairs(space, InvertedLists.runs(len(X), 1), np.zeros((1, 1)), weights)
        return radius.find_radius(space, pairs, percent, False, RNG(0))


@pytest.mark.parametrize("percent", [20, 50, 100])
def test_dc_is_exact_when_its_candidates_overflow_memory(monkeypatch, percent):
    monkeypatch.setattr(quantile, "_MAX_KEPT", 1)
    X, weights = RNG(0).normal(size=(500, 3)), WEIGHTS["heavy tail"](500)
    expected = naive.weighted_radius(naive.distances(X), weights, percent)
    assert weighted_radius(X, weights, percent) == pytest.approx(expected, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("heaviest", [3, 3000])
def test_a_sampled_dc_holds_its_share_of_the_weight(heaviest):
    X, _ = blobs(25_000, 2, clusters=7)
    weights = RNG(0).zipf(2, len(X)).clip(max=heaviest).astype(float)
    tree, total = KDTree(X), weights.sum()
    within = tree.count_neighbors(tree, weighted_radius(X, weights, 2), weights=weights) - total
    assert within / (total * (total - 1)) == pytest.approx(0.02, rel=0.01)
