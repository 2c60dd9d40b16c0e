"""Users' labels, of any type, as numbers from 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.errors import InputError

NOISE = -1


@dataclass(frozen=True, eq=False)
class Groups:
    """Row i is in the group `names[codes[i]]`, or is noise if its code is NOISE."""

    codes: Ints
    names: NDArray[Any]


def clusters_of(labels: Any, n_rows: int) -> Groups:
    """The label -1, as a number or as text, marks noise."""
    groups = _groups(labels, n_rows, "labels")
    noise = groups.names == ("-1" if groups.names.dtype.kind in "OUT" else -1)
    renumbered = np.where(noise, NOISE, np.cumsum(~noise) - 1)
    return Groups(renumbered[groups.codes], groups.names[~noise])


def classes_of(truth: Any, n_rows: int) -> Groups:
    """Every value is a class, -1 too."""
    return _groups(truth, n_rows, "true classes")


def _groups(given: Any, n_rows: int, what: str) -> Groups:
    values = to_host(given)
    if values.ndim != 1 or not len(values):
        raise InputError(f"the {what} must be one value for each row, not of shape {values.shape}")
    if len(values) != n_rows:
        raise InputError(f"there are {len(values):,} {what} for {n_rows:,} rows")
    try:
        column = pa.array(values, from_pandas=True)  # None, NaN and pandas' NA all become null
        encoded = column.dictionary_encode()
    except pa.ArrowException:
        raise InputError(f"the {what} must be all numbers or all text") from None
    if column.null_count:
        raise InputError(f"the {what} have no value in row {column.is_null().index(True)}")
    names, rank = np.unique(encoded.dictionary.to_numpy(zero_copy_only=False), return_inverse=True)
    return Groups(rank[encoded.indices.to_numpy()], names)


def paired(labels: Ints, reference: Ints) -> Ints:
    """`labels` renumbered, one to one, so that as many rows as can be equal `reference`."""
    clustered = (labels != NOISE) & (reference != NOISE)
    count, known = labels.max() + 1, reference.max() + 1
    if not clustered.any():
        return np.where(labels == NOISE, NOISE, labels + known)
    # Sparse, for thousands of clusters. Each also has a new number to fall back on, at no gain.
    shared = coo_array(
        (np.ones(clustered.sum()), (labels[clustered], reference[clustered])), (count, known)
    ).tocsr()
    shared.data += 1
    _, partners = min_weight_full_bipartite_matching(
        hstack([shared, eye_array(count)], format="csr"), maximize=True
    )
    return np.where(labels == NOISE, NOISE, partners[labels]).astype(np.int64)
