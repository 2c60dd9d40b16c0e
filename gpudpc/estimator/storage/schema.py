"""Version 2 of the model file: its kinds of record, their keys, and what each becomes in memory.

Kinds and keys are the format. To rename a class or a field, change only the right-hand sides.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from gpudpc.data.rows import Rows
from gpudpc.estimator.storage.archive import Record


class Kind(NamedTuple):
    cls: str  # imported only if a file has such a record
    fields: dict[str, str]  # for each key, the field that holds it


def _kind(cls: str, same: str, **other: str) -> Kind:
    return Kind(f"gpudpc.{cls}", {**{key: key for key in same.split()}, **other})


KINDS = {
    "input": _kind(
        "estimator.training:Training",
        "data metric preparation fingerprint out_of_core",
        largest_value="largest",
        spot_checks="spots",
        center_rows="centres",
    ),
    "preparation": _kind(
        "features.preparation:Preparation",
        "n_features scale offsets divisors mean components eigenvalues explained loadings",
    ),
    "external rows": _kind(
        "estimator.external:ExternalRows", "location", shape="size", dtype="stored_dtype"
    ),
    "sparse rows": _kind("data.rows.sparse:SparseRows", "matrix"),
    "memory map": _kind(
        "data.rows.mapped:MappedArray", "path offset strides", shape="size", dtype="stored_dtype"
    ),
    "binary file": _kind(
        "files.lazy:MappedRows",
        "path offset order margin",
        shape="stored_shape",
        dtype="stored_dtype",
    ),
    "parquet file": _kind(
        "files.arrow:ParquetRows", "path columns width", row_groups="bounds", dtype="element"
    ),
    "chunked array": _kind(
        "files.chunked:ChunkedRows", "path name", shape="stored_shape", dtype="stored_dtype"
    ),
    "shards": _kind("files.lazy:ShardedRows", "shards"),
    "duplicates": _kind("data.duplicates:Duplicates", "distinct inverse weights"),
    "classic method": _kind(
        "peaks.classic.method:ClassicPeaks",
        "dc rho delta parent weights list_order list_edges lists_within_dc graph_counts",
        kernel_sums="mass",
    ),
    "graph method": _kind(
        "peaks.graph.method:GraphPeaks",
        "tree duplicates neighbors farthest has_density",
        mean_distance="unrelated",
    ),
    "tree": _kind(
        "peaks.graph.pipeline:PeakTree", "rho delta parent leaves peaks merges linkage counts"
    ),
    "neighbors": _kind("neighbors.results:Neighbors", "indices distances recall index"),
    "index": _kind("neighbors.index:Index", "centroids assignment width limit trained"),
    "clusters": _kind("peaks.clusters:Partition", "labels centers strength halo supported_counts"),
    "lineage": _kind(
        "peaks.lineage:Lineage",
        "ids next_id changes",
        first_fit_rows="fitted",
        last_clustered_rows="clustered",
    ),
    "compact model": _kind(
        "estimator.compact:CompactModel",
        "metric label_halo",
        prototypes="prototypes_",
        labels="prototype_labels_",
        halo_distances="limits",
        median_distance="usual",
        preparation="preparation_",
        n_features="n_features_in_",
        annotations="annotations_",
    ),
}
# A full model's file has these records, and under "facts" the rest of its `Fit` and the attributes
# that only the estimator holds.
FIT_PARTS = {"input": "training", "result": "peaks", "clusters": "partition", "lineage": "lineage"}
FIT_FACTS = {"backend": "backend", "recall": "recall", "timings": "timings"}
ATTRIBUTES = {
    "annotations": "annotations_",
    "n_features": "n_features_in_",
    "feature_names": "feature_names_in_",
}

_KIND_OF_CLASS = {kind.cls: name for name, kind in KINDS.items()}
# Rows of these kinds are stored as their place only within "external rows".
_LOCATIONS = {"memory map", "binary file", "parquet file", "chunked array", "shards"}


def to_records(value: Any, external: bool = False) -> Any:
    if isinstance(value, list | tuple):
        return [to_records(item, external) for item in value]
    name = _KIND_OF_CLASS.get(f"{type(value).__module__}:{type(value).__name__}")
    if name is None or (name in _LOCATIONS and not external):
        return value
    external = external or name == "external rows"
    fields = KINDS[name].fields.items()
    return Record(name, {key: to_records(getattr(value, field), external) for key, field in fields})


def from_records(value: Any) -> Any:
    if isinstance(value, list):
        return [from_records(item) for item in value]
    if not isinstance(value, Record):
        return value
    kind = KINDS[value.kind]
    fields = {field: from_records(value.values[key]) for key, field in kind.fields.items()}
    built = resolve_name(kind.cls)(**fields)
    # Anything else would read a file's bytes as Python objects.
    if isinstance(built, Rows) and built.dtype.kind not in "biuf":
        raise ValueError("its rows are not numbers")
    return built
