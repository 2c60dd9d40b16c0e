"""Files of typed columns: Parquet, Arrow and JSON lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind, Table, distinct_names
from gpudpc.files.dataset import Points
from gpudpc.files.lazy import FileRows, by_part

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType)


class TypedTable(Table):
    """A table that is in memory, or mapped into it."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table.rename_columns(distinct_names(table.column_names))
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        self.kinds = {
            field.name: Kind.INDEX if field.name in index else _kind(field.type)
            for field in self._table.schema
        }

    def column(self, name: str) -> pa.Array:
        return _plain(self._table[name])

    def points(self, names: list[str]) -> Points:
        table = self._table.select(names)
        width, dtype = _layout(table)
        points = np.empty((len(table), width), dtype)
        start = 0
        for batch in table.to_batches(max_chunksize=8192):
            points[start : start + len(batch)] = _matrix(batch, width, start)
            start += len(batch)
        return points


class ParquetTable(TypedTable):
    """Its features stay in the file until they are needed."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with _open(path) as file:
            schema = file.schema_arrow
        if len(set(schema.names)) < len(schema.names):
            raise InputError("two of its columns have the same name")
        super().__init__(pa.Table.from_batches([], schema))

    def column(self, name: str) -> pa.Array:
        with _open(self._path) as file:
            return _plain(file.read([name])[name])

    def points(self, names: list[str]) -> Points:
        with _open(self._path) as file:
            sizes = [file.metadata.row_group(g).num_rows for g in range(file.num_row_groups)]
            first = next(file.iter_batches(1, columns=names), self._table.select(names))
            width, dtype = _layout(first)
        return ParquetRows(self._path, names, np.cumsum([0, *sizes]), width, dtype)


@dataclass(frozen=True, eq=False)
class ParquetRows(FileRows):
    """Reads the row groups that hold the rows asked for, and no others."""

    path: Path
    columns: list[str]
    bounds: NDArray[np.int64]  # of the row groups
    width: int
    element: np.dtype[Any]

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.bounds[-1]), self.width

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element

    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        try:
            with _open(self.path) as file:
                for group, local in by_part(rows, self.bounds):
                    yield from self._pieces_of_group(file, group, local)
        except (InputError, OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{self.path}: {error}") from error

    def _pieces_of_group(
        self, file: pq.ParquetFile, group: int, rows: NDArray[np.int64]
    ) -> Iterator[NDArray[Any]]:
        start = 0
        for batch in file.iter_batches(self.rows_per_piece, [group], self.columns):
            low, high = np.searchsorted(rows, [start, start + len(batch)])
            if high > low:
                matrix = _matrix(batch, self.width, int(self.bounds[group]) + start)
                yield matrix[rows[low:high] - start]
            if high == len(rows):
                return
            start += len(batch)


def read_arrow(path: Path) -> Table:
    """Arrow's file format (Feather), or its stream format, which Hugging Face datasets use."""
    with pa.memory_map(str(path)) as source:
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source).read_all()
    table.validate(full=True)
    return TypedTable(table)


def read_json_lines(path: Path) -> Table:
    from pyarrow import json

    return TypedTable(json.read_json(path))


def _open(path: Path) -> pq.ParquetFile:
    # Without a buffer size, a whole column chunk is read at once: a second copy of the data.
    return pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def _kind(stored: pa.DataType) -> Kind:
    if stored == pa.uuid():
        return Kind.TEXT
    stored = getattr(stored, "storage_type", stored)
    if isinstance(stored, _LISTS):
        return Kind.VECTOR if _kind(stored.value_type) is Kind.NUMBER else Kind.OTHER
    if pa.types.is_integer(stored) or pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        return Kind.NUMBER
    opaque = pa.types.is_nested(stored) or pa.types.is_null(stored) or "binary" in str(stored)
    return Kind.OTHER if opaque else Kind.TEXT


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """One array, of a type that can be indexed and saved."""
    if column.type == pa.uuid():
        return pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.large_string())
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return column.cast(pa.large_string() if "string" in str(stored) else stored).combine_chunks()


def _layout(table: pa.Table | pa.RecordBatch) -> tuple[int, np.dtype[Any]]:
    """The width and dtype of the matrix that these columns make."""
    types = [getattr(field.type, "storage_type", field.type) for field in table.schema]
    if isinstance(types[0], _LISTS):
        first = table.column(0)[0].as_py() if len(table) else None
        return len(first or ()), _dtype(types[0].value_type, table.schema.names[0])
    return len(types), np.result_type(*set(map(_dtype, types, table.schema.names)))


def _dtype(stored: pa.DataType, name: str) -> np.dtype[Any]:
    if pa.types.is_decimal(stored):
        return np.dtype(np.float64)
    if _kind(stored) is not Kind.NUMBER and not pa.types.is_boolean(stored):
        raise InputError(f"column {name!r} holds {stored} values, not numbers")
    return pa.array([], stored).to_numpy(zero_copy_only=False).dtype


def _matrix(batch: pa.RecordBatch, width: int, first_row: int) -> NDArray[Any]:
    parts = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        values, per_row = getattr(column, "storage", column), 1
        if isinstance(values.type, _LISTS):
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            if len(odd := np.flatnonzero((lengths != width) | (lengths == 0))):
                raise InputError(
                    f"row {first_row + odd[0]}, column {name!r}: the vector has "
                    f"{lengths[odd[0]]} values, where the first row's has {width}"
                )
            values, per_row = values.flatten(), width
        if values.null_count:
            row = first_row + pc.index(values.is_null(), True).as_py() // per_row
            raise InputError(f"row {row}, column {name!r}: a value is missing")
        if pa.types.is_decimal(values.type):
            values = values.cast(pa.float64())
        parts.append(values.to_numpy(zero_copy_only=False).reshape(len(batch), per_row))
    return parts[0] if len(parts) == 1 else np.hstack(parts)
