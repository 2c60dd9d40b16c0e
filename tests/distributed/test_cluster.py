"""A real cluster of separate processes, on loopback, gives the single-process result."""

import asyncio
import itertools
import os
import threading
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import psutil
import pytest
from sklearn.base import clone

from gpudpc import DensityPeaks, load
from gpudpc.cli import main
from gpudpc.data.rows import size
from gpudpc.distributed import connect
from gpudpc.errors import InputError
from gpudpc.files import read
from gpudpc.pairs.sweep import checkpoint
from gpudpc.pairs.sweep.monitor import Monitor
from gpudpc.samples import blobs

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
received = pytest.importorskip("bench.scaling").received
pytestmark = pytest.mark.slow

X = blobs(2000, 16, clusters=6, spread=2)[0]
SMALL = {"memory": "4MB", "backend": "numpy:generic"}
TINY = {**SMALL, "memory": "500kB", "dc": 5.0}  # for sweeps of many tasks


@pytest.fixture(scope="module")
def started():
    environment = dict(os.environ)
    # Or the client would try for half a minute to reach a worker that a test has killed.
    hasty = dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    with hasty, connect(workers=2) as client:
        assert os.environ == environment
        yield client
        workers = [*map(psutil.Process, client.run(os.getpid).values())]
    assert not psutil.wait_procs(workers, 5)[1]


@pytest.fixture
def client(started):
    started.wait_for_workers(2)
    yield started
    assert_freed(started)


@pytest.fixture
def sharded(monkeypatch):
    """No worker has room for all the rows."""
    monkeypatch.setattr("gpudpc.distributed.cluster._MAX_BUDGET_SHARE", 0.03)
    monkeypatch.setattr("gpudpc.distributed.rows._CHUNKS_PER_ROOM", 4)


def assert_as_alone(model, rows=X):
    alone = {**model.get_params(), "client": None, "checkpoint": None}
    expected = DensityPeaks(**alone).fit(rows)
    for name in ("rho_", "delta_"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), 1e-4, 1e-4)
    for name in ("labels_", "halo_", "cluster_centers_"):
        np.testing.assert_array_equal(getattr(model, name), getattr(expected, name))


def live_tasks(dask_scheduler):
    # Dask keeps an empty record of an upload to a worker that has just left.
    return [key for key, task in dask_scheduler.tasks.items() if task.who_has or task.run_spec]


def assert_freed(client):
    for _ in range(200):
        if not (left := client.run_on_scheduler(live_tasks)):
            break
        time.sleep(0.05)
    else:
        pytest.fail(f"the scheduler still has {left}")


@pytest.fixture
def midway(monkeypatch):
    """For a stage, a function to call once, when its first long sweep has a result."""
    pending, bar = {}, Monitor.bar

    @contextmanager
    def watched(monitor, total, *label):
        def advance(count):
            if monitor._stage in pending and total >= pending.get("tasks", 1):
                pending.pop(monitor._stage)()

        with bar(monitor, total, *label):
            yield advance

    monkeypatch.setattr(Monitor, "bar", watched)
    yield pending
    assert set(pending) <= {"tasks"}


def kill_one(client):
    client.wait_for_workers(2)  # a nanny starts another for each that is killed
    address, pid = min(client.run(os.getpid).items(), key=lambda worker: worker[1])
    psutil.Process(pid).kill()
    while address in client.nthreads():
        time.sleep(0.01)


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


@pytest.mark.parametrize(("method", "kind"), [("classic", "numpy"), ("graph", "dask")])
def test_rows_that_no_one_worker_has_room_for(client, sharded, method, kind):
    rows = INPUTS[kind](None)
    model = DensityPeaks(6, method=method, client=client, **SMALL).fit(rows)
    assert_as_alone(model)
    np.testing.assert_array_equal(model.predict(rows[::-1]), model.labels_[::-1])


@pytest.mark.parametrize("layout", ["replicated", "sharded"])
def test_the_approximate_search_with_duplicates(client, monkeypatch, request, layout):
    if layout == "sharded":
        request.getfixturevalue(layout)
    monkeypatch.setattr("gpudpc.neighbors.build.MAX_EXACT_ROWS", 100)
    rows = np.r_[X[:50], X]
    model = DensityPeaks(6, client=client, **SMALL).fit(rows)
    assert model.recall_ < 1
    assert_as_alone(model, rows)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)


