"""A client for a running cluster, or for workers that are started on this machine."""

import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from subprocess import Popen
from typing import Any

from gpudpc.backends import cuda
from gpudpc.backends.host import free_host_memory
from gpudpc.errors import InputError

# Even with no dashboard each part serves HTTP, on every interface unless it is told otherwise.
_LOOPBACK, _ANY_PORT = "127.0.0.1", "127.0.0.1:0"
_ENVIRONMENT = {
    "DASK_LOGGING__DISTRIBUTED": "critical",
    # These feed the dashboard alone, and would take their time from the workers' cores.
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "False",
    # Under Dask's own setting, glibc gives every block's pages back and faults in new ones.
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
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
        if scheduler is None:
            visible = [""] * (workers or 0) if devices is None else visible_devices(devices)
            client = Client(_start_cluster(stack, visible), direct_to_workers=True)
        else:
            try:
                client = Client(scheduler)
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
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


def _start_cluster(stack: ExitStack, visible: list[str]) -> Any:
    """Workers are commands, so each has its device from the start and imports no user's script."""
    from distributed import LocalCluster

    private = {"host": _LOOPBACK, "dashboard_address": _ANY_PORT, "silence_logs": logging.CRITICAL}
    cluster = LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **private)
    stack.enter_context(cluster)
    command = [sys.executable, "-P", "-m", "dask", "worker", cluster.scheduler_address]
    command += [f"--host={_LOOPBACK}", f"--dashboard-address={_ANY_PORT}", "--no-dashboard"]
    command += ["--nthreads=1", f"--memory-limit={free_host_memory() // len(visible)}"]
    command += ["--death-timeout=300"]  # in case this process is killed before they connect
    paths = filter(None, [os.environ.get("PYTHONPATH"), *map(os.path.abspath, sys.path)])
    shared = {**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(paths)}
    processes = []
    for device in visible:
        # In a session of its own, as Ctrl-C is the client's to act on.
        own = Popen(command, env={**shared, "CUDA_VISIBLE_DEVICES": device}, start_new_session=True)
        processes.append(stack.enter_context(own))
        stack.callback(own.terminate)
    while len(cluster.scheduler_info["workers"]) < len(visible):
        if any(process.poll() is not None for process in processes):
            raise ConnectionError(f"a Dask worker did not start: {' '.join(command)}")
        time.sleep(0.05)
    return cluster
