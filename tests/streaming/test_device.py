"""Every backend under a budget that is smaller than the input, and with memory running out."""

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.backends import host
from gpudpc.data.rows import Rows
from gpudpc.errors import InputError
from gpudpc.pairs.sweep import budget
from gpudpc.samples import blobs

X = blobs(1200, 200, clusters=4)[0]


@pytest.mark.slow
@pytest.mark.parametrize("on_disk", [False, True])
def test_only_blocks_reach_the_device(engine, tmp_path, monkeypatch, on_disk):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    backend = engine()
    monkeypatch.setattr(backend.library, "adopt", lambda _: pytest.fail("the input was moved"))
    np.save(tmp_path / "X.npy", X)
    rows = np.load(tmp_path / "X.npy", mmap_mode="r") if on_disk else X
    model = DensityPeaks(4, method="classic", backend=backend, memory=1.6 * X.nbytes).fit(rows)
    expected = DensityPeaks(4, dc=model.dc_, backend="numpy").fit(X)
    np.testing.assert_allclose(model.rho_, expected.rho_, rtol=2e-4, atol=2e-4)
    np.testing.assert_array_equal(model.labels_, expected.labels_)


class OutOfMemoryError(RuntimeError):
    """As PyTorch's."""


def with_room_for(rows, backend, error):
    sums = backend.kernels.kernel_sums

    def limited(tile, *rest):
        if tile.rows.shape[0] > rows:
            raise error
        return sums(tile, *rest)

    backend.kernels.kernel_sums = limited
    return backend


@pytest.mark.slow
@pytest.mark.parametrize("error", [MemoryError, OutOfMemoryError])
def test_blocks_shrink_when_memory_runs_out(tmp_path, error):
    from tests.engines import ENGINES

    backend = with_room_for(300, ENGINES["numpy-generic"](), error)
    with pytest.warns(RuntimeWarning, match="smaller blocks"):
        model = DensityPeaks(4, method="classic", backend=backend, checkpoint=tmp_path).fit(X)
    np.testing.assert_array_equal(model.labels_, DensityPeaks(4, method="classic").fit_predict(X))
    with pytest.warns(RuntimeWarning), pytest.raises(error):
        DensityPeaks(method="classic", backend=with_room_for(0, backend, error)).fit(X)


class Unreadable(Rows):
    shape, dtype, in_memory = (10**9, 768), np.dtype("float16"), False

    def take(self, index):
        pytest.fail("the job began")


def test_a_job_that_cannot_fit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(budget, "free_host_memory", lambda: 64 * 10**9)
    with pytest.raises(InputError, match=r"needs about [\d.]+ [GT]B .* lists .* 64 GB is free"):
        DensityPeaks(scale="standard").fit(Unreadable())


@pytest.mark.parametrize(
    ("line", "folder", "limit", "stat"),
    [
        ("0::/jobs/7", "", "memory.max", "anon 300\nfile 650\nshmem 100"),
        ("4:memory:/jobs/7", "memory", "memory.limit_in_bytes", "total_rss 400\ntotal_cache 550"),
    ],
)
def test_the_limit_of_a_group_above_counts(tmp_path, monkeypatch, line, folder, limit, stat):
    (tmp_path / "cgroup").write_text(f"8:pids:/\n{line}\n")
    own = tmp_path / folder / "jobs" / "7"
    own.mkdir(parents=True)
    (own / limit).write_text("max")
    (own.parent / limit).write_text("1000\n")
    (own.parent / "memory.stat").write_text(stat)
    monkeypatch.setattr(host, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(host, "_GROUPS", tmp_path)
    monkeypatch.setattr(host, "_limit_files", host._limit_files.__wrapped__)
    assert list(host._left_in_groups()) == [600]
