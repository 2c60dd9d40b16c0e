"""The features of a pandas or Polars frame that holds more than numbers."""

from typing import Any

import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files.arrow import TypedTable
from gpudpc.files.columns import Kind, default_features, is_label
from gpudpc.files.dataset import whole
from gpudpc.files.text.numbers import is_number, kind_of

_HOW_TO_CHOOSE = "select it in the frame"


def features_of(frame: Any) -> Any:
    """What a file would give: a vector column's matrix, or a frame of the numeric columns."""
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError("two of the frame's columns have the same name")
    table = TypedTable(pa.table({str(name): _column(frame[name]) for name in frame.columns}))
    if not {Kind.VECTOR, Kind.TEXT} & set(table.kinds.values()):
        return frame
    if Kind.VECTOR in table.kinds.values():
        return whole(table.points(default_features(table.kinds, _HOW_TO_CHOOSE)))
    for name, kind in table.kinds.items():
        if kind is Kind.TEXT and not is_label(name):
            _refuse_numbers_as_text(name, table.column(name))
    features = default_features(table.kinds, _HOW_TO_CHOOSE)
    return frame[[name for name in frame.columns if str(name) in features]]


def _column(series: Any) -> pa.Array | pa.ChunkedArray:
    try:
        column = series.to_arrow() if hasattr(series, "to_arrow") else pa.array(series)
    except pa.ArrowException:  # Python objects of mixed types
        return pa.array([str(value) for value in series])
    # In a frame, truth values are how one-hot features come.
    return column.cast(pa.int8()) if pa.types.is_boolean(column.type) else column


def _refuse_numbers_as_text(name: str, column: pa.Array) -> None:
    """One stray word makes pandas read a whole column as text, which would drop a feature."""
    cells = column.cast(pa.large_string()).fill_null("")
    if kind_of(cells[:1000].to_pylist()) is Kind.NUMBER:
        stray = next((row for row, c in enumerate(cells) if not is_number(c.as_py())), None)
        where = "" if stray is None else f", and row {stray} is {cells[stray].as_py()!r}"
        raise InputError(f"column {name!r} holds numbers as text{where}; convert it or drop it")
