"""One fit of a .npy file in a process of its own, whose memory the kernel limits (Linux).

The cap is on what the fit adds to a process that has loaded and warmed its libraries.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from gpudpc import DensityPeaks
from gpudpc.backends import cuda
from gpudpc.samples import blobs


def fit_file(path: Path, cap: int | None, **parameters: Any) -> dict[str, Any]:
    """Labels, times and the rise in resident memory. With no cap, the rows are in memory."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "result.npz"
        request = json.dumps([str(path), cap, parameters, str(output)])
        root = Path(__file__).parents[1]
        subprocess.run([sys.executable, "-m", "bench.capped", request], check=True, cwd=root)
        with np.load(output) as result:
            return dict(result)


def _fit(path: str, cap: int | None, parameters: dict[str, Any], output: str) -> None:
    X = np.load(path, mmap_mode="r" if cap else None)
    DensityPeaks(**parameters).fit(blobs(11_000, 8)[0].astype(X.dtype))
    cuda.why_missing()  # a large fit looks for a device, which loads CuPy where it is installed
    before = psutil.Process().memory_info()
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak anew
    if cap:
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (before.data + cap, hard))
    start, cpu = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        model = DensityPeaks(**parameters).fit(X)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    np.savez(
        output,
        labels=model.labels_,
        seconds=seconds,
        cpu_seconds=cpu,
        resident=1024 * int(status["VmHWM"].split()[0]) - before.rss,
        warnings=np.array([str(warning.message) for warning in caught], str),
        stages=json.dumps(model.timings_),
    )


if __name__ == "__main__":
    _fit(*json.loads(sys.argv[1]))
