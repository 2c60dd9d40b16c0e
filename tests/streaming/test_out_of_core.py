"""Rows on disk give what the same rows give in memory, within the budget."""

import shutil
import sys
import tracemalloc
from collections import namedtuple

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from gpudpc import DensityPeaks
from gpudpc.data.rows import ArrayRows
from gpudpc.data.rows.mapped import MappedArray
from gpudpc.data.rows.scratch import Scratch
from gpudpc.data.rows.streaming import StreamedRows
from gpudpc.files import read, write_table
from gpudpc.samples import blobs

X, Y = blobs(2500, 96, clusters=5)
SMALL = {"memory": X.nbytes * 3 // 2, "backend": "numpy:fused"}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def mapped(folder, array):
    np.save(folder / "X.npy", array)
    return np.load(folder / "X.npy", mmap_mode="r")


def assert_same(model, expected):
    for name in ("labels_", "rho_", "delta_", "parent_", "halo_", "cluster_centers_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name), err_msg=name)


@pytest.fixture
def copies(monkeypatch):
    """The scratch files that are made."""
    made, create = [], Scratch.create
    monkeypatch.setattr(Scratch, "create", lambda *given: made.append(create(*given)) or made[-1])
    return made


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as the budget is shared among threads


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_a_map_over_the_budget_gives_the_same_bits(tmp_path, copies, method):
    model = DensityPeaks(method=method, **SMALL).fit(mapped(tmp_path, X))
    assert copies
    assert not any(copy.close.alive for copy in copies)
    expected = DensityPeaks(method=method, **SMALL).fit(X)
    assert_same(model, expected)
    np.testing.assert_array_equal(
        model.predict(mapped(tmp_path / "..", X[::-1])), model.labels_[::-1]
    )
    np.testing.assert_allclose(model.distances([5, 1], [9, 2]), expected.distances([5, 1], [9, 2]))


def test_a_map_within_the_budget_is_used_as_it_is(tmp_path, copies):
    assert adjusted_rand_score(Y, DensityPeaks().fit_predict(mapped(tmp_path, X))) == 1
    assert not copies


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float16", "int8", ">f4"])
def test_copies_keep_the_width_of_the_input(tmp_path, copies, dtype):
    stored = np.tile(X * 10, 4 // np.dtype(dtype).itemsize).clip(-127, 127).astype(dtype)
    options = {"method": "classic", "memory": "1.5MB"}
    model = DensityPeaks(5, **options).fit(mapped(tmp_path, stored))
    assert {copy.dtype.itemsize for copy in copies} == {stored.dtype.itemsize}
    expected = DensityPeaks(5, dc=model.dc_).fit(stored.astype(np.float64))
    np.testing.assert_allclose(model.rho_, expected.rho_, rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize("suffix", [".npy", ".parquet"])
def test_shards(tmp_path, copies, suffix):
    for number, part in enumerate(np.split(X, [700, 701])):
        path = tmp_path / f"part-{number}{suffix}"
        np.save(path, part) if suffix == ".npy" else write_table({"v": list(part)}, path)
    model = DensityPeaks(**SMALL).fit(read([tmp_path]).points)
    assert copies
    assert_same(model, DensityPeaks(**SMALL).fit(X))


def test_a_dask_array_needs_no_cluster(copies):
    array = pytest.importorskip("dask.array").from_array(X, chunks=(600, 50))
    assert_same(DensityPeaks(**SMALL).fit(array), DensityPeaks(**SMALL).fit(X))
    assert copies


@pytest.mark.parametrize("steps", [{"scale": "standard"}, {"pca": 90}])
def test_prepared_rows_stream(tmp_path, copies, steps):
    model = DensityPeaks(5, method="classic", **steps, **SMALL).fit(mapped(tmp_path, X))
    assert copies
    expected = DensityPeaks(5, method="classic", **steps).fit(X)
    np.testing.assert_allclose(model.rho_, expected.rho_, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(model.labels_, expected.labels_)


def test_a_full_disk_costs_time_only(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    with pytest.warns(RuntimeWarning, match=r"no room for a copy of the rows \(960 kB\)"):
        model = DensityPeaks(**SMALL).fit(mapped(tmp_path, X))
    assert_same(model, DensityPeaks(**SMALL).fit(X))


@linux
def test_a_failed_fit_leaves_no_file_open(tmp_path):
    rows = mapped(tmp_path, np.asfortranarray(np.r_[X, X[:1] * np.nan]))
    before = psutil.Process().num_fds()
    with pytest.raises(ValueError, match="row 2500 contains NaN") as held:
        DensityPeaks(**SMALL).fit(rows)
    assert psutil.Process().num_fds() <= before, held


@given(st.lists(st.integers(0, 199), min_size=1, max_size=300), st.integers(1, 30_000))
def test_any_selection_reads_back(index, budget):
    scratch, index = Scratch(), np.array(index)
    chosen = StreamedRows(ArrayRows(X[:200]), scratch, budget).select(index)
    again = np.arange(len(index))[::-2]
    np.testing.assert_array_equal(chosen.take(slice(0, len(index))), X[index])
    np.testing.assert_array_equal(chosen.select(again).take(np.arange(len(again))), X[index][again])
    scratch.close()


def test_a_view_of_a_map_is_found_again_by_its_place(tmp_path):
    rows = MappedArray.of(mapped(tmp_path, X)[1000:10:-3, 5::2])
    again = MappedArray(rows.path, rows.offset, rows.size, rows.strides, rows.stored_dtype)
    np.testing.assert_array_equal(again.take(slice(0, len(rows))), X[1000:10:-3, 5::2])


def test_changes_to_a_private_map_are_kept(tmp_path):
    np.save(tmp_path / "X.npy", np.zeros_like(X))
    private = np.load(tmp_path / "X.npy", mmap_mode="c")
    private[:] = X
    assert adjusted_rand_score(Y, DensityPeaks(**SMALL).fit_predict(private)) == 1


def test_saving_holds_no_second_copy(tmp_path):
    wide = np.tile(X, 40)
    model = DensityPeaks(5, method="classic", memory="60MB").fit(mapped(tmp_path, wide))
    tracemalloc.start()
    model.save(tmp_path / "model.npz", rows=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "model.npz").stat().st_size > wide.nbytes > 2 * peak


@linux
@pytest.mark.slow
def test_an_input_four_times_an_enforced_cap(tmp_path):
    from bench.capped import fit_file

    rows, truth = blobs(12_000, 1600, clusters=10)
    np.save(tmp_path / "X.npy", rows.astype(np.float64))
    cap = 2 * rows.nbytes // 4
    result = fit_file(tmp_path / "X.npy", cap, method="classic")
    assert adjusted_rand_score(truth, result["labels"]) == 1
    assert result["resident"] < 2 * cap  # the cap does not count the file's pages; this does
