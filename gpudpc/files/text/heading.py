"""Where a text table starts: which of the first records are titles, and which is the header."""

import re
from collections import Counter
from dataclasses import dataclass

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind
from gpudpc.files.dataset import Request, listed
from gpudpc.files.text.numbers import is_missing, is_number, is_vector, kind_of

Record = list[str]
_WHOLE = re.compile(r"[-+]?\d+")


@dataclass(frozen=True)
class Head:
    """The first of a file's records that are not blank."""

    records: list[Record]
    apart: list[bool]  # for each, whether a blank line follows it
    count: int  # of such records in the whole file
    separator: str


@dataclass(frozen=True)
class Heading:
    start: int  # how many records lie above the data
    width: int
    names: Record | None


@dataclass(frozen=True)
class _Body:
    """Some rows from below any heading, which show what a row of data is like."""

    rows: list[Record]
    width: int
    numeric: list[int]

    @classmethod
    def of(cls, records: list[Record]) -> "_Body":
        valued = [record for record in records if any(map(_is_value, record))]
        # Of two widths that are equally common, the later one is the table's.
        width = Counter(map(len, reversed(valued or records))).most_common(1)[0][0]
        rows = [record for record in valued if len(record) == width][-24:]
        kinds = [kind_of(list(cells)) for cells in zip(*rows, strict=True)]
        return cls(rows, width, [j for j, k in enumerate(kinds) if k in (Kind.NUMBER, Kind.VECTOR)])

    def share_of_values(self, record: Record) -> float:
        if len(record) != self.width or record[0] in ("#", "%"):
            return 0
        return sum(_is_value(record[j]) for j in self.numeric) / len(self.numeric)

    def padded(self, names: Record) -> Record:
        return (names + [""] * self.width)[: self.width]

    def names_in(self, record: Record, is_last: bool) -> Record | None:
        """The names that a record above the data gives the columns, if it has enough of them."""
        if record[0] in ("#", "%") and len(record) == self.width + 1:  # np.savetxt, with spaces
            record = record[1:]
        elif record[0].startswith(("# ", "% ")):
            record = [record[0][2:], *record[1:]]
        if len(record) > self.width and not any(record[self.width :]):
            record = record[: self.width]
        if is_last and len(record) == self.width - 1 > 1:
            if not any(row[-1] for row in self.rows):  # the rows end in a separator
                record = [*record, ""]
            elif self._has_row_names():  # R writes no name above them
                record = ["", *record]
        named = sum(1 for j in self.numeric if j < len(record) and (record[j] or j == 0))
        return record if len(record) == self.width and 2 * named > len(self.numeric) else None

    def is_worded(self, names: Record) -> bool:
        """Words over most numeric columns, and over the others a whole number, like a year."""
        values = [names[j] for j in self.numeric if _is_value(names[j])]
        few = 2 * len(values) < len(self.numeric) and all(map(_WHOLE.fullmatch, values))
        return few and not all(is_missing(names[j]) for j in self.numeric)

    def _has_row_names(self) -> bool:
        numbers = [int(row[0]) for row in self.rows if row[0].isdecimal()]
        counted = numbers and numbers == list(range(numbers[0], numbers[0] + len(self.rows)))
        return 0 not in self.numeric or bool(counted)


def find_heading(head: Head, request: Request) -> Heading:
    records, body = head.records, _Body.of(head.records)
    if not body.numeric:  # a file of labels, or of nothing that can be clustered
        has_names = body.width > 1 if request.header is None else request.header
        return Heading(int(has_names), body.width, body.padded(records[0]) if has_names else None)

    # Titles and the header lie above the first row that has all its values.
    share = [body.share_of_values(record) for record in records]
    first = share.index(max(share))
    _check_one_column(head, first, body, request)

    def is_numbered(names: Record, place: int) -> bool:
        below = [record for record in records[place + 1 :] if len(record) == body.width]
        return _is_numbered(names, below, body.numeric, head.count - place - 1, request)

    headers = {
        i: names
        for i in range(first)
        if (names := body.names_in(records[i], is_last=i == first - 1))
        and (body.is_worded(names) or is_numbered(names, i))
    }
    if headers and request.header is not False:
        # Of several, the header is the first that does not read like a title. Any under it are
        # rows of stray words: an error, where taking the last as the header would lose a row.
        header = next((i for i in headers if not _reads_like_a_title(head, i)), max(headers))
        return Heading(header + 1, body.width, headers[header])

    # A damaged row is not a title: it stays, and reading it gives the error.
    damaged = (
        i for i in range(first) if _has_no_words(records[i]) or (share[i] and not head.apart[i])
    )
    start, named = next(damaged, first), request.header
    if named is None:
        named = start == first and is_numbered(records[first], first)
    return Heading(start + named, body.width, body.padded(records[start]) if named else None)


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_vector(cell)


def _has_no_words(record: Record) -> bool:
    return all(is_number(cell) or is_missing(cell) for cell in record)


def _reads_like_a_title(head: Head, place: int) -> bool:
    record = head.records[place]
    is_prose = head.separator == " " or any(" " in cell or cell.endswith(":") for cell in record)
    return is_prose or head.apart[place] or record[0].startswith(("#", "%", "sep="))


def _is_numbered(
    record: Record, below: list[Record], numeric: list[int], rows: int, request: Request
) -> bool:
    """Whether numbers above `rows` rows are a header, like pandas' 0,1,2 or a run of years."""
    columns = [j for j in numeric if is_number(record[j])]
    if request.distances == "pairs" or not columns:
        return False
    if not all(_WHOLE.fullmatch(record[j]) for j in columns):
        return False
    numbers = [int(record[j]) for j in columns]
    if request.distances == "matrix":
        return len(numbers) == rows
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return False
    if numbers[0] == 0 and (len(numbers) >= 8 or (not record[0] and len(numbers) > 1)):
        return True
    if not any(_WHOLE.fullmatch(other[j]) for other in below for j in columns):
        # The later a run starts, the longer it must be not to be chance.
        return bool(below) and (numbers[0] == 0 or len(numbers) > (1 if numbers[0] == 1 else 2))
    if numbers[0] == 0 and len(numbers) > 2 and request.header is None:
        raise InputError(
            f"its first line ({listed(record)}) may be column names or a row of data; "
            "say which with --header or --no-header"
        )
    return False


def _check_one_column(head: Head, first: int, body: _Body, request: Request) -> None:
    """One name over lines like 1,5: two columns under a title, or one with decimal commas?"""
    if head.separator != "," or request.decimal or first == 0 or head.apart[first - 1]:
        return
    lines = [",".join(row) for row in body.rows]
    if len(head.records[first - 1]) == 1 and all(re.fullmatch(r"-?\d+,\d+", s) for s in lines):
        raise InputError(
            f"{lines[0]!r} may be two numbers or one with a decimal comma; "
            "say which with --decimal point or --decimal comma"
        )
