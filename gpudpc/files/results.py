"""A clustering as tables: of its rows, of its clusters, and as the original program's files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.files.annotations import carried_of, ids_of
from gpudpc.files.columns import distinct_names
from gpudpc.files.dataset import Dataset

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

MATLAB_FILES = ("DECISION_GRAPH", "CLUSTER_ASSIGNATION")


def row_ids(model: "DensityPeaks") -> pa.Array:
    """The user's ids, or else the row numbers."""
    return _or_row_numbers(ids_of(model), len(model.rho_))


def label_table(model: "DensityPeaks", map_xy: Floats | None = None) -> dict[str, Any]:
    """One row for each input row, in input order."""
    parent = to_host(model.parent_)
    ids = row_ids(model)
    results = {
        "id": ids,
        "label": to_host(model.labels_),
        "halo": to_host(model.halo_),
        "rho": to_host(model.rho_),
        "delta": to_host(model.delta_),
        "parent": ids.take(pa.array(parent, mask=parent < 0)),
        "strength": to_host(model.strength_).astype(np.float32),
        "outlier_score": to_host(model.outlier_score_).astype(np.float32),
    }
    if map_xy is not None:
        results |= {"map_x": map_xy[:, 0], "map_y": map_xy[:, 1]}
    return _beside(results, carried_of(model))


def prediction_table(model: "DensityPeaks", data: Dataset) -> dict[str, Any]:
    """One row for each new row, in input order."""
    membership = model.predict_membership(data.points)
    labels, strength, halo = map(to_host, membership)
    results = {
        "id": _or_row_numbers(data.ids, len(labels)),
        "label": labels,
        "halo": halo,
        "strength": strength.astype(np.float32),
        "outlier_score": to_host(membership.outlier_score).astype(np.float32),
    }
    return _beside(results, data.carried)


def cluster_table(model: "DensityPeaks", names: dict[str, Any] | None = None) -> dict[str, Any]:
    """One row for each cluster, with any `topics.name_clusters` and its centre's columns."""
    clusters, centers = to_host(model.assignment_), to_host(model.centers_)
    labels = clusters[centers]
    size = np.bincount(clusters)[labels]
    halo = np.bincount(clusters[to_host(model.halo_)], minlength=labels.max() + 1)[labels]
    results = {
        "label": labels,
        "centre": row_ids(model).take(centers),
        "size": size,
        "core": size - halo,
        "halo": halo,
    }
    if names is not None:
        results |= {"name": names["name"], "keywords": list(map(", ".join, names["keywords"]))}
    return _beside(results, {name: c.take(centers) for name, c in carried_of(model).items()})


def write_matlab_files(model: "DensityPeaks", folder: Path) -> None:
    """The two files of Rodriguez and Laio's program, in which rows and clusters count from 1."""
    graph, assignation = (folder / name for name in MATLAB_FILES)
    np.savetxt(graph, np.c_[to_host(model.rho_), to_host(model.delta_)], fmt="%6.2f")
    clusters = to_host(model.assignment_) + 1
    cores = np.where(to_host(model.halo_), 0, clusters)
    np.savetxt(assignation, np.c_[np.arange(1, len(clusters) + 1), clusters, cores], fmt="%d")


def _or_row_numbers(ids: pa.Array | None, count: int) -> pa.Array:
    return pa.array(np.arange(count)) if ids is None else ids


def _beside(results: dict[str, Any], carried: dict[str, pa.Array]) -> dict[str, Any]:
    """The user's `label` becomes `input_label`, since ours has that name."""
    names = [f"input_{name}" if name.lower() in results else name for name in carried]
    columns = [*results.values(), *carried.values()]
    return dict(zip(distinct_names([*results, *names]), columns, strict=True))
