"""The estimator: scikit-learn's contract over the methods in `gpudpc.peaks`."""

import copy
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from array_api_compat import is_array_api_obj, is_dask_array
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gpudpc.backends.arrays import Array, Floats, like, to_host
from gpudpc.backends.cuda import releasing_memory
from gpudpc.errors import InputError
from gpudpc.estimator import fitting, storage
from gpudpc.estimator.graph_search import searched_graph
from gpudpc.estimator.inputs import as_rows, feature_columns
from gpudpc.estimator.prediction import nearest_training_rows
from gpudpc.estimator.running import Means
from gpudpc.estimator.settings import checked_centers, choice_of
from gpudpc.estimator.training import Training
from gpudpc.pairs.distances import distance_matrix
from gpudpc.pairs.rows import Rows
from gpudpc.pairs.space import Space
from gpudpc.peaks.clusters import Choice, Partition, Peaks


class Membership(NamedTuple):
    labels: Array
    strength: Array
    halo: Array


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Density peaks clustering.

    Parameters
    ----------
    n_clusters : int, optional
        Exactly this many clusters. By default, the thresholds decide, or else the data.
    method : {"auto", "classic", "graph"}
        "classic" is the 2014 paper's; "graph" links peaks on the neighbour graph. "auto" is
        classic when a classic parameter is given, and else graph.
    metric : {"euclidean", "cosine", "manhattan", "hamming", "precomputed"}
        Hamming counts the bits that differ, in booleans or bytes. Precomputed distances are a
        square matrix, SciPy's condensed form, or a sparse neighbour graph.
    kernel : {"gaussian", "cutoff", "knn"}, optional
        The classic method's density; Gaussian by default.
    dc, percent : float, optional
        The classic method's radius, or the share of pairs within it (2 by default).
    rho_min, delta_min : float, optional
        The classic method's centres are the rows above both.
    n_neighbors : int, optional
        Neighbours a row, for the graph method and the knn kernel.
    min_cluster_size : int, optional
        The fewest rows in a cluster. The classic method heeds it when the data decides the count.
    halo_share : float, optional
        The graph method flags this share of rows as halo. By default, the data decides.
    exact : bool
        No sampling and no approximate neighbours, at any size.
    scale : {"standard", "minmax", "range", "unit"} or a divisor for each column, optional
    pca : int or float, optional
        Keep this many principal components, or this share of the variance.
    label_halo : bool
        Give halo rows the label -1.
    backend : {"auto", "numpy", "cupy", "torch"}
    memory : int or str, optional
        Working memory beyond input and results, such as "2GB". Half of what is free by default.
    client : dask.distributed.Client, optional
    checkpoint : path, optional
        A folder from which an interrupted fit resumes.
    progress : "auto" or bool
        Progress bars on long fits; "auto" shows them in terminals and notebooks.
    random_state : int, generator or None

    Attributes
    ----------
    labels_, halo_, strength_ : each row's cluster, halo flag and membership strength (0 to 1)
    outlier_score_ : 1 for a typical row, and higher for one that lies farther out
    assignment_ : each row's cluster, even where `label_halo` makes its label -1
    centers_, cluster_centers_ : the row number of each cluster's centre, and those rows
    rho_, delta_, parent_ : the decision graph
    n_clusters_, supported_counts_ : the count, and those that the data supports, best first
    linkage_, peaks_ : the graph method's tree in SciPy's form, and the row of each leaf
    dc_, method_, backend_, recall_, preparation_, timings_ : what the fit used and measured
    annotations_ : a dict of the caller's own arrays, kept by `recut`, `save` and `load`
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "auto",
        metric: str = "euclidean",
        kernel: str | None = None,
        dc: float | None = None,
        percent: float | None = None,
        rho_min: float | None = None,
        delta_min: float | None = None,
        n_neighbors: int | None = None,
        min_cluster_size: int | None = None,
        halo_share: float | None = None,
        exact: bool = False,
        scale: Any = None,
        pca: float | None = None,
        label_halo: bool = False,
        backend: Any = "auto",
        memory: float | str | None = None,
        client: Any = None,
        checkpoint: str | PathLike[str] | None = None,
        progress: bool | str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.metric = metric
        self.kernel = kernel
        self.dc = dc
        self.percent = percent
        self.rho_min = rho_min
        self.delta_min = delta_min
        self.n_neighbors = n_neighbors
        self.min_cluster_size = min_cluster_size
        self.halo_share = halo_share
        self.exact = exact
        self.scale = scale
        self.pca = pca
        self.label_halo = label_halo
        self.backend = backend
        self.memory = memory
        self.client = client
        self.checkpoint = checkpoint
        self.progress = progress
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, neighbors: Any = None
    ) -> Self:
        """Cluster the rows of X.

        A whole `sample_weight` gives what that many copies of the row would.
        `neighbors` is a graph that you already have: a matrix of row numbers, the (distances,
        indices) pair of FAISS or scikit-learn, or a sparse matrix.
        """
        X = feature_columns(X, distances=self.metric == "precomputed")
        found = fitting.fit(X, self.get_params(deep=False), neighbors, sample_weight)
        self._check_features(X, found.training.features, reset=True)
        self.backend_, self.recall_, self.timings_ = found.backend, found.recall, found.timings
        self.annotations_: dict[str, NDArray[Any]] = {}
        self._example = _example_of(X)
        return self._show(found.training, found.peaks, found.partition)

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, neighbors: Any = None
    ) -> Array:
        """Cluster the rows of X, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, neighbors=neighbors).labels_

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        rho_min: float | None = None,
        delta_min: float | None = None,
        centers: Any = None,
        min_cluster_size: int | None = None,
    ) -> Self:
        """A new fitted model with other centres, as a fresh fit would give, without its sweeps."""
        check_is_fitted(self)
        if min_cluster_size is None:
            min_cluster_size = self.min_cluster_size
        model = copy.copy(self).set_params(
            n_clusters=n_clusters,
            rho_min=rho_min,
            delta_min=delta_min,
            min_cluster_size=min_cluster_size,
            method=self.method_,
        )
        model.annotations_ = dict(self.annotations_)
        chosen = None if centers is None else checked_centers(centers, self._peaks)
        partition = self._peaks.cut(choice_of(model.get_params(deep=False), chosen), self._space)
        return model._show(self._training, self._peaks, partition)

    def predict(self, X: Any) -> Array:
        """The label of each row's nearest training row."""
        if self.label_halo:
            return self.predict_membership(X).labels
        nearest, _ = self._nearest(X)
        return like(self._partition.labels[nearest], _example_of(X))

    def predict_membership(self, X: Any) -> Membership:
        """The label, strength and halo flag of each row's nearest training row.

        A row too far away to be that row's neighbour is halo, and its strength falls with distance.
        """
        nearest, distance = self._nearest(X)
        reach = self._peaks.reach(nearest)
        far = distance > reach
        fading = np.divide(reach, distance, out=np.ones(len(far)), where=far)
        halo = self._halo()[nearest] | far
        labels = np.where(halo & bool(self.label_halo), -1, self._partition.labels[nearest])
        parts = labels, self._partition.strength[nearest] * fading, halo
        return Membership(*(like(part, _example_of(X)) for part in parts))

    def hierarchy(self) -> dict[str, NDArray[np.int64]]:
        """The supported levels as the columns level, cluster, parent and size.

        Level 0 is the coarsest, where parents are -1. Clusters are numbered as `recut` at that
        level's count numbers them.
        """
        check_is_fitted(self)
        above, levels = np.full(len(self._peaks.rho), -1), []
        for level, count in enumerate(sorted(self.supported_counts_)):
            choice = Choice(count, min_cluster_size=self.min_cluster_size)
            found = self._peaks.cut(choice, self._space)
            parts = np.full(count, level), np.arange(count), above[found.centers]
            levels.append([*parts, np.bincount(found.labels)])
            above = found.labels
        return dict(zip(("level", "cluster", "parent", "size"), np.hstack(levels), strict=True))

    def distances(self, rows: Any, columns: Any) -> Floats:
        """The distances between two lists of training rows, as a NumPy matrix."""
        check_is_fitted(self)
        numbers = np.arange(len(self._peaks.rho))
        lists = (np.atleast_1d(numbers[to_host(chosen)]) for chosen in (rows, columns))
        geometry, rows, columns = self._training.around(*lists)
        with self._means().open(geometry, pairs=0, light=True) as space:
            return distance_matrix(space, rows, columns)

    def training_rows(self, rows: Any) -> NDArray[Any]:
        """These training rows, as they were given, in NumPy."""
        check_is_fitted(self)
        self._training.unchanged()
        return self._training.rows(np.arange(len(self._peaks.rho))[to_host(rows)])

    def neighbor_graph(
        self, *, search: bool = False
    ) -> tuple[Floats | None, NDArray[np.int32]] | None:
        """The graph method's (distances, indices): rows × neighbours in NumPy, nearest first.

        A duplicate has the list of the first row that equals it. A classic model holds no graph:
        it gives None, or with `search` finds one in its training rows.
        """
        check_is_fitted(self)
        graph = self._peaks.neighbor_graph()
        if graph is None and search:
            with self._space() as space:
                return searched_graph(space, self.exact)
        return graph

    def save(self, path: str | PathLike[str], *, rows: bool | None = None) -> None:
        """Write the model to one file, whole or not at all.

        The file holds the training rows, unless `rows` is False or they were read out of core:
        then it holds their location and a fingerprint.
        """
        check_is_fitted(self)
        self._halo()
        facts = {name: getattr(self, name) for name in storage.FACTS if hasattr(self, name)}
        parameters = self.get_params(deep=False)
        saved = storage.Saved(parameters, facts, self._training, self._peaks, self._partition)
        storage.write(Path(path), saved, rows)

    @property
    def halo_(self) -> Array:
        # After a classic recut this takes a sweep, so it waits until it is asked for.
        check_is_fitted(self)
        return like(self._halo(), self._example)

    @property
    def supported_counts_(self) -> list[int]:
        check_is_fitted(self)
        if self._partition.supported_counts is None:
            counts = self._peaks.supported_counts(self.min_cluster_size, self._space)
            self._partition.supported_counts = counts
        return list(self._partition.supported_counts)

    def __sklearn_clone__(self) -> Self:
        """A connection cannot be copied, so clones share the Dask client."""
        alone = copy.copy(self)
        alone.client = None
        clone = BaseEstimator.__sklearn_clone__(alone)
        clone.client = self.client
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "hamming"
        return tags

    def _check_features(self, X: Any, features: int, reset: bool) -> None:
        """scikit-learn's count and names of features."""
        # Lists and condensed distances have no shape that says how many features there are.
        if getattr(X, "shape", ())[1:] != (features,):
            X = np.empty((0, features))
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _show(self, training: Training, peaks: Peaks, partition: Partition) -> Self:
        """Set the public attributes, as copies in the input's array type."""
        self._training, self._peaks, self._partition = training, peaks, partition
        labels = partition.labels
        if self.label_halo:
            labels = np.where(self._halo(), -1, labels)
        results = {
            "labels_": labels,
            "assignment_": partition.labels,
            "strength_": partition.strength,
            "outlier_score_": peaks.outlier_score(partition),
            "centers_": partition.centers,
            "cluster_centers_": training.centre_rows(partition.centers),
            "rho_": peaks.rho,
            "delta_": peaks.delta,
            "parent_": peaks.parent,
        }
        for name, values in results.items():
            setattr(self, name, like(values.copy(), self._example))
        self.n_clusters_, self.preparation_ = len(partition.centers), training.preparation
        self.method_, self.dc_, self.linkage_, self.peaks_ = peaks.describe()
        return self

    @releasing_memory()
    def _halo(self) -> NDArray[np.bool_]:
        if self._partition.halo is None:
            self._partition.halo = self._peaks.halo(self._partition, self._space)
        return self._partition.halo.copy()

    def _means(self) -> Means:
        return Means.of({**self.get_params(deep=False), "checkpoint": None})

    def _space(self) -> AbstractContextManager[Space]:
        # The graph method's cuts read the rows once at most.
        return self._means().open(self._training.unchanged(), light=self.method_ == "graph")

    def _nearest(self, X: Any) -> tuple[Any, Floats]:
        check_is_fitted(self)
        if isinstance(self._training.data, Rows):
            X = feature_columns(X, expect=getattr(self, "feature_names_in_", None))
            rows = as_rows(X, least=1)
            self._check_features(X, rows.shape[1], reset=False)
            X = rows
        return nearest_training_rows(X, self._training, self._means())


def load(path: str | PathLike[str], *, rows: Any = None) -> DensityPeaks:
    """The model that `DensityPeaks.save` wrote. Its results are NumPy arrays.

    `rows` gives a model saved without its rows those that have moved, or that lay in no file.
    """
    saved = storage.read(Path(path))
    training = saved.training if rows is None else saved.training.found_in(as_rows(rows, least=2))
    model = DensityPeaks(**saved.parameters)
    for name in storage.FACTS:
        if name in saved.facts:
            setattr(model, name, saved.facts[name])
    model._example = None
    return model._show(training, saved.peaks, saved.partition)


def _example_of(X: Any) -> Array:
    """An empty array of X's type, on its device; None where results are plain NumPy."""
    if not is_array_api_obj(X) or isinstance(X, np.ndarray) or is_dask_array(X):
        return None
    return like(np.empty(0, np.float32), X)