def test_packed_bits(client, monkeypatch):
    monkeypatch.setattr("gpudpc.neighbors.build.MAX_EXACT_ROWS", 100)
    bits = np.packbits(blobs(1000, 128, clusters=4)[0] > 0, axis=1)
    assert_as_alone(DensityPeaks(4, metric="hamming", client=client, **SMALL).fit(bits), bits)


def test_the_same_call_gives_the_same_bits(client):
    model = DensityPeaks(6, client=client, **TINY)
    wide = X.astype(np.float64)
    np.testing.assert_array_equal(model.fit(wide).rho_, clone(model).fit(wide).rho_)


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_bytes_into_the_client_grow_with_the_rows_and_not_the_tiles(client, monkeypatch, method):
    monkeypatch.setattr(
        "gpudpc.pairs.ivf.lists._MAX_LISTS", 8
    )  # as in a fit of any size that matters
    each_row = []
    for count in (2000, 8000):
        rows = blobs(count, 16, clusters=6, spread=6)[0]
        with received(client) as sizes:
            DensityPeaks(6, method=method, client=client, **SMALL).fit(rows)
        each_row.append(sum(sizes) / count)
    assert 20 < each_row[1] < 1.1 * each_row[0]


def test_a_dask_array_is_scaled_on_the_workers_and_given_again_at_load(client, tmp_path):
    rows = da.from_array(X, chunks=(1000, 16))
    model = DensityPeaks(6, scale="standard", client=client, **SMALL).fit(rows)
    assert_as_alone(model)
    model.save(tmp_path / "model.npz")
    with pytest.raises(InputError, match="rows=X"):
        load(tmp_path / "model.npz").predict(X[:9])
    found = load(tmp_path / "model.npz", rows=rows)
    np.testing.assert_array_equal(found.predict(X[:9]), model.labels_[:9])


def test_the_scheduler_knows_only_the_next_few_tasks(client, midway):
    def look():
        assert len(client.run_on_scheduler(live_tasks)) < 30

    midway.update(rho=look, tasks=40)
    DensityPeaks(6, client=client, **TINY).fit(X)


@pytest.mark.parametrize("layout", ["replicated", "sharded"])
def test_a_worker_gets_all_the_rows_only_if_they_fit(client, monkeypatch, request, layout):
    if layout == "sharded":
        request.getfixturevalue(layout)
    submit, held = client.submit, []

    def watched(function, *arguments, **options):
        if function.__name__ == "hold":
            held.append(sum(map(size, arguments[1])))
        return submit(function, *arguments, **options)

    monkeypatch.setattr(client, "submit", watched)
    DensityPeaks(1, dc=5.0, client=client, **SMALL).fit(X)
    if layout == "replicated":
        assert held == [len(X)] * 2  # once a worker, for the whole fit
    else:
        assert np.median(held) < len(X) / 3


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
    monkeypatch.setattr("gpudpc.distributed.cluster._MAX_HELD_SHARE", 1e-12)
    model = DensityPeaks(6, client=client, **SMALL)
    assert_as_alone(model.fit(shards(tmp_path)))
    with pytest.raises(InputError, match=r"the workers need .* of memory"):
        model.fit(X)


def test_bad_rows_are_named(client):
    with pytest.raises(InputError, match="row 2000 contains NaN"):
        DensityPeaks(client=client).fit(np.r_[X, X[:1] * np.nan])


def interrupt():
    raise KeyboardInterrupt


def test_ctrl_c_frees_the_workers_and_a_checkpoint_resumes(client, midway, tmp_path):
    midway["rho"] = interrupt
    model = DensityPeaks(6, method="classic", client=client, checkpoint=tmp_path, **SMALL)
    with pytest.raises(KeyboardInterrupt) as held:
        model.fit(X)
    assert_freed(client)
    assert held.traceback  # which keeps the sweep alive
    assert_as_alone(model.fit(X))


