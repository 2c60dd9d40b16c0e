"""A sheet of an Excel workbook, through openpyxl. Its cells follow the rules of text tables."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.compute as pc

from gpudpc.errors import InputError
from gpudpc.files.columns import Table
from gpudpc.files.dataset import ReadOptions, listed
from gpudpc.files.streams import check_fits
from gpudpc.files.text.records import as_records
from gpudpc.files.text.table import TextTable

_MAX_ROWS = 1 << 20  # Excel's own limit
_BYTES_PER_CELL = 40


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """The sheet that is named, or else the visible one with the most in it."""
    with ZipFile(path) as archive:
        check_fits(sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they concern styles and extensions
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            names = [sheet.title for sheet in book.worksheets]
            if options.sheet is not None and options.sheet not in names:
                raise InputError(f"it has no sheet {options.sheet!r}, only {listed(names)}")
            visible = [name for name in names if book[name].sheet_state == "visible"]
            wanted = visible if options.sheet is None else [options.sheet]
            sheets = {name: _records(book[name]) for name in wanted}
    name = max(sheets, key=lambda name: pc.sum(pc.not_equal(sheets[name].values, "")).as_py() or 0)
    table = TextTable(sheets[name], options)
    table.skipped += tuple(f"sheet {other!r}" for other in names if other != name)
    return table


def _records(sheet: Any) -> pa.LargeListArray:
    sheet.reset_dimensions()  # writers often declare wrong ones
    rows = as_records(_rows(sheet))
    width = pc.max(pc.list_value_length(rows)).as_py() or 0
    check_fits(_BYTES_PER_CELL * width * len(rows))
    # A row ends at its last value, and a blank one has no cells.
    return as_records(row and row + [""] * (width - len(row)) for row in map(_python, rows))


def _python(record: pa.Scalar) -> list[str]:
    return record.as_py()


def _rows(sheet: Any) -> Iterator[list[str]]:
    for count, values in enumerate(sheet.iter_rows(values_only=True)):
        if count == _MAX_ROWS:
            raise ValueError(f"sheet {sheet.title!r} claims more rows than a sheet can have")
        row = list(map(_text, values))
        while row and not row[-1]:
            row.pop()
        yield row


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)
