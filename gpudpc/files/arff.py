"""Weka's ARFF, through liac-arff."""

import re
from collections.abc import Iterable, Iterator

import arff
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind, Table
from gpudpc.files.streams import Text
from gpudpc.files.typed import TypedTable

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+(".*?"|'.*?'|[^\s{]+)\s*(.*?)\s*""", re.IGNORECASE)
# The library has no dates, and cuts the fractions off an "integer" that has them.
_READ_AS = {"date": "string", "integer": "numeric"}


def read_arff(text: Text) -> Table:
    try:
        contents = arff.load(_plain_declarations(text.lines()))
    except arff.ArffException as error:
        raise InputError(f"it is damaged, or is no ARFF file: {_cause(error)}") from error
    if not contents["data"]:
        raise InputError("it has no rows")
    columns = {}
    values = zip(*contents["data"], strict=True)
    for (name, declared), column in zip(contents["attributes"], values, strict=True):
        array = pa.array(column, pa.float64() if declared in ("NUMERIC", "REAL") else pa.string())
        columns[name] = _whole_if_exact(array)
    table = TypedTable(pa.table(columns))
    for name, column in columns.items():
        if column.type == pa.string() and table.kinds[name] is Kind.NUMBER:
            table.kinds[name] = Kind.TEXT  # nominal values such as {1,2,3} are classes
    return table


def _plain_declarations(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if match := _ATTRIBUTE.fullmatch(line):
            name, declared = match.groups()
            line = f"@attribute {name} {_READ_AS.get(declared.lower().partition(' ')[0], declared)}"
        yield line.strip()


def _whole_if_exact(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.int64()) if column.type == pa.float64() else column
    except pa.ArrowInvalid:
        return column


def _cause(error: arff.ArffException) -> str:
    # The library formats its message with %, which fails if the line that it quotes has one.
    return re.sub(r"%d", str(error.line), error.message, count=1)[:200]
