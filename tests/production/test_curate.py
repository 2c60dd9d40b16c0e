"""Near-duplicates and balanced samples."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks, curate
from gpudpc.errors import InputError
from gpudpc.samples import blobs

X, y = blobs(400, 16, clusters=4, spread=0.5)


@pytest.mark.parametrize("settings", [{}, {"metric": "cosine"}, {"method": "classic"}])
def test_copies_and_near_copies_share_a_group(settings):
    near = X[20:40] + np.random.default_rng(0).normal(scale=0.02, size=(20, 16))
    model = DensityPeaks(**settings).fit(np.r_[X, X[:20], near])
    assert_array_equal(curate.duplicates(model), np.r_[:400, :40])
    assert_array_equal(curate.duplicates(model, 0), np.r_[:400, :20, 420:440])


def test_chance_neighbours_in_a_plane_are_not_duplicates():
    model = DensityPeaks().fit(np.random.default_rng(0).random((600, 2)))
    assert len(np.unique(curate.duplicates(model))) > 580


def test_a_sample_is_balanced():
    model = DensityPeaks(4).fit(np.r_[X[y > 0], X[y == 0][:20]])
    for n, counts in [(40, [10] * 4), (140, [20, 40, 40, 40]), (320, [20, 100, 100, 100])]:
        chosen = np.unique(curate.sample(model, n))
        assert sorted(np.bincount(model.labels_[chosen])) == counts
    with pytest.raises(InputError, match="320 rows"):
        curate.sample(model, 321)


def test_a_sample_covers_better_than_a_random_one():
    rows = np.random.default_rng(0).random((800, 2))
    chosen = curate.sample(DensityPeaks(1).fit(rows), 40)
    gaps = [cdist(rows, some).min(axis=1).mean() for some in (rows[chosen], *np.split(rows, 20))]
    assert gaps[0] < np.median(gaps[1:])
