import os
import subprocess
import sys

import pytest

FIT = """
import numpy as np
from numba import njit
from gpudpc import DensityPeaks

try:
    njit(cache=True)(np.ndim.__wrapped__)
except RuntimeError:
    X = np.r_[np.arange(10.0), np.arange(100.0, 110)][:, None]
    print(*DensityPeaks(2, method="classic", backend="numpy:fused").fit_predict(X), sep="")
"""


@pytest.mark.slow
def test_loops_compile_where_numba_has_no_folder_to_write_to():
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    run = subprocess.run(
        [sys.executable, "-c", FIT], env=os.environ | nowhere, capture_output=True, check=True
    )
    assert run.stdout.strip() == b"0" * 10 + b"1" * 10
