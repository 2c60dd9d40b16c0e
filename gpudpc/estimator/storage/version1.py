"""The contents of a version 1 file, as version 2 would hold them."""

from typing import Any

import numpy as np

from gpudpc.estimator.storage.archive import Record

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
    "LinkedPeaks": ("graph method", {}),
    "PeakTree": ("tree", {}),
    "Copies": ("duplicates", {"kind": "inverse"}),
}
_FACTS = {"n_features_in_": "n_features", "feature_names_in_": "feature_names"}


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    result = _renamed(old["peaks"])
    if copies := result.values.get("copies"):
        copies.values["weights"] = np.bincount(copies.values["inverse"]).astype(np.float64)
    if result.kind == "classic method":
        result.values["weights"] = None
    return {
        "parameters": old["parameters"],
        "facts": {_FACTS.get(name, name[:-1]): value for name, value in old["facts"].items()},
        "input": _renamed(old["training"]),
        "result": result,
        "clusters": _renamed(old["partition"]),
    }


def _renamed(value: Any) -> Any:
    if isinstance(value, list):
        return [_renamed(item) for item in value]
    if not isinstance(value, Record):
        return value
    kind, keys = _RENAMED[value.kind]
    return Record(kind, {keys.get(key, key): _renamed(part) for key, part in value.values.items()})
