"""A text file as records of cells. chardet finds the encoding, and CleverCSV the dialect."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import chardet
import clevercsv
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files.dataset import Request

# A table of numbers has too few letters to tell one legacy code page from another, so Windows'
# western one is the only such candidate; --encoding names any other.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ONE_COLUMN = "\x1f"  # a separator that no text has
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 20
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_CELLS = pa.large_list(pa.large_string())

# What is known to lie within one cell, and its stand-in. Without these, the separators inside
# vectors, decimal commas and sentences outnumber those between the columns.
_WITHIN_A_CELL = [
    (re.compile(pattern, re.MULTILINE), stand_in)
    for pattern, stand_in in [
        (r"^#.*\n|\x00|'", ""),  # apostrophes too: only " encloses cells
        (r"[\[({][-+\d\s.,;eE]+[\])}]", "0"),
        (r"(?<=[\t;|])[-+\d .,eE]+(?=[\t;|]|$)|^[-+\d .,eE]+(?=[\t;|])", "0"),
        (r"^ +| +$|(?<= ) +", ""),
        (r"(?<=[^,] )-?\d+,\d+([eE][-+]?\d+)?(?= |$)|^-?\d+,\d+([eE][-+]?\d+)?(?= )", "0"),
        (r"(?<=[^\d\"]) (?=[^-+.\d\"])|(?<=[,;|\t]) | (?=[,;|\t])", ""),
    ]
]


def read_records(path: Path, request: Request) -> tuple[pa.LargeListArray, str]:
    """Every record of the file, blank ones included, and the separator."""
    with pa.input_stream(path) as stream:  # unpacks .gz, .bz2, .zst and .lz4
        raw = stream.read()
    encoding = request.encoding or _encoding(raw)

    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(raw), encoding)

    try:
        sample = "".join(_sample(lines()))
        separator, quoted = _dialect(sample, request.decimal)
        return _records(lines(), separator, quoted), separator
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"cannot decode it ({error}); name its encoding with --encoding"
        ) from error


def _encoding(raw: bytes) -> str:
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(
            "it is not text, and its name does not end in .npy, .npz, .parquet, .arrow, "
            ".safetensors or .fvecs; convert it to one of these, or to CSV"
        )
    return found


def _sample(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for line in islice(lines, _SAMPLE_LINES):
        yield line
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            return


def _dialect(sample: str, decimal: str | None) -> tuple[str, bool]:
    """The separator, and whether quotation marks enclose cells."""
    if _is_aligned(sample):
        return " ", True
    sketch = sample
    for pattern, stand_in in _WITHIN_A_CELL:
        sketch = pattern.sub(stand_in, sketch)
    if decimal == "comma":
        sketch = re.sub(r"(?m)^-?\d+,\d+$", "0", sketch)
    sketch = re.sub(r"\n+", "\n", sketch)[: 1 << 15].strip("\n")
    dialect = clevercsv.Detector().detect(sketch, delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise InputError("more than one separator fits its lines equally well; save it as CSV")
    loose = '"' in _QUOTED_BETWEEN_TABS.sub("", sample)
    stray_quotes = dialect.delimiter == "\t" and loose and dialect.quotechar != '"'
    return dialect.delimiter or _ONE_COLUMN, not stray_quotes


def _is_aligned(sample: str) -> bool:
    """Whether numbers are lined up with a mixture of spaces and tabs, and not one tab a cell."""
    lines = [
        line for line in sample.splitlines() if re.fullmatch(r"[-+\d\s.eE]*\d[-+\d\s.eE]*", line)
    ]
    tabs = {line.count("\t") for line in lines}
    words = {len(line.split()) for line in lines}
    if len(words) != 1 or tabs == {0}:
        return False
    # With as many numbers on every line, empty cells between tabs can only be padding.
    return tabs != {words.pop() - 1} and not re.search(r"[^\W\deE].*\t|\t.*[^\W\deE]", sample)


def _records(lines: Iterable[str], separator: str, quoted: bool) -> pa.LargeListArray:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,  # or else a quote left open would swallow the rows after it
    )
    limit = csv.field_size_limit(2**31 - 1)
    try:
        # A few hundred rows at a time, so that cells never pile up as Python strings.
        batches = iter(lambda: list(islice(reader, 256)), [])
        return pa.chunked_array((pa.array(b, _CELLS) for b in batches), _CELLS).combine_chunks()
    except csv.Error as error:
        raise InputError(
            f"line {reader.line_num}: a quotation mark here or above is unmatched ({error})"
        ) from error
    finally:
        csv.field_size_limit(limit)
