"""The estimator: scikit-learn's contract over the methods in `gpudpc.peaks`."""

import copy
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from array_api_compat import is_array_api_obj, is_dask_array
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from gpudpc.backends.arrays import Array, Floats, Ints, like, to_host
from gpudpc.data.rows import Rows
from gpudpc.errors import InputError
from gpudpc.estimator import annotations, fitting, storage, updating
from gpudpc.estimator.compact import CompactModel
from gpudpc.estimator.execution import PARAMETERS, Execution
from gpudpc.estimator.fit import Fit
from gpudpc.estimator.graph_search import searched_graph
from gpudpc.estimator.inputs import as_rows, feature_columns
from gpudpc.estimator.membership import Membership
from gpudpc.estimator.prediction import Predictor
from gpudpc.estimator.settings import checked_centers, choice_of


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
    probabilities_ : `strength_`, but 0 where the label is -1, as HDBSCAN has it
    outlier_score_ : 1 for a typical row, and higher for one that lies farther out
    assignment_ : each row's cluster, even where `label_halo` makes its label -1
    centers_, cluster_centers_ : the row number of each cluster's centre, and those rows
    rho_, delta_, parent_ : the decision graph
    n_clusters_, supported_counts_ : the count, and those that the data supports, best first
    linkage_, peaks_ : the graph method's tree in SciPy's form, and the row of each leaf
    dc_, method_, backend_, recall_, preparation_, timings_ : what the fit used and measured
    changes_ : after `update`, the columns cluster, change, other, size_before and size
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
        fit = fitting.fit(X, self.get_params(deep=False), neighbors, sample_weight)
        self._check_features(X, fit.training.features, reset=True)
        self.annotations_: annotations.Annotations = {}
        self._example = _example_of(X)
        return self._show(fit)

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
        fit = self._fit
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
        chosen = None if centers is None else checked_centers(centers, fit.peaks)
        choice = choice_of(model.get_params(deep=False), chosen)
        return model._show(fit.recut(choice, self._execution))

    def update(self, X: Any, sample_weight: Any = None) -> Self:
        """A new fitted model of the old rows and then those of X, in which clusters keep their ids.

        Its `changes_` says which were kept, new, split, merged or gone. No id is used twice.
        """
        if not isinstance(self._fit.training.data, Rows):
            raise InputError("update needs features; fit precomputed distances again, whole")
        parameters = {**self.get_params(deep=False), "method": self.method_, "checkpoint": None}
        model = copy.copy(self)
        model.annotations_ = annotations.for_more_rows(self.annotations_)
        return model._show(updating.update(self._fit, self._new_rows(X), sample_weight, parameters))

    def compact(self) -> CompactModel:
        """A small model that predicts, saves and loads, and holds no training row, id or text."""
        from gpudpc.estimator.prototypes import compacted

        fit, names = self._fit, getattr(self, "feature_names_in_", None)
        kept = annotations.of_features(self.annotations_, names)
        return compacted(fit.training, fit.ids, bool(self.label_halo), kept)

    def predict(self, X: Any) -> Array:
        """Each row's label: by its neighbours' votes, or in a classic model its nearest row's.

        A training row gets its own. With precomputed distances, X is new rows × training rows.
        """
        if self.label_halo:
            return self.predict_membership(X).labels
        queries = self._new_rows(X)
        return like(self._predictor.labels(queries, self._execution), _example_of(X))

    def predict_membership(self, X: Any) -> Membership:
        """Each row's label, strength and halo flag, and by name its `outlier_score`."""
        queries = self._new_rows(X)
        found = self._predictor.membership(queries, self._execution)
        labels = np.where(found.halo & bool(self.label_halo), -1, found.labels)
        parts = labels, found.strength, found.halo, found.outlier_score
        return Membership(*(like(part, _example_of(X)) for part in parts))

    def predict_proba(self, X: Any) -> Array:
        """Rows × cluster ids: each cluster's share of the votes that `predict` counts."""
        queries = self._new_rows(X)
        return like(self._predictor.probabilities(queries, self._execution), _example_of(X))

    def hierarchy(self) -> dict[str, NDArray[np.int64]]:
        """The supported levels as the columns level, cluster, parent and size.

        Level 0 is the coarsest, where parents are -1. Clusters are numbered as `recut` at that
        level's count numbers them.
        """
        return self._fit.hierarchy(self.min_cluster_size, self._execution)

    def distances(self, rows: Any, columns: Any) -> Floats:
        """The distances between two lists of training rows, as a NumPy matrix."""
        rows, columns = (np.atleast_1d(self._row_numbers(each)) for each in (rows, columns))
        return self._fit.distances(rows, columns, self._execution)

    def training_rows(self, rows: Any) -> NDArray[Any]:
        """These training rows, as they were given, in NumPy."""
        self._fit.training.unchanged()
        return self._fit.training.rows(self._row_numbers(rows))

    def neighbor_graph(
        self, *, search: bool = False
    ) -> tuple[Floats | None, NDArray[np.int32]] | None:
        """The graph method's (distances, indices): rows × neighbours in NumPy, nearest first.

        A duplicate has the list of the first row that equals it. A classic model holds no graph:
        it gives None, or with `search` finds one in its training rows.
        """
        graph = self._fit.peaks.neighbor_graph()
        if graph is None and search:
            with self._fit.space(self._execution) as space:
                return searched_graph(space, self.exact)
        return graph

    def save(self, path: str | PathLike[str], *, rows: bool | None = None) -> None:
        """Write the model to one file, whole or not at all.

        The file holds the training rows, unless `rows` is False or they were read out of core:
        then it holds their location and a fingerprint. With False it holds none of the input's
        other columns either.
        """
        self._fit.halo(self._execution)
        kept = {name: getattr(self, name) for name in storage.ATTRIBUTES if hasattr(self, name)}
        if rows is False:
            kept["annotations_"] = annotations.without_columns(self.annotations_)
        storage.write(Path(path), self._fit, self.get_params(deep=False), kept, rows)

    @property
    def changes_(self) -> dict[str, NDArray[Any]]:
        if (changes := self._fit.lineage.changes) is None:
            raise AttributeError("only a model that update() gave has changes_")
        return {name: column.copy() for name, column in changes.items()}

    @property
    def probabilities_(self) -> Array:
        kept = ~self._fit.halo(self._execution) if self.label_halo else 1
        return like(self._fit.partition.strength * kept, self._example)

    @property
    def halo_(self) -> Array:
        return like(self._fit.halo(self._execution).copy(), self._example)

    @property
    def supported_counts_(self) -> list[int]:
        return self._fit.supported_counts(self.min_cluster_size, self._execution)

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

    def _show(self, fit: Fit) -> Self:
        """Set the public attributes, as copies in the input's array type."""
        peaks, partition, ids = fit.peaks, fit.partition, fit.ids
        results = {
            "labels_": np.where(fit.halo(self._execution), -1, ids) if self.label_halo else ids,
            "assignment_": ids,
            "strength_": partition.strength,
            "outlier_score_": fit.outlier_score,
            "centers_": partition.centers,
            "cluster_centers_": fit.training.centre_rows(partition.centers),
            "rho_": peaks.rho,
            "delta_": peaks.delta,
            "parent_": peaks.parent,
        }
        for name, values in results.items():
            setattr(self, name, like(values.copy(), self._example))
        self.n_clusters_, self.preparation_ = len(partition.centers), fit.training.preparation
        self.method_, self.dc_, self.linkage_, self.peaks_ = peaks.describe()
        self.backend_, self.recall_, self.timings_ = fit.backend, fit.recall, fit.timings
        self._predictor = Predictor(fit, self.halo_share)
        return self

    @property
    def _fit(self) -> Fit:
        if not hasattr(self, "_predictor"):
            raise NotFittedError("This DensityPeaks instance is not fitted yet. Call 'fit' first.")
        return self._predictor.fit

    @property
    def _execution(self) -> Execution:
        """For work after the fit, which has no checkpoint."""
        return Execution(**{n: getattr(self, n) for n in PARAMETERS if n != "checkpoint"})

    def _row_numbers(self, chosen: Any) -> Ints:
        return np.arange(len(self._fit))[to_host(chosen)]

    def _new_rows(self, X: Any) -> Any:
        """Rows with the model's features. Precomputed distances are left as they are."""
        if not isinstance(self._fit.training.data, Rows):
            return X
        names = getattr(self, "feature_names_in_", None)
        X = feature_columns(X, expect=names)
        rows = as_rows(X, least=1)
        # scikit-learn's check takes as long as the search for one row.
        if names is not None or type(X) is not np.ndarray or rows.shape[1] != self.n_features_in_:
            self._check_features(X, rows.shape[1], reset=False)
        return rows


def restored(fit: Fit, parameters: dict[str, Any], attributes: dict[str, Any]) -> DensityPeaks:
    """The model of a file's contents."""
    model = DensityPeaks(**parameters)
    for name, value in attributes.items():
        setattr(model, name, value)
    model._example = None
    return model._show(fit)


def _example_of(X: Any) -> Array:
    """An empty array of X's type, on its device; None where results are plain NumPy."""
    if not is_array_api_obj(X) or isinstance(X, np.ndarray) or is_dask_array(X):
        return None
    return like(np.empty(0, np.float32), X)
