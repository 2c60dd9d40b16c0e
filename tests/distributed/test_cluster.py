"""A real cluster of separate processes, on loopback, gives the single-process result."""

import itertools
import os
import time

import numpy as np
import psutil
import pytest
from sklearn.base import clone

from gpudpc import DensityPeaks, load
from gpudpc.cli import main
from gpudpc.distributed import connect
from gpudpc.errors import InputError
from gpudpc.files import read
from gpudpc.pairs.monitor import Monitor
from gpudpc.samples import blobs

pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

X = blobs(2000, 16, clusters=6, spread=2)[0]
SMALL = {"memory": "4MB", "backend": "numpy:generic"}


@pytest.fixture(scope="module")
def client():
    environment = dict(os.environ)
    with connect(workers=2) as started:
        yield started
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONHASHSEED"):
        assert os.environ.get(name) == environment.get(name)


def assert_as_alone(model):
    expected = DensityPeaks(**{**model.get_params(), "client": None, "checkpoint": None}).fit(X)
    for name in ("rho_", "delta_"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), 1e-4, 1e-4)
    for name in ("labels_", "halo_", "cluster_centers_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name))


def assert_freed(client):
    for _ in range(200):
        if not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
            break
        time.sleep(0.05)
    else:
        pytest.fail("the scheduler still has tasks")
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not [name for names in plugins for name in names if "gpudpc" in name]


@pytest.fixture
def midway(monkeypatch):
    """Call a function once, a few results into the first large sweep of a stage."""
    pending = {}

    def track(monitor, results, total):
        for number, result in enumerate(results):
            if total > 12 and number == 3 and monitor._stage in pending:
                pending.pop(monitor._stage)()
            yield result

    monkeypatch.setattr(Monitor, "track", track)
    yield pending
    assert not pending


def shards(folder):
    for number, part in enumerate(np.array_split(X, 3)):
        np.save(folder / f"part-{number}.npy", part)
    return read([folder]).points


INPUTS = {
    "numpy": lambda _: X,
    "dask": lambda _: da.from_array(X, chunks=(700, 9)),
    "shards": shards,
}


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("method", ["classic", "graph"])
def test_fit_and_predict(client, tmp_path, kind, method):
    rows = INPUTS[kind](tmp_path)
    model = DensityPeaks(6, method=method, client=client, **SMALL).fit(rows)
    assert_as_alone(model)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)
    assert_freed(client)


def test_a_dask_array_is_scaled_on_the_workers_and_given_again_at_load(client, tmp_path):
    rows = da.from_array(X, chunks=(1000, 16))
    model = DensityPeaks(6, scale="standard", client=client, **SMALL).fit(rows)
    assert_as_alone(model)
    model.save(tmp_path / "model.npz")
    with pytest.raises(InputError, match="rows=X"):
        load(tmp_path / "model.npz").predict(X[:9])
    found = load(tmp_path / "model.npz", rows=rows)
    np.testing.assert_array_equal(found.predict(X[:9]), model.labels_[:9])


def test_each_worker_holds_a_share_and_the_graph_is_small(client, midway):
    def rows_held(dask_worker):
        return sum(len(v) for v in list(dask_worker.data.values()) if isinstance(v, np.ndarray))

    def look():
        # Half of the rows as they came, and half of them in the sweep's order.
        assert list(client.run(rows_held).values()) == [len(X), len(X)]
        assert client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) < 40

    midway["rho"] = look
    DensityPeaks(6, dc=5.0, client=client, memory="1MB").fit(X)


def test_the_client_does_not_read_the_shards(client, tmp_path, monkeypatch):
    rows, counts = shards(tmp_path), []
    kind = type(rows.shards[0])
    pieces = kind.pieces
    monkeypatch.setattr(kind, "pieces", lambda s, at: counts.append(len(at)) or pieces(s, at))
    DensityPeaks(6, client=client, **SMALL).fit(rows)
    assert 0 < sum(counts) < len(X) / 5  # only a few, to notice later changes


def test_a_persisted_array_and_a_clone_on_a_client_that_is_not_the_default(client):
    rows = client.persist(da.from_array(X, chunks=(1000, 16)))
    with dask.config.set(scheduler="synchronous"):
        assert_as_alone(clone(DensityPeaks(6, client=client, **SMALL)).fit(rows))
    client.cancel(rows)


def test_rows_beyond_the_workers_are_read_from_files_or_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("gpudpc.distributed.cluster._MOST_HELD_SHARE", 1e-12)
    model = DensityPeaks(6, client=client, **SMALL)
    assert_as_alone(model.fit(shards(tmp_path)))
    with pytest.raises(InputError, match=r"the workers need .* of memory"):
        model.fit(X)


def test_bad_rows_are_named(client):
    with pytest.raises(InputError, match="row 2000 contains NaN"):
        DensityPeaks(client=client).fit(np.r_[X, X[:1] * np.nan])
    assert_freed(client)


def test_ctrl_c_frees_the_workers_and_a_checkpoint_resumes(client, midway, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    midway["rho"] = interrupt
    model = DensityPeaks(6, method="classic", client=client, checkpoint=tmp_path, **SMALL)
    with pytest.raises(KeyboardInterrupt) as held:
        model.fit(X)
    assert_freed(client)
    assert held.traceback  # which keeps the sweep alive
    assert_as_alone(model.fit(X))


@pytest.mark.parametrize(("kind", "stage"), [("numpy", "rho"), ("dask", "delta")])
def test_a_worker_killed_mid_sweep(client, midway, kind, stage):
    client.wait_for_workers(2)
    midway[stage] = psutil.Process(min(client.run(os.getpid).values())).kill
    model = DensityPeaks(6, method="classic", client=client, **SMALL).fit(INPUTS[kind](None))
    assert_as_alone(model)
    client.wait_for_workers(2)  # its nanny starts another
    assert_freed(client)


def test_a_worker_added_mid_sweep_gets_work(client, midway):
    before = set(client.nthreads())

    def add():
        client.cluster.new_spec = client.cluster.worker_spec[0]
        client.cluster.scale(3)
        client.wait_for_workers(3)
        time.sleep(0.6)  # until the next roll call

    midway["rho"] = add
    assert_as_alone(DensityPeaks(6, method="classic", client=client, **SMALL).fit(X))
    done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    (added,) = set(done) - before
    assert done[added] > 0


def test_everything_listens_on_loopback(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = itertools.chain.from_iterable(p.net_connections() for p in processes)
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_the_command_line_joins_a_scheduler(client, tmp_path):
    np.save(tmp_path / "X.npy", X)
    address = client.scheduler.address
    out, source = str(tmp_path / "out"), str(tmp_path / "X.npy")
    assert main(["cluster", source, "-o", out, "--no-report", "--scheduler", address]) == 0
    labels = load(tmp_path / "out" / "model.npz").labels_
    np.testing.assert_array_equal(labels, DensityPeaks().fit_predict(X))
