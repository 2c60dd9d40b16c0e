"""JSON files: a row a line, or one array of rows. A row is an object, or a list of numbers."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jiter
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files import objects
from gpudpc.files.columns import Table
from gpudpc.files.streams import check_fits, unpacked
from gpudpc.files.typed import TypedTable

_NO_ROW = re.compile(r"\s*($|//|```)")
# A whole document opens over several lines, or is a list of rows on one.
_DOCUMENT = re.compile(r"\s*([\[{]\s*$|\[\s*[\[{])")
_BATCH_ROWS = 512
_OBJECT_BYTES_PER_CHARACTER = 8


def read_json(path: Path, encoding: str | None) -> Table:
    with io.TextIOWrapper(unpacked(path), encoding or "utf-8-sig") as lines:
        return TypedTable(_table(_rows(lines)))


def _rows(lines: Iterable[str]) -> Iterator[Any]:
    numbered = ((n, line) for n, line in enumerate(lines, 1) if not _NO_ROW.match(line))
    for count, (number, line) in enumerate(numbered):
        if count == 0 and _DOCUMENT.match(line):
            following = list(islice(numbered, 1))
            if following and line.rstrip().endswith("]]"):  # each line is a nested vector
                yield from (_parsed(*row) for row in chain([(number, line)], following, numbered))
            else:
                text = line + "".join(rest for _, rest in chain(following, numbered))
                yield from _rows_of_document(_parsed(None, text))
        else:
            yield _parsed(number, line)


def _parsed(line: int | None, text: str) -> Any:
    check_fits(_OBJECT_BYTES_PER_CHARACTER * len(text))
    try:
        return jiter.from_json(text.rstrip().encode(), allow_inf_nan=True, cache_mode="keys")
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column") if line else error
        where = f"line {line}: " if line else ""
        raise InputError(f"{where}it is not valid JSON: {cause}") from error


def _rows_of_document(document: Any) -> list[Any]:
    if not isinstance(document, list):
        raise InputError("it is one JSON object; save a list of rows, or one row a line")
    return document


def _table(rows: Iterable[Any]) -> pa.Table:
    records = (row if isinstance(row, dict) else {"vector": row} for row in rows)
    parts: dict[str, list[pa.Array]] = {}
    count = 0
    while batch := list(islice(records, _BATCH_ROWS)):
        for key in dict.fromkeys(chain(parts, *batch)):
            column = parts.setdefault(key, [pa.nulls(count)])
            column.append(objects.to_arrow([record.get(key) for record in batch]))
        count += len(batch)
    if not parts:
        raise InputError("it has no rows")
    return pa.table({key: objects.joined(column) for key, column in parts.items()})
