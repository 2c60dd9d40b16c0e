"""The features of a table in memory: a pandas or Polars frame, an Arrow table, or a dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files import objects, typed
from gpudpc.files.columns import Kind
from gpudpc.files.dataset import ReadOptions, Values
from gpudpc.files.selection import select_features

_REMEDY = "select it in the frame"


class _PandasTable(typed.TypedTable):
    """NumPy's columns stay as they are: there may be thousands, and converting each takes time."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._place = {str(name): j for j, name in enumerate(frame.columns)}
        others = {
            name: objects.to_arrow(frame.iloc[:, j])
            for (name, j), dtype in zip(self._place.items(), frame.dtypes, strict=True)
            if not (isinstance(dtype, np.dtype) and dtype.kind in "biufc")
        }
        super().__init__(pa.table(others))
        self.kinds = {name: self.kinds.get(name, Kind.NUMBER) for name in self._place}

    def column(self, name: str) -> pa.Array:
        return typed.plain(pa.table([self._values(name)], [name])[0])

    def points(self, names: list[str]) -> Values:
        if set(names).isdisjoint(self._table.column_names):
            chosen = self._frame.iloc[:, [self._place[name] for name in names]]
            return chosen.to_numpy(np.result_type(*set(chosen.dtypes)))
        if self.kinds[names[0]] is Kind.VECTOR:
            return super().points(names)
        return typed.TypedTable(pa.table(list(map(self._values, names)), names)).points(names)

    def _values(self, name: str) -> pa.Array | pa.ChunkedArray:
        return objects.to_arrow(self._frame.iloc[:, self._place[name]])


def features_of(frame: Any, expect: Sequence[str] = (), distances: bool = False) -> Any:
    """What a file would give: a vector column's matrix, or a frame of the numeric features.

    `expect` names a model's features. They keep the frame's order, which scikit-learn checks.
    """
    is_pandas = hasattr(frame, "iloc")
    if is_pandas and hasattr(frame, "sparse") and frame.shape[1]:  # every column is sparse
        return frame.sparse.to_coo()
    arrow = None if is_pandas else _arrow_table(frame)
    names = list(map(str, frame.columns)) if arrow is None else arrow.column_names
    if len(set(names)) < len(names):
        raise InputError("two of the frame's columns have the same name")
    table = _PandasTable(frame) if arrow is None else typed.TypedTable(arrow)
    wanted = set(expect)
    named = tuple(name for name in names if name in wanted) if wanted <= set(names) else ()
    options = ReadOptions(named or None, distances="matrix" if distances else None)
    features, points, _ = select_features(table, options, remedy=_REMEDY)
    if table.kinds[features[0]] is Kind.VECTOR:
        return points
    if arrow is None:
        labels = dict(zip(names, frame.columns, strict=True))
        return type(frame)(points, columns=[labels[name] for name in features], copy=False)
    if hasattr(frame, "to_arrow"):
        return type(frame)(points, schema=features, orient="row")
    return pa.table(list(points.T), features)


def vectors_of(column: Any) -> Any:
    """The matrix of one column of vectors, in whichever container."""
    if hasattr(column, "to_arrow"):
        column = _arrow_table(column.to_frame())[0]
    elif not isinstance(column, pa.Array | pa.ChunkedArray):
        column = objects.to_arrow(column)
    table = typed.TypedTable(pa.table([column], ["X"]))
    if table.kinds["X"] is Kind.TEXT:
        raise InputError("X holds texts; embed them first, and pass the vectors")
    if table.kinds["X"] is Kind.NUMBER and typed.is_numeric(column.type):
        return np.asarray(column)
    return select_features(table, ReadOptions(("X",))).points


def _arrow_table(frame: Any) -> pa.Table:
    if hasattr(frame, "with_format"):  # Hugging Face: its `data` ignores `select` and `shuffle`
        return frame.with_format("arrow")[:]
    if not hasattr(frame, "to_arrow"):
        return pa.table(frame)
    # Polars would give the addresses of Python objects.
    return pa.table(
        {
            series.name: objects.to_arrow(series.to_list())
            if series.dtype.is_object()
            else series.to_arrow()
            for series in frame
        }
    )
