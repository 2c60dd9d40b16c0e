"""A fit stays on the device: launches, waits and bytes copied, as the emulator counts them."""

import numpy as np

from gpudpc import DensityPeaks
from gpudpc.backends.choose import choose
from gpudpc.neighbors import build
from gpudpc.samples import blobs
from tests import emulator
from tests.pairs.spaces import space_of

X = blobs(15_000, 16, clusters=50)[0]
BYTES = {"to_device": 150 * len(X), "to_host": 150 * len(X)}


def fit_traffic(cupy):
    rows = cupy.asarray(X)
    with emulator.counting() as traffic:
        model = DensityPeaks(backend="cupy:generic", memory="2GB").fit(rows)
    assert model.n_clusters_ == 50
    return traffic


def search_traffic(cupy):
    """With the number of IVF lists."""
    backend = choose("cupy:generic", 0, 0)
    with space_of(cupy.asarray(X), backend, memory="2GB") as space, emulator.counting() as traffic:
        found = build.approximate_neighbors(space, 15, np.random.default_rng(0))
    assert found.recall >= 0.95
    return traffic, len(found.index.centroids)


def test_a_default_fit(emulated):
    assert not fit_traffic(emulated).over(launches=5000, waits=200, **BYTES)


def test_the_approximate_search_with_few_lists_and_many(emulated, monkeypatch):
    few, lists = search_traffic(emulated)
    find = build.find_centroids
    monkeypatch.setattr(build, "find_centroids", lambda space, n, rng: find(space, 8 * n, rng))
    many, more_lists = search_traffic(emulated)
    assert more_lists > 4 * lists
    assert not few.over(**BYTES)
    assert not many.over(launches=2 * few.launches, **BYTES)
