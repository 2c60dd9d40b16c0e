"""A fit that is stopped and run again equals an unbroken one."""

import subprocess
import sys

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.pairs.sweep import checkpoint, space
from gpudpc.samples import blobs

X = blobs(1200, 8, clusters=6, spread=2)[0]
SMALL = {"memory": "1MB", "backend": "numpy:fused"}

KILLED = """
import itertools, os, signal, sys
from gpudpc import DensityPeaks
from gpudpc.pairs.sweep import checkpoint
from gpudpc.samples import blobs

saves, save = itertools.count(), checkpoint._save
def save_or_die(*given):
    save(*given)
    if next(saves) == 20:
        os.kill(os.getpid(), signal.SIGKILL)
checkpoint._save, checkpoint.MIN_SECONDS_APART, checkpoint._WORK_TO_SAVING = save_or_die, 0, 0
X = blobs(1200, 8, clusters=6, spread=2)[0]
DensityPeaks(method="classic", memory="1MB", backend="numpy:fused", checkpoint=sys.argv[1]).fit(X)
"""


class Tasks:
    """Counts a fit's tasks, and interrupts it at one of them."""

    def __init__(self, monkeypatch):
        self.count, self.stop = 0, None
        steps = space.Space.steps

        def counted(*given):
            before = 0
            for done, state in steps(*given):
                self.count, before = self.count + done - before, done
                if self.stop is not None and self.count >= self.stop:
                    raise KeyboardInterrupt
                yield done, state

        monkeypatch.setattr(space.Space, "steps", counted)

    def of(self, model, stop=None):
        self.count, self.stop = 0, stop
        model.fit(X)
        return self.count


@pytest.fixture
def tasks(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(checkpoint, "MIN_SECONDS_APART", 0)
    monkeypatch.setattr(checkpoint, "_WORK_TO_SAVING", 0)
    monkeypatch.setattr("os.fsync", lambda _: None)
    return Tasks(monkeypatch)


def assert_same(model, expected):
    for name in ("labels_", "rho_", "delta_", "parent_", "halo_", "dc_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name), err_msg=name)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_killed_and_resumed(tmp_path, tasks):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=False).returncode == -9
    unbroken = DensityPeaks(method="classic", **SMALL)
    resumed = DensityPeaks(method="classic", checkpoint=tmp_path, **SMALL)
    assert tasks.of(resumed) <= tasks.of(unbroken) - 20
    assert_same(resumed, unbroken)


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.7, 0.9])
@pytest.mark.parametrize("settings", [{}, {"kernel": "gaussian"}, {"kernel": "knn"}])
def test_resumed_with_other_memory_and_threads(tmp_path, tasks, monkeypatch, settings, share):
    unbroken = DensityPeaks(**settings, **SMALL)
    total = tasks.of(unbroken)
    model = DensityPeaks(checkpoint=tmp_path, **settings, **SMALL)
    with pytest.raises(KeyboardInterrupt):
        tasks.of(model, stop=int(share * total))
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert tasks.of(model.set_params(memory=None)) < total
    assert_same(model, unbroken)


def test_an_unseeded_fit_keeps_its_first_seed(tmp_path, tasks):
    model = DensityPeaks(random_state=None, checkpoint=tmp_path, **SMALL)
    first = tasks.of(model)
    assert tasks.of(model) < first / 3


def test_other_data_or_settings_are_refused(tmp_path):
    model = DensityPeaks(percent=2, checkpoint=tmp_path).fit(X)
    changed = X.copy()
    changed[777, 3] += 1
    with pytest.raises(InputError, match="made from other data"):
        model.fit(changed)
    with pytest.raises(InputError, match=r"other settings \(percent was 2.0\)"):
        model.set_params(percent=3).fit(X)
    with pytest.raises(InputError, match="other data"):
        model.set_params(percent=2, scale="standard").fit(X)
    (tmp_path / "gpudpc-checkpoint.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        model.fit(X)


def test_a_damaged_or_misplaced_sweep_is_done_again(tmp_path):
    model = DensityPeaks(method="classic", checkpoint=tmp_path, **SMALL).fit(X)
    *_, first, second, third = sorted(tmp_path.glob("*.npz"))
    second.write_bytes(first.read_bytes())
    third.write_bytes(third.read_bytes()[:-30])
    assert_same(model.fit(X), DensityPeaks(method="classic", **SMALL).fit(X))


def test_only_its_own_drafts_are_deleted(tmp_path):
    others = {"notes.txt", ".0123abcd.model.npz", "sweep-001.npz"}
    for name in (*others, ".0123abcd.gpudpc-sweep-001.npz"):
        (tmp_path / name).write_text("kept")
    DensityPeaks(checkpoint=tmp_path).fit(X)
    assert {p.name for p in tmp_path.iterdir() if not p.name.startswith("gpudpc-")} == others


def test_disk_use_follows_rows_and_not_tiles(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    DensityPeaks(6, method="classic", memory="200kB", checkpoint=tmp_path).fit(X)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 300 * len(X)
