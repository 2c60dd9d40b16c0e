"""The hardware and versions that a measurement belongs to."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import threadpool_info

from gpudpc.backends.choose import list_backends
from gpudpc.sizes import format_memory

_PACKAGES = ("gpudpc", "numpy", "scipy", "numba", "scikit-learn")


def describe_machine() -> dict[str, Any]:
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = {f"{p['internal_api']} {p['version']} ({p.get('architecture', '?')})" for p in pools}
    return {
        "processor": _processor(),
        "cores": os.cpu_count(),
        "memory": format_memory(psutil.virtual_memory().total),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "blas": ", ".join(sorted(blas)),
        "packages": {name: version(name) for name in _PACKAGES},
        "backends": {name: detail for name, usable, detail in list_backends() if usable},
    }


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())
