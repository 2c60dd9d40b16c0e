"""Where a text table starts: which of the first records are titles, and which is the header."""

import re
from collections import Counter
from typing import NamedTuple

from gpudpc.errors import InputError
from gpudpc.files.cells import is_missing, is_number, is_value
from gpudpc.files.dataset import ReadOptions, listed

type Record = list[str]
_WHOLE = re.compile(r"[-+]?\d+")
_JUDGED_COLUMNS = 64


class Heading(NamedTuple):
    start: int  # how many records lie above the data
    width: int
    names: Record | None


def find_heading(
    head: list[Record], apart: list[bool], count: int, options: ReadOptions
) -> Heading:
    """From the first of `count` records that are not blank, and which a blank line follows."""
    valued = [record for record in head if any(map(is_value, record))]
    # Of two widths that are equally common, the later one is the table's.
    width = Counter(map(len, reversed(valued or head))).most_common(1)[0][0]
    body = [record for record in valued if len(record) == width][-24:]
    numeric = _numeric_columns(body)

    def heading(start: int, named: bool) -> Heading:
        names = (head[start] + [""] * width)[:width]
        return Heading(start + named, width, names if named else None)

    if not numeric:  # a file of labels, or of nothing that can be clustered
        return heading(0, width > 1 if options.header is None else options.header)

    def values_in(record: Record) -> int:
        fits = len(record) == width and record[0] not in ("#", "%")
        return fits and sum(is_value(record[j]) for j in numeric)

    def is_numbered(names: Record, place: int) -> bool:
        below = [record for record in head[place + 1 :] if len(record) == width]
        return _is_numbered(names, below, numeric, count - place - 1, options)

    # Titles and the header lie above the first row that has all its values.
    values = list(map(values_in, head))
    first = values.index(max(values))
    if first and not apart[first - 1] and len(head[first - 1]) == 1:
        _refuse_decimal_commas(body, options)
    headers = {
        i: names
        for i in range(first)
        if (names := _names_in(head[i], body, numeric, is_last=i == first - 1))
        and (_is_worded(names, numeric) or is_numbered(names, i))
    }
    if headers and options.header is not False:
        # Of several, the header names the most columns, and is the first that is no title.
        most = max(len({*names, ""}) for names in headers.values())
        fullest = [i for i, names in headers.items() if len({*names, ""}) == most]
        place = next((i for i in fullest if not _is_title(head[i], apart[i])), fullest[-1])
        # Under it may be a row of units. One stray word there is a damaged row, and an error.
        units = place + 1 < first and _is_units(head[place + 1], numeric)
        return Heading(place + 1 + units, width, headers[place])

    # A damaged row is not a title: it stays, and reading it gives the error.
    wordless = [all(is_number(cell) or is_missing(cell) for cell in head[i]) for i in range(first)]
    start = next((i for i in range(first) if wordless[i] or (values[i] and not apart[i])), first)
    if options.header is not None:
        return heading(start, options.header)
    return heading(start, start == first and is_numbered(head[first], first))


def _numeric_columns(body: list[Record]) -> list[int]:
    """The first of them, which are enough to tell a row from a heading."""
    numeric: list[int] = []
    for j, column in enumerate(zip(*body, strict=True)):
        present = [cell for cell in column if not is_missing(cell)]
        if present and 2 * sum(map(is_value, present)) >= len(present):
            numeric.append(j)
        if len(numeric) == _JUDGED_COLUMNS:
            break
    return numeric


def _names_in(record: Record, body: list[Record], numeric: list[int], is_last: bool) -> Record:
    """The names that a record above the data gives the columns; none unless it names most."""
    width = len(body[0])
    if record[0] in ("#", "%") and len(record) == width + 1:  # np.savetxt, with spaces
        record = record[1:]
    elif record[0].startswith(("# ", "% ")):
        record = [record[0][2:], *record[1:]]
    if not any(record[width:]):
        record = record[:width]
    if is_last and len(record) == width - 1 > 1:
        counted = [int(row[0]) - i for i, row in enumerate(body) if row[0].isdecimal()]
        if not any(row[-1] for row in body):  # the rows end in a separator
            record = [*record, ""]
        elif 0 not in numeric or counted.count(counted[0] if counted else 0) == len(body):
            record = ["", *record]  # R writes no name above its row names
    named = sum(1 for j in numeric if j < len(record) and (record[j] or j == 0))
    return record if len(record) == width and 2 * named > len(numeric) else []


def _is_worded(names: Record, numeric: list[int]) -> bool:
    """Words over most numeric columns, and over the others a whole number, like a year."""
    values = [names[j] for j in numeric if is_value(names[j]) and not names[j].isalpha()]
    few = 2 * len(values) < len(numeric) and all(map(_WHOLE.fullmatch, values))
    return few and not all(is_missing(names[j]) or is_value(names[j]) for j in numeric)


def _is_title(record: Record, apart: bool) -> bool:
    return apart or any(re.search(r" |:$|^(#|%|sep=)", cell) for cell in record)


def _is_units(record: Record, numeric: list[int]) -> bool:
    cells = [record[j] for j in numeric if j < len(record)]
    is_worded = not any(map(is_value, cells)) and sum(not is_missing(cell) for cell in cells) > 1
    return is_worded or set(record) <= {"", "-"}


def _is_numbered(
    record: Record, below: list[Record], numeric: list[int], rows: int, options: ReadOptions
) -> bool:
    """Whether numbers above `rows` rows are a header, like pandas' 0,1,2 or a run of years."""
    columns = [j for j in numeric if is_number(record[j])]
    numbers = [int(record[j]) for j in columns if _WHOLE.fullmatch(record[j])]
    if options.distances == "pairs" or not columns or len(numbers) < len(columns):
        return False
    if options.distances == "matrix":
        return sum(map(is_number, record)) == rows
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return False
    if numbers[0] == 0 and (len(numbers) >= 8 or (not record[0] and len(numbers) > 1)):
        return True
    if not any(_WHOLE.fullmatch(other[j]) for other in below for j in columns):
        # The later a run starts, the longer it must be not to be chance.
        return bool(below) and (numbers[0] == 0 or len(numbers) > (1 if numbers[0] == 1 else 2))
    if numbers[0] == 0 and len(numbers) > 2 and options.header is None:
        raise InputError(
            f"its first line ({listed(record)}) may be column names or a row of data; "
            "say which with --header or --no-header"
        )
    return False


def _refuse_decimal_commas(body: list[Record], options: ReadOptions) -> None:
    """One name over lines like 1,5: two columns under a title, or one with decimal commas?"""
    lines = [(options.separator or "").join(row) for row in body]
    if not options.decimal and all(re.fullmatch(r"-?\d+,\d+", line) for line in lines):
        raise InputError(
            f"{lines[0]!r} may be two numbers or one with a decimal comma; "
            "say which with --decimal point or --decimal comma"
        )
