"""One Dask worker for each GPU."""

import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.distributed import connect
from gpudpc.samples import blobs
from tests import emulator

pytestmark = pytest.mark.slow

SCRIPT = """
import cupy
from gpudpc.distributed import connect

def card():
    return cupy.cuda.runtime.getDeviceProperties(0)["name"]

card()
if __name__ == "__main__":
    with connect(devices="all") as client:
        print(sorted(client.run(card).values()))
"""


def test_gpu_workers_agree_with_the_cpu():
    pytest.importorskip("distributed", reason="Dask is absent: pip install 'gpudpc[dask]'")
    if missing := cuda.why_missing():
        pytest.skip(f"no GPU for a Dask worker: {missing}")
    X = blobs(20_000, 64, clusters=10)[0]
    with connect(devices="all") as client:
        classic = DensityPeaks(10, method="classic", backend="cupy", client=client).fit(X)
        graph = DensityPeaks(10, backend="cupy", client=client).fit(X)
        np.testing.assert_array_equal(graph.predict(X[:2000]), graph.labels_[:2000])
    expected = DensityPeaks(10, dc=classic.dc_, backend="numpy").fit(X)
    np.testing.assert_allclose(classic.rho_, expected.rho_, rtol=2e-4, atol=2e-4)
    np.testing.assert_array_equal(classic.labels_, expected.labels_)
    assert len(set(zip(graph.labels_, expected.labels_, strict=True))) == 10


def test_emulated_workers_keep_rows_and_sums_on_a_device_of_their_own():
    pytest.importorskip("distributed")
    X = blobs(1000, 256, clusters=4, spread=4)[0]
    options = {"backend": "cupy:generic", "memory": "16MB"}
    with emulator.running(), connect(devices="all") as client:
        classic = DensityPeaks(4, method="classic", client=client, **options).fit(X)
        totals = client.run(emulator.totals)
        graph = DensityPeaks(4, client=client, **options).fit(X)
        cards = client.run(lambda: import_module("cupy").cuda.runtime.getDeviceProperties(0))
    assert {card["name"] for card in cards.values()} == {b"emulated card 0", b"emulated card 1"}
    for traffic in totals.values():
        # The rows once, and not again for each tile.
        assert X.nbytes <= traffic.to_device < 2 * X.nbytes
    for model in (classic, graph):
        with emulator.running():
            expected = DensityPeaks(**{**model.get_params(), "client": None}).fit(X)
        np.testing.assert_allclose(model.rho_, expected.rho_, rtol=2e-4, atol=2e-4)
        np.testing.assert_array_equal(model.labels_, expected.labels_)


def test_a_cuda_call_at_the_top_of_a_script_leaves_each_worker_its_card(tmp_path):
    pytest.importorskip("distributed")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with emulator.running():
        output = subprocess.check_output([sys.executable, script], text=True)
    assert output == "[b'emulated card 0', b'emulated card 1']\n"
