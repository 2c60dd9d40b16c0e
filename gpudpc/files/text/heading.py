"""Where a text table starts: which of the first records are titles, and which is the header."""

import re
from collections import Counter
from dataclasses import dataclass

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind
from gpudpc.files.dataset import Request, listed
from gpudpc.files.text.numbers import is_decorated, is_missing, is_number, is_vector

Record = list[str]
_WHOLE = re.compile(r"[-+]?\d+")


@dataclass(frozen=True)
class Heading:
    start: int  # how many records lie above the data
    width: int
    names: Record | None


def kind_of(cells: list[str]) -> Kind:
    """What most of a column's cells are, so that a stray one cannot make a feature into text."""
    present = [cell for cell in cells if not is_missing(cell)]
    if not present:
        return Kind.OTHER
    if any(map(is_number, present)) and 2 * sum(map(is_decorated, present)) >= len(present):
        return Kind.NUMBER
    return Kind.VECTOR if 2 * sum(map(is_vector, present)) >= len(present) else Kind.TEXT


def find_heading(head: list[Record], count: int, separator: str, request: Request) -> Heading:
    """`head` is the first of the file's `count` records that are not blank."""
    with_numbers = [record for record in head if any(map(_is_value, record))]
    # Of two widths that are equally common, the later one is the table's.
    width = Counter(map(len, reversed(with_numbers or head))).most_common(1)[0][0]
    body = [record for record in with_numbers if len(record) == width][-24:]
    kinds = [kind_of(list(cells)) for cells in zip(*body, strict=True)]
    numeric = [j for j, kind in enumerate(kinds) if kind in (Kind.NUMBER, Kind.VECTOR)]
    if not numeric:  # a file of labels, or of nothing that can be clustered
        has_names = width > 1 if request.header is None else request.header
        return Heading(int(has_names), width, _padded(head[0], width) if has_names else None)

    # Titles and the header lie above the first row that has all its values.
    share = [_share_of_values(record, width, numeric) for record in head]
    first = share.index(max(share))
    below = [record for record in head[first + 1 :] if len(record) == width]
    headers = {
        i: names
        for i, record in enumerate(head[:first])
        if (names := _as_names(record, width, numeric, is_last=i == first - 1))
        and (_is_worded(names, numeric) or _is_numbered(names, below, numeric, count - i, request))
    }
    _check_one_column(head[:first], body, separator, request)
    if headers and request.header is not False:
        # Of several, the header is the first that does not read like a title. Any under it are
        # rows of stray words: an error, where taking the last as the header would lose a row.
        plain = (i for i in headers if separator != " " and not _is_prose(head[i]))
        header = next(plain, max(headers))
        return Heading(header + 1, width, headers[header])
    # A damaged row is not a title: it stays, and reading it gives the error.
    start = next(i for i in range(first + 1) if share[i] > 0 or _has_no_words(head[i]))
    named = request.header
    if named is None:
        named = start == first and _is_numbered(head[first], below, numeric, count - first, request)
    return Heading(start + named, width, _padded(head[start], width) if named else None)


def _padded(names: Record, width: int) -> Record:
    return (names + [""] * width)[:width]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_vector(cell)


def _share_of_values(record: Record, width: int, numeric: list[int]) -> float:
    if len(record) != width or record[0] in ("#", "%"):
        return 0
    return sum(_is_value(record[j]) for j in numeric) / len(numeric)


def _has_no_words(record: Record) -> bool:
    return all(is_number(cell) or is_missing(cell) for cell in record)


def _is_worded(names: Record, numeric: list[int]) -> bool:
    """Words over most numeric columns, and over the others at most a whole number, like a year."""
    values = [names[j] for j in numeric if _is_value(names[j])]
    few = 2 * len(values) < len(numeric) and all(map(_WHOLE.fullmatch, values))
    return few and not all(is_missing(names[j]) for j in numeric)


def _is_prose(record: Record) -> bool:
    return record[0].startswith(("#", "%", "sep=")) or any(
        " " in c or c.endswith(":") for c in record
    )


def _as_names(record: Record, width: int, numeric: list[int], is_last: bool) -> Record | None:
    """The names that a record above the data gives the columns, if it can be their header."""
    if record[0] in ("#", "%") and len(record) == width + 1:  # np.savetxt, with spaces
        record = record[1:]
    elif record[0].startswith(("# ", "% ")):
        record = [record[0][2:], *record[1:]]
    while len(record) > width and not record[-1]:
        record = record[:-1]
    if is_last and len(record) == width - 1 > 1 and not any(map(_is_value, record)):
        record = [*record, ""] if numeric[-1] < width - 1 else ["", *record]  # R omits the corner
    named = sum(1 for j in numeric if j < len(record) and (record[j] or j == 0))
    return record if len(record) == width and 2 * named > len(numeric) else None


def _is_numbered(
    record: Record, below: list[Record], numeric: list[int], count: int, request: Request
) -> bool:
    """Whether a record of numbers is a header, like pandas' 0,1,2 or a run of years.

    `count` is the number of records from this one to the end.
    """
    columns = [j for j in numeric if is_number(record[j])]
    if request.distances == "pairs" or not columns:
        return False
    if not all(_WHOLE.fullmatch(record[j]) for j in columns):
        return False
    numbers = [int(record[j]) for j in columns]
    if request.distances == "matrix":
        return len(numbers) == count - 1
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return False
    whole_below = any(_WHOLE.fullmatch(other[j]) for other in below for j in columns)
    if numbers[0] == 0 and (len(numbers) >= 8 or (not record[0] and len(numbers) > 1)):
        return True
    if not whole_below:
        return bool(below) and (numbers[0] == 0 or len(numbers) > (1 if numbers[0] == 1 else 2))
    if numbers[0] == 0 and len(numbers) > 2:
        raise InputError(
            f"its first line ({listed(record)}) may be column names or a row of data; "
            "say which with --header or --no-header"
        )
    return False


def _check_one_column(
    above: list[Record], body: list[Record], separator: str, request: Request
) -> None:
    """One name over lines like 1,5: two columns under a title, or one with decimal commas?"""
    one_name = bool(above) and len(above[-1]) == 1 and request.decimal is None
    joined = [",".join(record) for record in body]
    if separator == "," and one_name and all(re.fullmatch(r"-?\d+,\d+", line) for line in joined):
        raise InputError(
            f"{joined[0]!r} may be two numbers or one with a decimal comma; "
            "say which with --decimal point or --decimal comma"
        )
