"""The ten methods behind one call, and how many rows each can take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import squareform

from gpudpc.analysis import LINKAGES, density, trees
from gpudpc.analysis.data import Data, check_count
from gpudpc.analysis.kmeans import MAX_ITERATION_WORK, kmeans
from gpudpc.backends.arrays import Floats, Ints
from gpudpc.errors import InputError

PEAKS = ("classic", "graph")
METHODS = (*PEAKS, "kmeans", "dbscan", "optics", *LINKAGES)

_MAX_KMEANS_VALUES = 5e8  # it needs the rows in memory, twice
# In multiplications. The limit is about a minute on a small CPU.
_MAX_CLASSIC_WORK = 5e12
_PAIR_OVERHEAD = 32
_MANHATTAN_SLOWNESS = 4  # it is not a matrix product
_GPU_ALLOWANCE = 200


@dataclass(frozen=True, eq=False)
class MethodOptions:
    n_clusters: int | None = None  # only density peaks can do without
    kmeans_start: str | Floats = "k-means++"
    radius: float | None = None
    min_samples: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters, 1)
        check_count("min_samples", self.min_samples, 2)
        if self.radius is not None and not 0 < self.radius < np.inf:
            raise InputError(f"the radius must be positive and finite, not {self.radius}")


@dataclass(frozen=True, eq=False)
class Labelling:
    labels: Ints
    note: str = ""
    tree: Floats | None = None


def check_methods(methods: Sequence[str]) -> None:
    for method in methods:
        if method not in METHODS:
            raise InputError(f"the method must be one of {', '.join(METHODS)}, not {method!r}")


def takes_all_rows(method: str, data: Data, settings: MethodOptions) -> bool:
    """False where a large input needs a sample: for a matrix of distances, or for time."""
    if method == "kmeans":
        values = len(data) * data.geometry.width
        work = values * (settings.n_clusters or 1)
        return data.precomputed or (values <= _MAX_KMEANS_VALUES and work <= MAX_ITERATION_WORK)
    if method != "classic" or data.precomputed:
        return method in PEAKS
    work = len(data) ** 2 * (data.geometry.width + _PAIR_OVERHEAD)
    with data.space() as space:
        on_gpu = space.backend.name == "cupy"
    slowness = _MANHATTAN_SLOWNESS if data.metric == "manhattan" else 1
    return work * slowness <= _MAX_CLASSIC_WORK * (_GPU_ALLOWANCE if on_gpu else 1)


def partition(method: str, data: Data, settings: MethodOptions) -> Labelling:
    """Cluster every row of `data`. Raises InputError if the method does not apply."""
    count = settings.n_clusters
    if method in PEAKS:
        return Labelling(data.density_peaks(method, count, settings.seed))
    if count is None:
        raise InputError("it needs a number of clusters")
    if count > len(data):
        raise InputError(f"{len(data):,} rows cannot form {count:,} clusters")
    if method == "kmeans":
        if data.precomputed:
            raise InputError("it needs coordinates, not distances")
        return Labelling(*kmeans(data, count, settings.kmeans_start, settings.seed))
    if method in LINKAGES:
        return _tree(method, data, count)
    return _by_radius(method, data, count, settings)


def _tree(method: str, data: Data, count: int) -> Labelling:
    ward = method == "ward"
    condensed = squareform((data.euclidean() if ward else data).matrix, checks=False)
    tree = trees.linkage(condensed, method)
    note = "takes the distances to be Euclidean" if ward and data.precomputed else ""
    return Labelling(trees.cut(tree, count), note, tree)


def _by_radius(method: str, data: Data, count: int, settings: MethodOptions) -> Labelling:
    least = settings.min_samples
    if least > len(data):
        raise InputError(f"a core needs {least:,} rows, and there are {len(data):,}")
    radius = settings.radius or density.radius_for(data.matrix, count, least)
    if method == "dbscan":
        labels = density.dbscan(data.matrix, radius, least)
    else:
        # With no floor on their size, the valleys found are specks inside the clusters.
        labels = density.optics(data.matrix, radius, least, max(least, len(data) // (2 * count)))
    return Labelling(labels.astype(np.int64), f"radius {radius:.4g}")
