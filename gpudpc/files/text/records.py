"""A text file as records of cells, which Python's csv module parses."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files.cells import is_number, is_value
from gpudpc.files.dataset import ReadOptions
from gpudpc.files.streams import Text

_ONE_COLUMN = "\x1f"  # a separator that no text has
_SEPARATORS = ("\t", ";", "|", ",", " ", _ONE_COLUMN)  # of two that fit alike, the earlier
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 400, 1 << 18
_RECORDS = pa.large_list(pa.large_string())


def read_records(text: Text, options: ReadOptions) -> tuple[pa.LargeListArray, str]:
    """Every record of the file, blank ones included, and the separator."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        sample = list(_sample(text.lines()))
        fits = {mark: _fit(sample, mark, options.decimal) for mark in _SEPARATORS}
        separator = options.separator or max(fits, key=fits.__getitem__)
        return _records(text, separator), separator
    finally:
        csv.field_size_limit(limit)


def as_records(rows: Iterator[list[str]]) -> pa.LargeListArray:
    # A few hundred rows at a time, so that cells never pile up as Python strings.
    batches = iter(lambda: list(islice(rows, 256)), [])
    return pa.chunked_array((pa.array(b, _RECORDS) for b in batches), _RECORDS).combine_chunks()


def _sample(lines: Iterable[str]) -> Iterator[str]:
    size = quotes = 0
    for count, line in enumerate(line for line in lines if line.strip() and line[:2] != "# "):
        yield line
        size, quotes = size + len(line), quotes + line.count('"')
        # It goes further to end outside a quoted cell, and to get past a very wide header.
        length = max(count / _SAMPLE_LINES, min(size / _SAMPLE_CHARACTERS, count / 3))
        if length > (16 if quotes % 2 else 1):
            return


def _fit(sample: list[str], separator: str, decimal: str | None) -> tuple[bool, int, int]:
    """Whether a separator gives values, the lines of its table, and the digits in its values."""

    def holds_value(cell: str) -> bool:
        # Any line of numbers is a vector without brackets, so such a cell proves nothing.
        if separator == _ONE_COLUMN and cell[-1:] not in ("]", ")", "}"):
            return is_number(cell) and ("," not in cell or decimal == "comma")
        return is_number(cell) if separator == " " else is_value(cell)

    reader = _reader(sample, separator, strict=False)
    records: list[tuple[list[str], int]] = [
        ([], 0),
        *((record, reader.line_num) for record in reader),
    ]
    lines: Counter[int] = Counter()
    for (_, start), (record, end) in pairwise(records):
        is_row = separator == _ONE_COLUMN and (not start or holds_value(record[0].strip()))
        lines[len(record)] += (end - start) * (is_row or len(record) > 1)
    width, count = max(lines.items(), key=lambda item: item[1], default=(0, 0))
    rows = [record[:200] for record, _ in records if len(record) == width and count][-8:]
    values = "".join(cell for row in rows for cell in map(str.strip, row) if holds_value(cell))
    if not values and (separator == " " or 2 * count <= len(sample)):
        return False, separator == _ONE_COLUMN, 0  # words are one column unless most lines split
    return bool(values), count, sum(map(str.isdigit, values))


def _reader(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _records(text: Text, separator: str) -> pa.LargeListArray:
    # Strictly, or else a quote left open would swallow the rows after it.
    reader = _reader(text.lines(), separator, strict=True)
    may_be_unquoted = separator in "\t "  # their writers often leave quotation marks as they are
    try:
        quoted = as_records(reader)
    except csv.Error as error:
        if not may_be_unquoted:
            raise InputError(
                f"line {reader.line_num}: a quotation mark here or above is unmatched ({error})"
            ) from error
        quoted = None
    if quoted is not None and not (may_be_unquoted and reader.line_num > len(quoted)):
        return quoted
    plain = as_records(_reader(text.lines(), separator, quoting=csv.QUOTE_NONE))
    return plain if quoted is None or _misfits(plain) <= _misfits(quoted) else quoted


def _misfits(records: pa.LargeListArray) -> int:
    """How many records are not of the usual width."""
    return len(records) - int(np.bincount(np.diff(records.offsets.to_numpy())).max())
