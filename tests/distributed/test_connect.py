"""What `connect` refuses, and which device each worker gets."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.distributed import connect, local
from gpudpc.errors import InputError


@pytest.mark.parametrize("given", [{}, {"workers": 0}, {"workers": 2, "devices": "all"}])
def test_bad_requests(given):
    with pytest.raises(InputError, match="workers"), connect(**given):
        pass


def test_missing_dask_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install 'gpudpc\[dask\]'"), connect(workers=1):
        pass


def test_a_client_must_be_one():
    with pytest.raises(InputError, match="Client"):
        DensityPeaks(client="a name").fit(np.eye(3))


def test_devices_are_numbered_among_the_visible(monkeypatch):
    runtime = SimpleNamespace(getDeviceCount=lambda: 3)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(runtime=runtime)))
    monkeypatch.setattr(local.cuda, "why_missing", lambda: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,GPU-a1,7")
    assert local.visible_devices("all") == ["4", "GPU-a1", "7"]
    assert local.visible_devices("2,0") == local.visible_devices([2, 0]) == ["7", "4"]
    with pytest.raises(InputError, match="some of 0,1,2"):
        local.visible_devices("3")


@pytest.mark.slow
def test_local_workers_end_when_their_client_is_killed():
    pytest.importorskip("distributed")
    script = (
        "import os, signal; from gpudpc.distributed import connect\n"
        "with connect(workers=1) as client:\n"
        "    print(*client.run(os.getpid).values(), *client.run(os.getppid).values(), flush=True)\n"
        "    os.kill(os.getpid(), signal.SIGKILL)"
    )
    # The pipe closes only when the worker and its nanny, which share it, have ended too.
    done = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, timeout=120)
    assert len(done.stdout.split()) == 2
