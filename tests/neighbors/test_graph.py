import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from gpudpc.backends.choose import choose
from gpudpc.data.rows import ArrayRows
from gpudpc.data.rows.bits import BitRows
from gpudpc.data.rows.scratch import Scratch
from gpudpc.data.rows.streaming import StreamedRows
from gpudpc.neighbors import build, find_neighbors
from gpudpc.neighbors.probes import Calibration, Probing
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.sweep.checkpoint import Checkpoint, CheckpointedSpace
from gpudpc.pairs.sweep.space import open_space
from gpudpc.samples import blobs
from tests.neighbors.truth import assert_proper, recall_of, rng, true_lists
from tests.pairs.spaces import space_of

METRICS = ["euclidean", "cosine", "manhattan"]


def approximate(X, count, metric="euclidean", backend=None, seed=0, memory=None, precise=False):
    with space_of(X, backend or choose("numpy:fused", 0, 0), metric, memory) as space:
        return build.approximate_neighbors(space, count, rng(seed), precise)


def true_recall(X, indices):
    return recall_of(indices, KDTree(X).query(X, indices.shape[1] + 1)[1][:, 1:])


@pytest.mark.parametrize("count", [1, 10, 150])
@pytest.mark.parametrize("metric", METRICS)
def test_exact_lists(engine, metric, count):
    X, _ = blobs(240, 20, clusters=6)
    with space_of(X, engine(50), metric) as space:
        found = find_neighbors(space, count, True, rng()).on_host()
    indices, distances = true_lists(X, count, metric)
    assert_array_equal(found.indices, indices)
    assert_allclose(found.distances, distances, rtol=1e-4)
    assert found.recall == 1


def test_ties_go_to_the_lower_row(engine):
    X = np.indices((12, 12)).reshape(2, -1).T.astype(np.float32) + 1000
    with space_of(X, engine(25)) as space:
        found = find_neighbors(space, 6, True, rng()).on_host()
    assert_array_equal(found.indices, true_lists(X, 6)[0])


@pytest.mark.parametrize("metric", METRICS)
def test_approximate_lists_on_every_backend(engine, metric):
    X, _ = blobs(600, 8, clusters=20)
    found = approximate(X, 10, metric, engine(300)).on_host()
    truth, distances = true_lists(X, 10, metric)
    assert_proper(found)
    assert recall_of(found.indices, truth) >= 0.95
    same = found.indices == truth
    assert_allclose(found.distances[same], distances[same], rtol=2e-3)


@pytest.mark.parametrize(("d", "spread"), [(2, 1), (5, 1), (10, 2)])
def test_large_inputs_report_their_true_recall(d, spread):
    X, _ = blobs(12_000, d, spread=spread, seed=d)
    with space_of(X, choose("numpy", len(X) ** 2, d)) as space:
        found = find_neighbors(space, 15, False, rng())
    actual = true_recall(X, found.indices)
    assert 0.95 <= actual < 1
    assert found.recall == pytest.approx(actual, abs=0.02)
    assert_proper(found)


def test_two_seeds_give_nearly_the_same_graph():
    X, _ = blobs(6000, 32, clusters=10)
    first, second = (approximate(X, 30, seed=seed).indices for seed in (0, 1))
    assert 0.94 <= recall_of(first, second) < 1


def test_threads_and_memory_change_little_and_a_repeat_nothing():
    X, _ = blobs(3000, 12, clusters=3)
    first, again, cramped = (approximate(X, 10, memory=memory) for memory in (None, None, "1MB"))
    assert_array_equal(again.indices, first.indices)
    assert_array_equal(again.distances, first.distances)
    assert true_recall(X, cramped.indices) >= 0.95


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + np.float32(1e4),
        lambda X: np.vstack([X, np.full((1, 6), 1e30, np.float32)]),
        lambda X: X.astype(np.float64) * 1e-200,
        lambda X: X + np.float64(1e7) * (np.arange(len(X)) % 2)[:, None],
        lambda X: np.asfortranarray(X),
        lambda X: (X * 1000).astype(np.int16),
    ],
)
def test_offset_scale_outliers_and_layout_cost_no_accuracy(change):
    X = change(blobs(1500, 6, clusters=5)[0])
    found = approximate(X, 10)
    unit = float(np.median(np.abs(X.astype(np.float64))))
    truth, distances = true_lists(X.astype(np.float64) / unit, 10)
    assert recall_of(found.indices, truth) >= 0.95
    same = found.indices == truth
    assert_allclose(found.distances[same] / unit, distances[same], rtol=2e-3)


