"""The table among records of text: its rows, its columns' names and kinds, and their numbers."""

import re
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files import cells, vectors
from gpudpc.files.columns import Kind, Table, distinct_names, is_encoded
from gpudpc.files.dataset import ReadOptions
from gpudpc.files.text.heading import find_heading

_HEAD = 100  # records within which the data must start
_SAMPLED_CELLS = 20_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class TextTable(Table):
    """Cells are kept as text until a column is asked for."""

    def __init__(self, records: pa.LargeListArray, options: ReadOptions) -> None:
        self._options = options
        self._cells = pc.utf8_trim_whitespace(records.values)
        self._offsets = records.offsets.to_numpy()
        filled = np.concatenate([[0], np.cumsum(pc.binary_length(self._cells).to_numpy())])
        rows = np.flatnonzero(np.diff(filled[self._offsets]))
        if len(rows) == 0:
            raise InputError("it is empty")
        # Of any number of opening comments, only the last can be the header.
        below = rows[max(0, int(self._start_with(rows, "#( |$)").argmin()) - _HEAD // 2) :]
        apart = (np.diff(below[: _HEAD + 1], append=0) > 1).tolist()
        head = [self._record(row) for row in below[:_HEAD]]
        start, width, given = find_heading(head, apart, len(below), options)
        self._rows = self._data_rows(below[start:], width)
        among = np.diff(self._offsets)[self._rows[0] : self._rows[-1]]
        skipped = {
            "of titles, comments or totals": len(rows) - len(self._rows) - (given is not None),
            "of only separators": np.setdiff1d(
                np.flatnonzero(among > 1) + self._rows[0], rows
            ).size,
        }
        self.skipped = tuple(f"{n} line{'s' * (n > 1)} {what}" for what, n in skipped.items() if n)
        given = given or [str(j) for j in range(width)]
        names = distinct_names(name or f"Unnamed: {j}" for j, name in enumerate(given))
        self._place = {name: j for j, name in enumerate(names)}
        size = min(len(self._rows), max(16, min(1000, _SAMPLED_CELLS // width)))
        spread = self._rows[np.linspace(0, len(self._rows) - 1, size).astype(int)]
        self.kinds = dict(zip(names, cells.kinds_of(self._text(names, spread), width), strict=True))
        for name, kind in self.kinds.items():
            if kind is Kind.OTHER:  # the sample may have missed the values of a nearly empty column
                self.kinds[name] = cells.kinds_of(pc.unique(self._text([name]))[:1000], 1)[0]
            elif kind is Kind.TEXT and is_encoded(name, self._text([name], spread)):
                self.kinds[name] = Kind.ENCODED

    def _record(self, row: int) -> list[str]:
        return self._cells[self._offsets[row] : self._offsets[row + 1]].to_pylist()

    def _start_with(self, rows: NDArray[np.int64], pattern: str) -> NDArray[np.bool_]:
        first_cells = self._cells.take(self._offsets[rows])
        return pc.match_substring_regex(first_cells, f"^({pattern})").to_numpy(zero_copy_only=False)

    def _data_rows(self, rows: NDArray[np.int64], width: int) -> NDArray[np.int64]:
        """Without comments and a closing row of totals; every other row must have the width."""
        keep = np.ones(len(rows), bool)
        for i in np.flatnonzero(self._start_with(rows, "#|```")):
            record = self._record(rows[i])  # "#tag,1,2" and "# 1 2" are rows all the same
            test = all if record[0] == "#" else any
            keep[i] = len(record) == width > 1 and test(map(cells.is_value, record[1:]))
        for i in np.flatnonzero(keep & (np.diff(self._offsets)[rows] != width)):
            record = self._record(rows[i])
            if len(record) < width or any(record[width:]):
                raise InputError(
                    f"{self._where(rows[i], keep[:i].sum())} has {len(record)} cells, "
                    f"where the other rows have {width}"
                )
        rows = rows[keep]
        if len(rows) == 0:
            raise InputError("it has a header but no rows")
        last = next(filter(None, self._record(rows[-1])))
        is_word = self._options.separator == " " and last.islower()  # as in a list of word vectors
        is_total = len(rows) > 1 and _TOTAL.fullmatch(last) and not is_word
        return rows[:-1] if is_total else rows

    def _text(self, names: list[str], rows: NDArray[np.int64] | None = None) -> pa.Array:
        """These columns' cells, a row after the other."""
        starts = self._offsets[self._rows if rows is None else rows]
        return self._cells.take((starts[:, None] + [self._place[name] for name in names]).ravel())

    def _where(self, record: int, row: int) -> str:
        breaks = pc.sum(pc.count_substring(self._cells[: self._offsets[record]], "\n")).as_py()
        return f"line {record + 1 + (breaks or 0)} (row {row})"

    def _refuse(self, row: int, name: str, cause: object) -> NoReturn:
        raise InputError(f"{self._where(self._rows[row], row)}, column {name!r}: {cause}")

    def column(self, name: str) -> pa.Array:
        """As integers if that changes no cell, so that 007 stays 007; else as it was written."""
        text = self._text([name])
        plain = pc.all(pc.match_substring_regex(text, r"^(0|-?[1-9]\d{0,17})$")).as_py()
        return text.cast(pa.int64()) if plain else text

    def points(self, names: list[str]) -> NDArray[Any]:
        is_vector = self.kinds[names[0]] is Kind.VECTOR
        has_units = any(self.kinds[name] is Kind.QUANTITY for name in names)
        first = self._text(names, self._rows[:1])
        decimal = self._options.decimal or (
            cells.vector_mark(first[0].as_py()) if is_vector else self._decimal(names)
        )
        width = vectors.width_of(first, decimal) if is_vector else len(names)
        points = np.empty((len(self._rows), width))
        for block in vectors.blocks(len(points), width):
            text = self._text(names, self._rows[block])
            try:
                if is_vector:
                    points[block] = vectors.matrix(text, width, decimal)
                else:
                    text = cells.without_units(text) if has_units else text
                    points[block] = cells.numbers(text, decimal).reshape(-1, width)
            except cells.BadCell as error:
                row, column = divmod(error.row, len(names))
                self._refuse(block.start + row, names[column], error)
        return points

    def _decimal(self, names: list[str]) -> str:
        """The first block of rows that tells decides."""
        # Those who need the comma for decimals separate with semicolons, and may group by points.
        semicolons, unclear = self._options.separator == ";", None
        for block in vectors.blocks(len(self._rows), 64 * len(names)):
            text = cells.without_units(self._text(names, self._rows[block]))
            if mark := cells.decimal_mark(text):
                return mark
            if semicolons and cells.first_marked(text, ","):
                return "comma"
            unclear = unclear or cells.first_marked(text, "." if semicolons else ",")
        if unclear:
            raise InputError(
                f"in {unclear!r} the {'point' if semicolons else 'comma'} may mark decimals or "
                "thousands; say which is the decimal mark with --decimal comma or --decimal point"
            )
        return "point"
