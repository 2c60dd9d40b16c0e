"""A client for a running cluster, or for workers that are started on this machine."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from gpudpc.backends import cuda
from gpudpc.backends.host import free_host_memory
from gpudpc.errors import InputError

_LOOPBACK = "127.0.0.1"
_ANY_PORT = f"{_LOOPBACK}:0"
# These feed the dashboard alone, and would take their time from the workers' cores.
_UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
# Or a nanny is closed for good if its worker is down again at the end of this time.
_PATIENT = {"distributed.deploy.lost-worker-timeout": "30d"}
# Under Dask's own setting, glibc gives every block's pages back and faults in new ones.
_REUSED_PAGES = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 128 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
}


@contextmanager
def connect(
    scheduler: str | None = None,
    devices: str | Sequence[int] | None = None,
    workers: int | None = None,
) -> Iterator[Any]:
    """Yield a `dask.distributed.Client`, given one of the three.

    `scheduler` is the address of a running cluster. `devices` ("all", or GPU numbers) starts a
    worker for each GPU, and `workers` starts that many single-threaded CPU workers. Those listen
    on loopback only, and stop when the block ends.
    """
    if sum(given is not None for given in (scheduler, devices, workers)) != 1:
        raise InputError("give one of scheduler, devices and workers")
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers must be a whole number of at least 1; got {workers!r}")
    if find_spec("distributed") is None:
        raise InputError("Dask is not installed; run: pip install 'gpudpc[dask]'")
    from distributed import Client

    with ExitStack() as stack:
        if scheduler is not None:
            try:
                client = Client(scheduler)
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
        else:
            visible = [""] * (workers or 0) if devices is None else visible_devices(devices)
            cluster = stack.enter_context(_local_cluster(visible))
            client = Client(cluster, direct_to_workers=True)
        stack.callback(client.close)
        yield client


def check_client(client: Any) -> None:
    # Whoever has a client has imported Dask.
    kind: Any = getattr(sys.modules.get("distributed"), "Client", ())
    if not isinstance(client, kind):
        raise InputError(f"client must be a dask.distributed.Client; got {client!r}")
    if client.status != "running":
        raise InputError("the Dask client is closed; after set_params(client=None), work is local")


def visible_devices(devices: str | Sequence[int]) -> list[str]:
    """Each worker's CUDA_VISIBLE_DEVICES. Numbers count the GPUs that this process can see."""
    if missing := cuda.why_missing():
        raise InputError(f"there is no GPU to start a worker on: {missing}")
    import cupy

    names = [str(number) for number in range(cupy.cuda.runtime.getDeviceCount())]
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    by_number = dict(zip(names, allowed.split(",") if allowed else names, strict=False))
    if devices == "all":
        return list(by_number.values())
    chosen = devices.split(",") if isinstance(devices, str) else list(map(str, devices))
    if not chosen or not set(chosen) <= set(by_number):
        raise InputError(f"devices must be 'all' or some of {','.join(names)}; got {devices!r}")
    return [by_number[number] for number in dict.fromkeys(chosen)]


@contextmanager
def _local_cluster(visible: list[str]) -> Iterator[Any]:
    import dask
    from distributed import Nanny, Scheduler, SpecCluster

    # Even with no dashboard each part serves HTTP, on every interface unless it is told otherwise.
    private = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": _ANY_PORT}
    worker = {
        **private,
        "nthreads": 1,
        "memory_limit": free_host_memory() // len(visible),
        "silence_logs": logging.CRITICAL,
        # Ctrl-C reaches every process of the terminal, and is the client's to act on.
        "preload": ["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],
    }
    specs = {
        number: {"cls": Nanny, "options": {**worker, "env": {"CUDA_VISIBLE_DEVICES": device}}}
        for number, device in enumerate(visible)
    }
    scheduler = {"cls": Scheduler, "options": {**private, "port": 0}}
    with (
        dask.config.set({**_UNWATCHED, **_PATIENT, **_REUSED_PAGES}),
        _nanny_settings_undone(),
        SpecCluster(specs, scheduler, silence_logs=logging.CRITICAL) as cluster,
    ):
        yield cluster


@contextmanager
def _nanny_settings_undone() -> Iterator[None]:
    """A nanny sets its worker's thread limits in the user's own process."""
    import dask

    names = dask.config.get("distributed.nanny.pre-spawn-environ")
    before = {name: os.environ.get(name) for name in (*names, "PYTHONHASHSEED")}
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
