"""The contents of a version 1 file, as version 2 would hold them."""

from typing import Any

import numpy as np

from gpudpc.estimator.storage.archive import Record
from gpudpc.peaks.order import roots

# Each record's kind, and those of its keys that have changed.
_RENAMED = {
    "Training": (
        "input",
        {"largest": "largest_value", "spots": "spot_checks", "centres": "center_rows"},
    ),
    "Preparation": ("preparation", {}),
    "RowsElsewhere": ("external rows", {"size": "shape", "stored_dtype": "dtype"}),
    "MappedArray": ("memory map", {"size": "shape", "stored_dtype": "dtype"}),
    "MappedRows": ("binary file", {"stored_shape": "shape", "stored_dtype": "dtype"}),
    "ParquetRows": ("parquet file", {"bounds": "row_groups", "element": "dtype"}),
    "ShardedRows": ("shards", {}),
    "ClassicPeaks": (
        "classic method",
        {
            "mass": "kernel_sums",
            "cell_order": "list_order",
            "cell_edges": "list_edges",
            "touches": "lists_within_dc",
            "linked_counts": "graph_counts",
        },
    ),
    "Partition": ("clusters", {}),
}
_FACTS = {"n_features_in_": "n_features", "feature_names_in_": "feature_names"}


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    if old["peaks"].kind == "LinkedPeaks":
        result = _graph_method(old["peaks"].values, old["facts"]["recall_"])
    else:
        result = _renamed(old["peaks"])
        result.values["weights"] = None
    return {
        "parameters": {**old["parameters"], "method": _method(old["parameters"], result)},
        "facts": {_FACTS.get(name, name[:-1]): value for name, value in old["facts"].items()},
        "input": _renamed(old["training"]),
        "result": result,
        "clusters": _renamed(old["partition"]),
        "lineage": _lineage(old["partition"].values),
    }


def _lineage(clusters: dict[str, Any]) -> Record:
    count, rows = len(clusters["centers"]), len(clusters["labels"])
    sizes = {"first_fit_rows": rows, "last_clustered_rows": rows}
    return Record("lineage", {"ids": np.arange(count), "next_id": count, "changes": None, **sizes})


def _method(parameters: dict[str, Any], result: Record) -> str:
    """Then, "auto" meant classic for precomputed distances, and a refit must still do the same."""
    was_classic = parameters["metric"] == "precomputed" and result.kind == "classic method"
    return "classic" if was_classic else parameters["method"]


def _graph_method(peaks: dict[str, Any], recall: float | None) -> Record:
    """The old tree's leaves were basins, and its lists came without their distances."""
    tree, copies = peaks["tree"].values, peaks["copies"].values
    leaves = np.empty(len(tree["uphill"]), np.int64)
    leaves[tree["peaks"]] = np.arange(len(tree["peaks"]))
    kept = {key: tree[key] for key in ("rho", "delta", "parent", "peaks", "linkage", "counts")}
    weights = tree["copies"].astype(np.float64)
    duplicates = {"distinct": copies["distinct"], "inverse": copies["kind"], "weights": weights}
    neighbors = {"indices": tree["neighbors"], "distances": None, "recall": recall, "index": None}
    return Record(
        "graph method",
        {
            "tree": Record(
                "tree", {**kept, "leaves": leaves[roots(tree["uphill"])], "merges": tree["bridges"]}
            ),
            "duplicates": Record("duplicates", duplicates),
            "neighbors": Record("neighbors", neighbors),
            "farthest": peaks["farthest"],
            "mean_distance": np.inf,
            "has_density": True,
        },
    )


def _renamed(value: Any) -> Any:
    if isinstance(value, list):
        return [_renamed(item) for item in value]
    if not isinstance(value, Record):
        return value
    kind, keys = _RENAMED[value.kind]
    return Record(kind, {keys.get(key, key): _renamed(part) for key, part in value.values.items()})