def test_precise_distances_are_direct_differences():
    X = blobs(1500, 6, clusters=5)[0].astype(np.float64)
    found = approximate(X, 10, precise=True)
    assert_allclose(found.distances, np.linalg.norm(X[found.indices] - X[:, None], axis=2), 1e-12)


def test_the_search_widens_until_recall_passes(monkeypatch):
    narrow = Probing(1, 0.01)
    monkeypatch.setattr(build, "calibrate", lambda *_: Calibration(narrow, narrow, 1, 0.01))
    X, _ = blobs(3000, 6, clusters=5)
    found = approximate(X, 20)
    assert found.recall >= 0.95
    assert true_recall(X, found.indices) >= 0.94
    assert_proper(found)


def test_data_with_no_structure_gets_the_exact_search():
    assert approximate(rng().standard_normal((2000, 200), np.float32), 10) is None


def test_edges_cross_between_lists():
    X = rng().normal(size=(30_000, 1))
    place = np.argsort(np.argsort(X[:, 0]))
    has_next = (place[approximate(X, 30).indices] == place[:, None] + 1).any(axis=1)
    assert np.count_nonzero(~has_next) < 5


def test_hamming_distances_are_whole_and_ties_count_as_found():
    bits = np.unique(blobs(3000, 64, clusters=5)[0] > 0, axis=0)
    points = geometry_of(BitRows.of(ArrayRows(bits), are_bits=True), "hamming")
    with open_space(points, choose("numpy:fused", 0, 0)) as space:
        found = build.approximate_neighbors(space, 10, rng())
    assert_array_equal(found.distances, (bits[found.indices] != bits[:, None]).sum(axis=2))
    assert np.mean(found.distances <= true_lists(bits, 10, "manhattan")[1][:, -1:]) >= 0.95


def test_rows_on_disk_and_a_checkpoint_give_the_same_graph(tmp_path):
    X = blobs(2000, 16, clusters=5)[0]
    with space_of(X, choose("numpy:fused", 0, 0), memory="2MB") as space:
        expected = build.approximate_neighbors(space, 10, rng())
        rows = StreamedRows(ArrayRows(X), Scratch(), space.memory)
        streamed = space.of(replace(space.geometry, rows=rows))
        for _ in range(2):
            saving = CheckpointedSpace(**vars(streamed), checkpoint=Checkpoint(tmp_path, {}))
            assert_array_equal(
                build.approximate_neighbors(saving, 10, rng()).indices, expected.indices
            )
    assert len(list(tmp_path.glob("*.npz"))) >= 3


def test_probes_too_many_to_hold_are_searched_in_parts(monkeypatch):
    X = blobs(2000, 16, clusters=2)[0]
    whole = approximate(X, 10, memory="2MB")
    monkeypatch.setattr("gpudpc.neighbors.approximate._MIN_PROBES_PER_ROW", 1)
    monkeypatch.setattr("gpudpc.neighbors.approximate._BYTES_PER_PROBE", 10**6)
    assert recall_of(approximate(X, 10, memory="2MB").indices, whole.indices) > 0.999


@pytest.mark.slow
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx,+avx2,+fma"), ("generic", "")])
def test_narrower_processors_give_right_results(pytestconfig, tmp_path, cpu, features):
    if platform.machine() != "x86_64":
        pytest.skip("these are x86 processors")
    settings = {"CPU_NAME": cpu, "CPU_FEATURES": features, "CACHE_DIR": str(tmp_path)}
    env = {**os.environ, **{f"NUMBA_{name}": value for name, value in settings.items()}}
    tests = ["-m", "pytest", "-q", "tests/neighbors/test_primitives.py", "-k", "numpy-fused"]
    subprocess.run([sys.executable, *tests], cwd=pytestconfig.rootpath, env=env, check=True)
