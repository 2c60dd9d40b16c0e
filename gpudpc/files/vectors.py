"""A column with a vector in each cell, as lists, nested lists or text, made into a matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.files import cells
from gpudpc.files.cells import BadCell

LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
BLOCK_VALUES = 1 << 20


def is_text(stored: pa.DataType) -> bool:
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def decoded(column: pa.Array) -> pa.Array:
    """Without an extension type or a dictionary around its values."""
    column = getattr(column, "storage", column)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def blocks(count: int, width: int) -> Iterator[slice]:
    step = max(1, BLOCK_VALUES // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


def width_of(column: pa.Array, decimal: str = "point") -> int:
    """The length of the first vector."""
    return len(flattened(column[:1], decimal)[0])


def matrix(column: pa.Array, width: int, decimal: str = "point") -> NDArray[Any]:
    values, lengths = flattened(column, decimal)
    if len(odd := np.flatnonzero((lengths != width) | (lengths == 0))):
        length = lengths[odd[0]]
        cause = f"has {length} values, where the first row's has {width}"
        raise BadCell(odd[0], f"the vector {cause if length else 'is missing'}")
    try:
        flat = cells.numbers(values, decimal) if is_text(values.type) else numbers(values)
    except BadCell as error:
        raise BadCell(error.row // width, str(error)) from None
    return flat.reshape(len(column), width)


def numbers(values: pa.Array) -> NDArray[Any]:
    """The values of a numeric or boolean array, of which none may be missing."""
    if values.null_count:
        raise BadCell(pc.index(values.is_null(), True).as_py(), "a value is missing")
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.float64())
    return values.to_numpy(zero_copy_only=False)


def flattened(column: pa.Array, decimal: str = "point") -> tuple[pa.Array, NDArray[np.int64]]:
    """Every value, and how many each row has."""
    values = decoded(column)
    if not isinstance(values.type, LISTS):
        values = cells.split_vectors(values, decimal)
    ends = np.arange(len(values) + 1)
    while isinstance(values.type, LISTS):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        ends = np.concatenate([[0], np.cumsum(lengths)])[ends]
        values = decoded(values.flatten())
    return values, np.diff(ends)
