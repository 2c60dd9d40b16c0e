"""The table in a text file: its rows, its columns' names and kinds, and their numbers."""

import re
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind, Table, counts_rows, distinct_names
from gpudpc.files.dataset import Request
from gpudpc.files.text import numbers
from gpudpc.files.text.heading import Head, find_heading
from gpudpc.files.text.records import read_records

_HEAD = 100  # records within which the data must start
_SAMPLED_CELLS = 20_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class TextTable(Table):
    """Cells are kept as text until a column is asked for."""

    def __init__(self, path: Path, request: Request) -> None:
        records, separator = read_records(path, request)
        self._cells = pc.utf8_trim_whitespace(records.values)
        self._offsets = records.offsets.to_numpy()
        del records  # as large as the file
        filled = np.concatenate([[0], np.cumsum(pc.binary_length(self._cells).to_numpy())])
        rows = np.flatnonzero(np.diff(filled[self._offsets]))
        if len(rows) == 0:
            raise InputError("it is empty")
        first = [self._record(row) for row in rows[:_HEAD]]
        apart = (np.diff(rows[: _HEAD + 1], append=0) > 1).tolist()
        heading = find_heading(Head(first, apart, len(rows), separator), request)
        self._width = heading.width
        self._rows = self._data_rows(rows[heading.start :])
        self.skipped = _lines_left_out(len(rows) - len(self._rows) - (heading.names is not None))

        given = heading.names or [str(j) for j in range(self._width)]
        names = distinct_names(name or f"Unnamed: {j}" for j, name in enumerate(given))
        self._place = {name: j for j, name in enumerate(names)}
        size = min(len(self._rows), max(16, min(1000, _SAMPLED_CELLS // self._width)))
        spread = self._rows[np.linspace(0, len(self._rows) - 1, size).astype(int)]
        sample = {name: self._text(name, spread).to_pylist() for name in names}
        self.kinds = {name: numbers.kind_of(cells) for name, cells in sample.items()}
        numeric = (c for n in names if self.kinds[n] is Kind.NUMBER for c in sample[n])
        self._decimal = request.decimal or numbers.decimal_mark(numeric, separator)
        self._mark_spare_columns(given, request)

    def _record(self, row: int) -> list[str]:
        return self._cells[self._offsets[row] : self._offsets[row + 1]].to_pylist()

    def _data_rows(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Without comments and a closing row of totals; every other row must have the width."""
        lengths = np.diff(self._offsets)[rows]
        first_cells = self._cells.take(self._offsets[rows])
        marked = pc.match_substring_regex(first_cells, "^(#|```)").to_numpy(zero_copy_only=False)
        keep = np.ones(len(rows), bool)
        for i in np.flatnonzero(marked):  # "#tag,1,2" is a row all the same
            record = self._record(rows[i])
            keep[i] = record[0] != "#" and len(record) == self._width
            keep[i] &= any(numbers.is_number(c) or numbers.is_vector(c) for c in record)
        for i in np.flatnonzero(keep & (lengths != self._width)):
            record = self._record(rows[i])
            if len(record) < self._width or any(record[self._width :]):
                raise InputError(
                    f"{self._where(rows[i], keep[:i].sum())} has {len(record)} cells, "
                    f"where the other rows have {self._width}"
                )
        rows = rows[keep]
        if len(rows) == 0:
            raise InputError("it has a header but no rows")
        is_total = len(rows) > 1 and _TOTAL.fullmatch(next(filter(None, self._record(rows[-1]))))
        return rows[:-1] if is_total else rows

    def _mark_spare_columns(self, given: list[str], request: Request) -> None:
        """A first column with no name, or that counts the rows, is a saved index."""
        names = list(self.kinds)
        for name in names:  # the sample may have missed the few values of a nearly empty column
            if self.kinds[name] is Kind.OTHER:
                cells = self._text(name, self._rows)
                self.kinds[name] = numbers.kind_of(pc.unique(cells)[:1000].to_pylist())
        first = names[0]
        others = any(self.kinds[name] in (Kind.NUMBER, Kind.VECTOR) for name in names[1:])
        if self.kinds[first] is not Kind.NUMBER or not others:
            return
        # Distances and an x axis may count 0, 1, 2 as well, and a few rows may do so by chance.
        may_count = not request.distances and first.lower() not in ("x", "id")
        if not given[0] or (
            may_count and len(self._rows) >= 10 and counts_rows(self.column(first))
        ):
            self.kinds[first] = Kind.INDEX

    def _text(self, name: str, rows: NDArray[np.int64]) -> pa.Array:
        return self._cells.take(self._offsets[rows] + self._place[name])

    def _where(self, record: int, row: int) -> str:
        breaks = pc.sum(pc.count_substring(self._cells[: self._offsets[record]], "\n")).as_py()
        return f"line {record + 1 + (breaks or 0)} (row {row})"

    def _refuse(self, row: int, name: str, cause: str) -> NoReturn:
        raise InputError(f"{self._where(self._rows[row], row)}, column {name!r}: {cause}")

    def column(self, name: str) -> pa.Array:
        """As integers if that changes no cell, so that 007 stays 007; else as it was written."""
        cells = self._text(name, self._rows)
        plain = pc.all(pc.match_substring_regex(cells, r"^(0|-?[1-9]\d{0,17})$")).as_py()
        return cells.cast(pa.int64()) if plain else cells

    def points(self, names: list[str]) -> NDArray[Any]:
        if self.kinds[names[0]] is Kind.VECTOR:
            return self._vectors(names[0])
        points = np.empty((len(self._rows), len(names)))
        for j, name in enumerate(names):
            points[:, j] = self._numbers(self._text(name, self._rows), name, per_row=1)
        return points

    def _vectors(self, name: str) -> NDArray[np.float64]:
        words = numbers.split_vectors(self._text(name, self._rows), self._decimal)
        lengths = pc.list_value_length(words).to_numpy()
        width = int(np.bincount(lengths).argmax())
        if len(odd := np.flatnonzero(lengths != width)):
            found = len(list(filter(None, words[odd[0]].as_py())))
            self._refuse(odd[0], name, f"the vector has {found} values, and the others {width}")
        return self._numbers(words.flatten(), name, per_row=width).reshape(-1, width)

    def _numbers(self, cells: pa.Array, name: str, per_row: int) -> NDArray[np.float64]:
        values = numbers.values(cells, self._decimal).to_numpy(zero_copy_only=False)
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            self._refuse(bad[0] // per_row, name, _why_not_a_number(cells[bad[0]].as_py()))
        return values


def _why_not_a_number(cell: str) -> str:
    if cell == "...":
        return "the vector was cut short with '...' when it was saved; save it as Parquet or .npy"
    return f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"


def _lines_left_out(count: int) -> tuple[str, ...]:
    return (f"{count} line{'s' * (count > 1)} of titles, comments or totals",) if count else ()
