"""DBSCAN and OPTICS from scikit-learn, with a radius taken from the data."""

import warnings

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn import config_context
from sklearn.cluster import DBSCAN, OPTICS

from gpudpc.backends.arrays import Floats, Ints

_RADII_TRIED = 50
# OPTICS queries row by row, and checking each query would take most of its time. By default,
# scikit-learn also works on a gigabyte of the matrix at once.
_LEAN = {"assume_finite": True, "skip_parameter_validation": True, "working_memory": 32}


def radius_for(distances: Floats, n_clusters: int, min_samples: int) -> float:
    """The radius at which DBSCAN's `n_clusters` largest cores are both large and even.

    It maximises the sum of the roots of their sizes. The usual knee of the neighbour distances
    joins everything into one cluster as soon as there are more than a few dimensions.
    """
    core = np.array([np.partition(row, min_samples - 1)[min_samples - 1] for row in distances])
    # Cutting this one tree at a radius gives DBSCAN's cores for that radius.
    reachability = squareform(distances, checks=False)
    for row, later in enumerate(np.split(reachability, np.arange(len(core) - 1, 1, -1).cumsum())):
        np.maximum(later, core[row + 1 :].clip(min=core[row]), out=later)
    tree = linkage(reachability, "single")

    def merit(radius: float) -> float:
        sizes = np.bincount(fcluster(tree, radius, "distance")[core <= radius])
        return np.sqrt(np.sort(sizes)[-n_clusters:]).sum()

    best = max(np.quantile(core, np.linspace(1, 0, _RADII_TRIED), method="nearest"), key=merit)
    # Duplicates are cores at radius 0, which scikit-learn does not take.
    return float(
        best or np.min(distances, where=distances > 0, initial=2 * distances.max() or 2) / 2
    )


def dbscan(distances: Floats, radius: float, min_samples: int) -> Ints:
    with config_context(**_LEAN):
        return DBSCAN(radius, min_samples=min_samples, metric="precomputed").fit_predict(distances)


def optics(distances: Floats, radius: float, min_samples: int, min_cluster_size: int) -> Ints:
    """The valleys of the reachability plot (the xi method), looking no further than `radius`."""
    model = OPTICS(
        min_samples=min_samples,
        max_eps=1.0,  # scikit-learn rounds to a fixed decimal place, so the radius is the unit
        metric="precomputed",
        min_cluster_size=min_cluster_size,
    )
    with config_context(**_LEAN), np.errstate(divide="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All reachability values are inf")  # all is noise
        return model.fit_predict(distances / radius)