def test_the_command_joins_a_scheduler_and_resumes_within_a_sweep(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "MIN_SECONDS_APART", 0)
    monkeypatch.setattr(checkpoint, "_WORK_TO_SAVING", 0)
    monkeypatch.setattr("gpudpc.distributed.executor._MIN_TASKS_PER_SAVE", 10)
    save, saved = checkpoint._save, []

    def note(path, history, done, state):
        save(path, history, done, state)
        saved.append((path.name, done))
        if len(saved) == 3:
            interrupt()

    monkeypatch.setattr(checkpoint, "_save", note)
    np.save("X.npy", X)
    line = "cluster X.npy -o out -k 6 --dc 5 --memory 500kB --no-report --checkpoint progress"
    command = [*line.split(), "--scheduler", client.scheduler.address]
    assert main(command) == 130
    assert main(command) == 0
    (sweep, before), (resumed, after) = saved[2:4]
    assert resumed == sweep
    assert after > before
    assert_as_alone(load("out/model.npz"))


STAGES = {"classic": ["check", "cells", "dc", "rho", "delta", "halo"], "graph": ["neighbours"]}


@pytest.mark.parametrize("method", STAGES)
def test_a_worker_killed_in_each_stage(client, midway, method):
    midway.update(dict.fromkeys(STAGES[method], partial(kill_one, client)))
    rows = blobs(2000, 16, clusters=6, spread=5)[0]  # close enough to have borders
    assert_as_alone(DensityPeaks(6, method=method, client=client, **SMALL).fit(rows), rows)


@pytest.mark.parametrize(("kind", "stage"), [("numpy", "rho"), ("dask", "delta")])
def test_a_worker_killed_with_its_share_of_the_rows(client, midway, sharded, kind, stage):
    midway[stage] = partial(kill_one, client)
    model = DensityPeaks(6, method="classic", client=client, **SMALL).fit(INPUTS[kind](None))
    assert_as_alone(model)


@pytest.mark.parametrize(
    "moment", ["before a chunk", "after a chunk", "before the scheduler hears"]
)
def test_a_worker_killed_during_the_upload(client, monkeypatch, moment):
    monkeypatch.setattr("gpudpc.distributed.rows._MAX_UPLOADS", 1)
    scatter, tell, killed = client.scatter, client.scheduler.update_data, []

    def kill(address):
        killed.append(address)
        psutil.Process(client.run(os.getpid, workers=[address])[address]).kill()

    def upload(values, workers, **options):
        if killed or not isinstance(values[0], np.ndarray):
            return scatter(values, workers, **options)
        if moment == "before a chunk":
            kill(workers[0])
        if moment == "before the scheduler hears":
            killed.append(workers[0])
            victim = psutil.Process(client.run(os.getpid)[workers[0]])

            async def late(**message):
                del client.scheduler.update_data
                victim.kill()
                while workers[0] in client.cluster.scheduler.workers:
                    await asyncio.sleep(0.02)
                return await tell(**message)

            client.scheduler.update_data = late
        futures = scatter(values, workers, **options)
        if not killed:
            kill(workers[0])
        return futures

    monkeypatch.setattr(client, "scatter", upload)
    assert_as_alone(DensityPeaks(6, client=client, **SMALL).fit(X))
    assert killed


def test_a_worker_added_mid_sweep_gets_work_and_can_retire(client, midway):
    options = {"nthreads": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    added = []

    async def join():
        added.append(await distributed.Worker(client.scheduler.address, **options))

    def retire():
        assert added[0].state.executed_count > 2
        client.retire_workers([added[0].address])

    midway.update(rho=partial(client.sync, join), delta=retire, tasks=10)
    assert_as_alone(DensityPeaks(6, client=client, **TINY).fit(X))


def test_a_scheduler_with_no_worker_says_what_it_waits_for(tmp_path, caplog):
    np.save(tmp_path / "X.npy", X)
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **options) as cluster:
        message = f"waiting for a worker to join the Dask scheduler at {cluster.scheduler_address}"

        def join_when_told():
            deadline = time.monotonic() + 20
            while message not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.05)
            cluster.scale(1)

        (thread := threading.Thread(target=join_when_told)).start()
        line = f"cluster {tmp_path}/X.npy -o {tmp_path}/out --no-report --scheduler"
        assert main([*line.split(), cluster.scheduler_address]) == 0
        thread.join()
    assert caplog.text.count(message) == 1


def test_everything_listens_on_loopback(client):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = itertools.chain.from_iterable(p.net_connections() for p in processes)
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
