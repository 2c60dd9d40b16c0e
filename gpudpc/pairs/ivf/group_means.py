"""The mean of each group of rows, in one pass."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.backends.backend import Backend
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import Space


def group_means(space: Space, labels: Ints, count: int) -> Floats | None:
    """A row for each label (zeros if unused), or None where there are only distances.

    Means are in the input's units; under the cosine metric they are means of unit rows.
    """
    if not space.geometry.dense:
        return None
    points = space.points
    sums = np.zeros((count, points.width))
    tasks = [(block, labels[block]) for block in space.row_blocks(len(space))]
    for present, part in space.map(_group_sums, tasks):
        sums[present] += part
    means = sums / np.maximum(np.bincount(labels, minlength=count), 1)[:, None]
    return means if points.frame.unit_length else means / points.frame.scale


def _group_sums(points: Points, backend: Backend, task: tuple[slice, Ints]) -> tuple[Ints, Floats]:
    block, labels = task
    present, groups = np.unique(labels, return_inverse=True)
    rows = points.coordinates(backend, block, "float32")
    # Sums about one of the rows keep their digits when the data lies far from 0.
    origin = rows[:1, :]
    sums = backend.library.group_sums(rows - origin, groups, len(present))
    return present, sums + np.bincount(groups)[:, None] * to_host(origin).astype(np.float64)
