"""One Dask worker for each GPU."""

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.distributed import connect
from gpudpc.samples import blobs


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
