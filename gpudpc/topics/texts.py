"""A user's columns as text, whether they are Arrow arrays, pandas series or any sequences."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError

_SAMPLED_ROWS = 1000
# One run of ASCII with a digit or a separator in it: a key, an address, a path or a date.
_IDENTIFIER = re.compile(r"(?=.*[\d@/.:])[!-~]*")


def check_length(name: str, column: Any, n_rows: int) -> None:
    if len(column) != n_rows:
        raise InputError(f"{name!r} has {len(column):,} values for {n_rows:,} rows.")


def cells(column: Any, rows: Ints) -> list[str]:
    """These rows of a column, by position. A missing value is the empty text."""
    return ["" if _is_missing(value) else str(value) for value in _values(column, rows)]


def longest_texts(columns: Mapping[str, Any]) -> str | None:
    """The column with the most text. Identifiers, such as UUIDs and addresses, are no text."""
    lengths = {name: _text_length(column) for name, column in columns.items()}
    return max((name for name in lengths if lengths[name]), key=lengths.__getitem__, default=None)


def _text_length(column: Any) -> int:
    rows = np.linspace(0, len(column) - 1, min(len(column), _SAMPLED_ROWS), dtype=np.int64)
    texts = (value.strip() for value in _values(column, rows) if isinstance(value, str))
    return sum(len(text) for text in texts if not _IDENTIFIER.fullmatch(text))


def _values(column: Any, rows: Ints) -> list[Any]:
    if hasattr(column, "to_pylist"):
        return column.take(rows).to_pylist()
    if hasattr(column, "iloc"):  # pandas would look rows up by their labels
        return column.iloc[rows].to_numpy(object, na_value=None).tolist()
    return [column[row] for row in rows.tolist()]


def _is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and value != value)
