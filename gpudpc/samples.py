"""Generated data for the demo, the benchmarks and the tests."""

import numpy as np
from numpy.typing import NDArray

_INTRINSIC_DIMENSIONS = 16
_NOISE = 0.05
_ROWS_AT_ONCE = 4096


def blobs(
    n: int, d: int, clusters: int = 50, seed: int = 0, spread: float = 1.0
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Gaussian clusters of up to 16 dimensions, laid into `d` by a random matrix, and labels.

    At a `spread` of 1 nearly all clusters lie apart; at 3 they overlap.
    """
    rng = np.random.default_rng(seed)
    dimensions = min(d, _INTRINSIC_DIMENSIONS)
    # In few dimensions, many clusters need more room to stay apart.
    room = 3 * clusters ** max(0, 1.5 / dimensions - 1.5 / _INTRINSIC_DIMENSIONS)
    centres = rng.normal(scale=room, size=(clusters, dimensions))
    embedding = rng.normal(size=(dimensions, d)) / np.sqrt(d) if d > dimensions else np.eye(d)
    labels = rng.permutation(np.arange(n) % clusters)
    points = np.empty((n, d), np.float32)
    for start in range(0, n, _ROWS_AT_ONCE):
        part = labels[start : start + _ROWS_AT_ONCE]
        latent = centres[part] + rng.normal(scale=spread, size=(len(part), dimensions))
        noise = rng.standard_normal((len(part), d), np.float32)
        points[start : start + len(part)] = latent @ embedding + _NOISE * noise
    return points, labels
