"""The user's ids and text for the rows that the report shows, cut to keep the file small."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError

_MOST_COLUMNS = 4
_SAMPLED_ROWS = 100
_SHORT_BYTES = 24  # a number or a label is never cut
_CELL_BYTES = 400
_TABLE_BYTES = 1_500_000


class RowWords:
    """Looks rows up by position. What it returns is plain text, not yet escaped."""

    def __init__(self, n_rows: int, ids: Any, text: Mapping[str, Any]) -> None:
        for name, column in [("ids", ids), *text.items()]:
            if column is not None and len(column) != n_rows:
                raise InputError(f"{name!r} has {len(column):,} values for {n_rows:,} rows.")
        self._ids = range(n_rows) if ids is None else ids
        # Of many columns, the wordiest say most about a row.
        sample = np.linspace(0, n_rows - 1, _SAMPLED_ROWS, dtype=np.int64)
        length = {name: len("".join(_cells(text[name], sample, _CELL_BYTES))) for name in text}
        wordiest = sorted(text, key=lambda name: -length[name])[:_MOST_COLUMNS]
        self._text = {name: text[name] for name in text if name in wordiest}
        weight = {name: length[name] + _SAMPLED_ROWS for name in wordiest}
        self._budget = {
            name: _TABLE_BYTES * weight[name] // sum(weight.values()) for name in weight
        }

    def ids(self, rows: Ints) -> list[str]:
        return _cells(self._ids, rows, _share(_TABLE_BYTES, len(rows)))

    def text(self, rows: Ints) -> dict[str, list[str]]:
        return {
            str(name): _cells(column, rows, _share(self._budget[name], len(rows)))
            for name, column in self._text.items()
        }


def _share(budget: int, cells: int) -> int:
    return min(max(budget // cells, _SHORT_BYTES), _CELL_BYTES)


def _cells(column: Any, rows: Ints, limit: int) -> list[str]:
    column = getattr(column, "iloc", column)  # pandas would look rows up by their labels
    return [_shortened(column[row], limit) for row in rows.tolist()]


def _shortened(value: Any, limit: int) -> str:
    if hasattr(value, "as_py"):
        value = value.as_py()
    text = "" if value is None else str(value)
    encoded = text[: limit + 1].encode(errors="replace")
    return text if len(encoded) <= limit else encoded[:limit].decode(errors="ignore") + "…"
