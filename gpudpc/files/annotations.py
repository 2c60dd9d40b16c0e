"""What a model remembers of its input file: its name, ids, carried columns and features."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gpudpc.files.dataset import Dataset

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks


def annotate(model: "DensityPeaks", data: Dataset) -> None:
    """Keep these in `model.annotations_`, and so in the model's file."""
    if data.paths:  # without its folder, since the report shows it to others
        more = f" and {len(data.paths) - 1:,} more" * (len(data.paths) > 1)
        model.annotations_["source"] = np.array([data.paths[0].name + more])
    if data.ids is not None:
        _put(model, "ids", {data.id_column or "id": data.ids})
    if data.carried:
        _put(model, "carried", data.carried)
    if data.features is not None:
        model.annotations_["features"] = np.array(data.features, dtype=str)
    if data.vector:
        model.annotations_["vector"] = np.array([data.vector])


def source_of(model: "DensityPeaks") -> str:
    """The name of the input file, or the empty text."""
    return "".join(model.annotations_.get("source", []))


def ids_of(model: "DensityPeaks") -> pa.Array | None:
    """None if rows are known by their number."""
    return next(iter(_get(model, "ids").values()), None)


def carried_of(model: "DensityPeaks") -> dict[str, pa.Array]:
    return _get(model, "carried")


def features_of(model: "DensityPeaks") -> list[str] | None:
    """The names of the columns that were clustered, from a file or a data frame."""
    names = model.annotations_.get("features", getattr(model, "feature_names_in_", None))
    return None if names is None else [str(name) for name in names]


def columns_of(model: "DensityPeaks") -> list[str]:
    """The names under which to look for the features in a file of new rows."""
    return features_of(model) or [str(name) for name in model.annotations_.get("vector", [])]


# Columns are kept as Arrow's bytes: NumPy would pad every text to the length of the longest.
def _put(model: "DensityPeaks", key: str, columns: dict[str, pa.Array]) -> None:
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    model.annotations_[f"{key}_arrow"] = np.frombuffer(sink.getvalue(), np.uint8)


def _get(model: "DensityPeaks", key: str) -> dict[str, pa.Array]:
    if (stored := model.annotations_.get(f"{key}_arrow")) is None:
        return {}
    table = pa.ipc.open_stream(pa.py_buffer(stored)).read_all()
    table.validate(full=True)
    return {name: table[name].combine_chunks() for name in table.column_names}
