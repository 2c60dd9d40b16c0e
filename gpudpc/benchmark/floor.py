"""F: the time to multiply the upper triangle of X·Xᵀ in float32, keeping nothing."""

from functools import partial
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend
from gpudpc.benchmark.timing import timed
from gpudpc.pairs.sweep.executor import Threads
from gpudpc.pairs.sweep.space import split

_RATE_FEATURES = 512


def floor_seconds(X: Array, backend: Backend, repeats: int = 1) -> float:
    """F on all the backend's threads, at the better of two tile sizes."""
    xp = backend.xp
    points = xp.astype(backend.asarray(X), xp.float32, copy=False)
    sides = (backend.library.tile_rows // 2, backend.library.tile_rows)
    return min(timed(partial(_triangle, points, backend, side), repeats)[0] for side in sides)


def product_rate(backend: Backend) -> float:
    """The float32 operations a second that this backend's matrix product reaches."""
    rows = 6 * backend.library.tile_rows
    points = np.random.default_rng(0).standard_normal((rows, _RATE_FEATURES), np.float32)
    # The diagonal tiles are multiplied whole, which at this size is a share worth counting.
    operations = rows * (rows + backend.library.tile_rows // 2) * _RATE_FEATURES
    return operations / floor_seconds(points, backend, repeats=3)


def _triangle(points: Array, backend: Backend, side: int) -> None:
    blocks = split(0, points.shape[0], side)

    def row_of_tiles(backend: Backend, first: int) -> Any:
        # A copy, or BLAS would see a block times itself and do half the work on the diagonal.
        references = backend.xp.asarray(points[blocks[first], :], copy=True).T
        for block in blocks[first:]:
            tile = points[block, :] @ references
        return float(tile[0, 0])  # waits for the device

    with backend.library.running(), Threads(backend) as threads:
        list(threads.map(row_of_tiles, range(len(blocks))))
