"""Tables whose columns have types, as Arrow holds them: from a file, a frame or a dataset."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files import cells, vectors
from gpudpc.files.columns import Kind, Table, distinct_names, is_encoded, speaks_of_vectors
from gpudpc.files.dataset import Values
from gpudpc.files.streams import check_fits

SAMPLED_ROWS = 64


class TypedTable(Table):
    """A table that is in memory, or mapped into it."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table.rename_columns(distinct_names(table.column_names))
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        self.kinds = {
            field.name: Kind.INDEX
            if field.name in index
            else _kind(field.name, field.type, partial(self._sample, field.name))
            for field in self._table.schema
        }

    def _sample(self, name: str) -> pa.Array:
        """The first of a column's values that are not missing."""
        column = self._table[name]
        if (head := column[:SAMPLED_ROWS]).null_count == len(head):
            head = column.drop_null()[:SAMPLED_ROWS]
        return head.combine_chunks().drop_null()

    def column(self, name: str) -> pa.Array:
        return plain(self._table[name])

    def points(self, names: list[str]) -> Values:
        table = self._table.select(names)
        is_vector = self.kinds[names[0]] is Kind.VECTOR
        width, dtype = layout(table, is_vector)
        check_fits(len(table) * width * dtype.itemsize)
        points = np.empty((len(table), width), dtype)
        start = 0
        for batch in table.to_batches(max(4096, vectors.BLOCK_VALUES // max(width, 1))):
            points[start : start + len(batch)] = matrix(batch, is_vector, width, start)
            start += len(batch)
        return points


def plain(column: pa.ChunkedArray) -> pa.Array:
    """One array, of a type that can be indexed and saved."""
    if column.type == pa.uuid():
        return pa.array([uuid and str(uuid) for uuid in column.to_pylist()], cells.TEXT)
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return column.cast(cells.TEXT if vectors.is_text(stored) else stored).combine_chunks()


def layout(table: pa.Table, is_vector: bool) -> tuple[int, np.dtype[Any]]:
    """The width and dtype of the matrix that these columns make."""
    if not is_vector:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if not is_numeric(column.type):
                raise no_feature(name, plain(column))
        return table.num_columns, np.result_type(*map(_dtype, set(table.schema.types)))
    leaf = _leaf(table.schema.types[0])
    width = vectors.width_of(table.column(0)[:1].combine_chunks())
    return width, _dtype(leaf) if is_numeric(leaf) else np.dtype(np.float64)


def matrix(batch: pa.RecordBatch, is_vector: bool, width: int, first_row: int) -> NDArray[Any]:
    parts = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        try:
            parts.append(vectors.matrix(column, width) if is_vector else vectors.numbers(column))
        except cells.BadCell as error:
            raise InputError(f"row {first_row + error.row}, column {name!r}: {error}") from None
    return parts[0] if is_vector else np.stack(parts).T


def is_numeric(stored: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(test(stored) for test in tests)


def _dtype(stored: pa.DataType) -> np.dtype[Any]:
    return vectors.numbers(pa.array([], stored)).dtype


def _leaf(stored: pa.DataType) -> pa.DataType:
    """The type of the innermost values of lists."""
    stored = getattr(stored, "storage_type", stored)
    return _leaf(stored.value_type) if hasattr(stored, "value_type") else stored


def _kind(name: str, stored: pa.DataType, sample: Callable[[], pa.Array]) -> Kind:
    if stored == pa.uuid():
        return Kind.TEXT
    if is_numeric(stored):
        return Kind.NUMBER
    leaf, stored = _leaf(stored), getattr(stored, "storage_type", stored)
    if isinstance(stored, vectors.LISTS) and is_numeric(leaf):
        return Kind.VECTOR
    if pa.types.is_nested(stored):
        if vectors.is_text(leaf) and _are_decimals(vectors.flattened(sample()[:1])[0]):
            return Kind.VECTOR  # numbers in quotation marks
        return Kind.ENCODED if speaks_of_vectors(name) or _holds_floats(stored) else Kind.OTHER
    if "binary" in str(leaf):
        values = vectors.decoded(sample())
        with suppress(pa.ArrowInvalid):
            if _text_kind(name, values) is Kind.VECTOR:
                return Kind.VECTOR
        return Kind.ENCODED if is_encoded(name, values) else Kind.OTHER
    if vectors.is_text(leaf):
        kind = _text_kind(name, vectors.decoded(sample()))
        # Categories that are numbers are not meant as amounts.
        return Kind.TEXT if kind is Kind.NUMBER and pa.types.is_dictionary(stored) else kind
    return Kind.OTHER if pa.types.is_null(stored) else Kind.TEXT


def _text_kind(name: str, sample: pa.Array) -> Kind:
    text = pc.utf8_trim_whitespace(sample.cast(cells.TEXT))
    kind = cells.kinds_of(text, 1)[0]
    if kind is Kind.TEXT and is_encoded(name, text):
        return Kind.ENCODED
    return Kind.TEXT if kind is Kind.OTHER else kind


def _are_decimals(words: pa.Array) -> bool:
    values = words[:SAMPLED_ROWS].drop_null().to_pylist()
    return len(values) > 1 and all(map(cells.is_number, values)) and "." in "".join(values)


def _holds_floats(stored: pa.DataType) -> bool:
    """Whether a record has a list of floats in it, as Spark's vectors and API responses do."""
    stored = getattr(stored, "storage_type", stored)
    if isinstance(stored, vectors.LISTS) and pa.types.is_floating(_leaf(stored)):
        return True
    return any(_holds_floats(stored.field(i).type) for i in range(stored.num_fields))


def no_feature(name: str, column: pa.Array) -> InputError:
    """One stray word makes pandas read a whole column as text, which must not drop a feature."""
    is_text = column.type == cells.TEXT
    if not is_text or cells.kinds_of(column.drop_null()[:SAMPLED_ROWS], 1) != [Kind.NUMBER]:
        return InputError(f"column {name!r} holds {column.type} values, not numbers")
    where = ""
    try:
        cells.numbers(column, "point")
    except cells.BadCell as error:
        where = f", and row {error.row} is {column[error.row].as_py()!r}"
    return InputError(
        f"column {name!r} holds numbers as text{where}; convert it, or choose other columns"
    )
