"""Writing a table as CSV or Parquet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

# A spreadsheet runs a cell that starts like this as a formula, unless it is simply a number.
_FORMULA = r"^\s*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}]|^[\t\r\n]"
_NUMBER = r"^[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?$"
_TEXT = pa.large_string()


def write_table(columns: Mapping[str, Any], path: Path) -> None:
    """Write Parquet if the name ends so, and else UTF-8 CSV in which users' text stays text."""
    table = pa.table(dict(columns))
    if path.suffix == ".parquet":
        pq.write_table(table, path)
        return
    with path.open("wb") as stream:
        stream.write(_lines([_cells(pa.array([name])) for name in table.column_names]))
        for batch in table.to_batches(max_chunksize=1 << 16):
            if len(batch):
                stream.write(_lines([_cells(column) for column in batch.columns]))


def looks_like_formula(column: pa.Array) -> pa.BooleanArray:
    """The cells that get an apostrophe in front in CSV."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return pa.repeat(False, len(column))
    cells = column.cast(_TEXT).fill_null("")
    return pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER)
    )


def _cells(column: pa.Array) -> pa.Array:
    # Arrow's CSV writer puts every string in quotes, plain ids and the header included.
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.int8())
    cells = column.cast(_TEXT).fill_null("")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return cells
    cells = pc.if_else(looks_like_formula(cells), _join("'", cells), cells)
    # Some spreadsheets split at semicolons or tabs, and would find a new cell after one.
    needs_quotes = pc.match_substring_regex(cells, r'[",;\t\r\n]')
    return pc.if_else(needs_quotes, _join('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def _join(*parts: str | pa.Array, separator: str = "") -> pa.Array:
    typed = (pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*typed, pa.scalar(separator, _TEXT))


def _lines(cells: list[pa.Array]) -> bytes:
    return "".join(_join(_join(*cells, separator=","), "\n").to_pylist()).encode()
