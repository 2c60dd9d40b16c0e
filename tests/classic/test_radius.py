import numpy as np
import pytest
from scipy.spatial import KDTree

from gpudpc import DensityPeaks
from gpudpc.pairs.reductions import quantile
from gpudpc.peaks.classic import radius
from gpudpc.samples import blobs
from tests import naive
from tests.engines import ENGINES


@pytest.mark.parametrize("percent", [0.5, 2, 30])
def test_a_sampled_dc_holds_its_share_of_pairs(percent):
    X, _ = blobs(25_000, 2, clusters=7)
    X[:500] *= 0.01  # a dense spot, whose rows hold far more than their share of close pairs
    dc = DensityPeaks(1, percent=percent).fit(X).dc_
    within = (KDTree(X).count_neighbors(KDTree(X), dc) - len(X)) / (len(X) * (len(X) - 1))
    assert 100 * within == pytest.approx(percent, rel=0.01)


@pytest.mark.parametrize("percent", [0.01, 2, 49.9, 50.2, 100])
@pytest.mark.parametrize("tied", [False, True])
def test_dc_is_exact_when_its_candidates_overflow_memory(monkeypatch, percent, tied):
    monkeypatch.setattr(quantile, "_MAX_KEPT", 1)
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(500, 13)).astype(float) if tied else rng.normal(size=(500, 3))
    dc = DensityPeaks(1, percent=percent).fit(X).dc_
    assert dc == pytest.approx(naive.radius(naive.distances(X), percent), rel=1e-9)


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_dc_is_exact_when_the_pilot_misleads(monkeypatch, factor):
    pilot = quantile._pilot
    monkeypatch.setattr(
        quantile, "_pilot", lambda space, _, *rest: factor * pilot(space, 5000, *rest)
    )
    X = np.random.default_rng(0).normal(size=(400, 3))
    assert DensityPeaks(1, percent=2).fit(X).dc_ == pytest.approx(naive.radius(naive.distances(X)))


def test_parallel_rows_are_at_cosine_distance_zero():
    X = np.r_[np.outer(np.arange(1, 30), [1, 3]), np.outer(np.arange(1, 30), [3, 1])] / 7
    model = DensityPeaks(2, metric="cosine", method="classic").fit(X)
    assert model.dc_ == pytest.approx(0.4)
    assert model.labels_.tolist() == [0] * 29 + [1] * 29


@pytest.mark.parametrize("slack", [4.5, 0.001])
def test_dc_is_exact_whether_a_sample_brackets_it_or_not(monkeypatch, slack):
    monkeypatch.setattr(radius, "SIGMAS", slack)
    X = blobs(1500, 3, clusters=3)[0].astype(float)
    dc = DensityPeaks(1, percent=30, backend=ENGINES["numpy-fused"](256)).fit(X).dc_
    assert dc == pytest.approx(naive.radius(naive.distances(X), 30), rel=1e-9)
