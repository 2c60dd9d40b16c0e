"""A model of a few prototypes for each cluster. It loads without scikit-learn or Numba."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints, to_host
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.errors import InputError
from gpudpc.estimator import storage
from gpudpc.estimator.membership import Membership
from gpudpc.pairs.metrics.points import not_finite, without_direction

if TYPE_CHECKING:
    from gpudpc.features import Preparation

_BLOCK_VALUES = 2**21
_SHARPNESS = 8  # a cluster's probability falls with this power of its distance


@dataclass(frozen=True, eq=False)
class CompactModel:
    """What `DensityPeaks.compact` gives. A row goes to the cluster of its nearest prototype.

    It holds no training row, id or text. Results are NumPy arrays.
    """

    prototypes_: Floats  # means of several rows each, after any scaling, by rising cluster id
    prototype_labels_: Ints
    limits: Floats  # by cluster id: the distance past which a row is halo
    usual: float  # the median distance from a row to its prototype
    metric: str
    label_halo: bool
    preparation_: "Preparation | None"
    n_features_in_: int
    annotations_: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        labels = self.prototype_labels_
        if labels.shape != self.prototypes_.shape[:1] or labels.max() >= len(self.limits):
            raise ValueError("its arrays differ in length")

    @property
    def n_clusters_(self) -> int:
        return len(np.unique(self.prototype_labels_))

    def predict(self, X: Any) -> Ints:
        return self.predict_membership(X).labels

    def predict_membership(self, X: Any) -> Membership:
        ids, distances = self._distances(X)
        labels, distance = ids[distances.argmin(axis=1)], distances.min(axis=1)
        halo, scores = distance > self.limits[labels], distance / self.usual
        strength = _shares(distances).max(axis=1) / np.maximum(scores, 1)
        return Membership(np.where(halo & self.label_halo, -1, labels), strength, halo, scores)

    def predict_proba(self, X: Any) -> Floats:
        """Rows × cluster ids."""
        ids, distances = self._distances(X)
        shares = np.zeros((len(distances), len(self.limits)))
        shares[:, ids] = _shares(distances)
        return shares

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, whole or not at all. `gpudpc.load` reads it."""
        storage.write_compact(Path(path), self)

    def _distances(self, X: Any) -> tuple[Ints, Floats]:
        """The cluster ids, and rows × those: the distance to each one's nearest prototype."""
        rows = self._rows(X)
        ids, starts = np.unique(self.prototype_labels_.astype(np.int64), return_index=True)
        found = np.empty((len(rows), len(ids)))
        step = 1 + _BLOCK_VALUES // max(len(self.prototypes_), rows.shape[1])
        for start in range(0, len(rows), step):
            block = to_host(rows.take(slice(start, min(start + step, len(rows)))))
            if len(faults := np.argwhere(~np.isfinite(block))):
                row, column = faults[0]
                raise not_finite(float(block[row, column]), start + row, column)
            if self.preparation_ is not None:
                block = self.preparation_.transform(block)
            if self.metric == "cosine" and not block.any(axis=1).all():
                raise without_direction(start + int(block.any(axis=1).argmin()))
            distances = prototype_distances(block, self.prototypes_, self.metric)
            found[start : start + step] = np.minimum.reduceat(distances, starts, axis=1)
        return ids, found

    def _rows(self, X: Any) -> Rows:
        rows: Rows
        if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
            rows = ArrayRows(X)
        else:
            from gpudpc.estimator.inputs import as_rows, feature_columns

            names = [str(name) for name in self.annotations_.get("features", ())]
            X = feature_columns(X, expect=names or None)
            given = [name for name in getattr(X, "columns", ()) if isinstance(name, str)]
            if names and given and given != names:
                raise InputError(f"X must have the columns {names}, in that order; got {given}")
            rows = as_rows(X, least=1)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {rows.shape[1]} features, but the model expects {self.n_features_in_}"
            )
        return rows


def coordinates(rows: NDArray[Any], metric: str) -> Floats:
    """The rows as prototypes are averaged from them."""
    rows = rows.astype(np.float64)
    if metric == "cosine":
        rows /= np.abs(rows).max(axis=1, keepdims=True)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def prototype_distances(rows: NDArray[Any], prototypes: Floats, metric: str) -> Floats:
    """Rows × prototypes. Under the cosine metric they are Euclidean, from unit rows."""
    rows = coordinates(rows, metric)
    if metric == "manhattan":
        from scipy.spatial.distance import cdist

        return cdist(rows, prototypes, "cityblock")
    origin = prototypes.mean(axis=0, dtype=np.float64)  # keeps the digits of data far from 0
    rows, others = rows - origin, prototypes - origin
    squares = np.sum(rows * rows, axis=1)[:, None] + np.sum(others * others, axis=1)
    return np.sqrt(np.maximum(squares - 2 * rows @ others.T, 0))


def _shares(distances: Floats) -> Floats:
    least = distances.min(axis=1, keepdims=True)
    votes = np.divide(least, distances, out=np.ones(distances.shape), where=distances > 0)
    votes **= _SHARPNESS
    return votes / votes.sum(axis=1, keepdims=True)
