"""Parquet and Arrow files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files import typed
from gpudpc.files.columns import Kind, Table
from gpudpc.files.dataset import Values
from gpudpc.files.lazy import FileRows, by_part


class ParquetTable(typed.TypedTable):
    """Its features stay in the file until they are needed."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with _open(path) as file:
            schema = file.schema_arrow
        if len(set(schema.names)) < len(schema.names):
            raise InputError("two of its columns have the same name")
        super().__init__(pa.Table.from_batches([], schema))

    def _sample(self, name: str) -> pa.Array:
        with _open(self._path) as file:
            for batch in file.iter_batches(typed.SAMPLED_ROWS, columns=[name]):
                if batch[0].null_count < len(batch):
                    return batch[0].drop_null()
        return super()._sample(name)

    def column(self, name: str) -> pa.Array:
        with _open(self._path) as file:
            return typed.plain(file.read([name])[name])

    def points(self, names: list[str]) -> Values:
        is_vector = self.kinds[names[0]] is Kind.VECTOR
        for name in () if is_vector else names:
            if not typed.is_numeric(self._table.field(name).type):
                raise typed.no_feature(name, self.column(name))
        with _open(self._path) as file:
            sizes = [file.metadata.row_group(g).num_rows for g in range(file.num_row_groups)]
            first = next(file.iter_batches(1, columns=names), self._table.select(names))
        width, dtype = typed.layout(pa.table(first), is_vector)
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
        size = min(self.rows_per_piece, int(rows[-1]) + 1)
        for batch in file.iter_batches(size, [group], self.columns):
            low, high = np.searchsorted(rows, [start, start + len(batch)])
            if high > low:
                is_vector = not typed.is_numeric(batch[0].type)
                matrix = typed.matrix(batch, is_vector, self.width, int(self.bounds[group]) + start)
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
    return typed.TypedTable(table)


def _open(path: Path) -> pq.ParquetFile:
    # Without a buffer size, a whole column chunk is read at once: a second copy of the data.
    return pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
