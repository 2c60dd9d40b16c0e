"""What a cell of text holds (a number, a vector, true or false), and its value."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind

TEXT = pa.large_string()

_GROUPING = "' \u00a0\u202f\u2019"  # beside the mark that is not the decimal one
_MINUS = "\u2212"
_UNITS = "%$€£¥ \u00a0"


def _number(mark: str, other: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}([{other}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(({grouped}|[0-9]+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
    plain = rf"[-+{_MINUS}]?({digits}([eEdD][-+]?[0-9]+)?|(?i:nan|inf|infinity))"
    return rf"{plain}|\({digits}\)|{digits}-|(?i:true|false)"  # accountants write -1 as (1) or 1-


# Both Python and Arrow match these.
_NUMBERS = {"point": _number(".", ","), "comma": _number(",", ".")}
_NUMBER = re.compile("|".join(_NUMBERS.values()))
_MISSING = re.compile("(?i:|n/?a|null|none|missing|\\[\\]|[-?.\u2013\u2014]|#[a-z/0]+[!?]?)")
_LONG_CODE = re.compile("[0-9]{32,}")  # an id or a string of bits, and no amount
_REPR_WORDS = r"np\.\w+|array|tensor|(dtype|device|grad_fn|requires_grad)=[^,)]+"
_PUNCTUATION = "[](){};|'\""
_VECTOR_NOISE = re.compile(f"{_REPR_WORDS}|[,{re.escape(_PUNCTUATION)}]")


class BadCell(InputError):
    """A fault in one row of a column. Whoever knows the column says where it lies."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = int(row)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_vector(cell: str) -> bool:
    """Numbers in brackets, or three or more without. NumPy's "..." passes, to be refused later."""
    words = _VECTOR_NOISE.sub(" ", cell[:400]).split()[:8]
    if is_number(cell) or not all(word == "..." or is_number(word) for word in words):
        return False
    if cell.startswith(("[", "(", "{", "array(", "tensor(", "np.array(")):
        return cell.endswith(("]", ")", "}")) and len(words) > 1
    # A few whole numbers are a date or a telephone number.
    return len(words) >= (8 if all(map(str.isdecimal, words)) else 3)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_vector(cell)


def kinds_of(cells: pa.Array, width: int) -> list[Kind]:
    """What most cells of each column are, so that a stray one cannot turn a feature into text.

    `cells` holds a sample of rows, one after the other.
    """

    def count(values: pa.Array, pattern: re.Pattern[str]) -> NDArray[np.int64]:
        return _matches(values, pattern.pattern).reshape(-1, width).sum(axis=0)

    cells = _in_ascii_digits(cells)
    present = len(cells) // width - count(cells, _MISSING)
    plain = count(cells, _NUMBER)
    signed = count(pc.utf8_trim(cells, f"-<>~*{_UNITS}"), _NUMBER)  # such as <2 or 15%

    codes = count(cells, _LONG_CODE)

    def kind(j: int) -> Kind:
        if not present[j]:
            return Kind.OTHER
        if 2 * (max(plain[j], signed[j]) - codes[j]) >= present[j]:
            return Kind.NUMBER if plain[j] else Kind.QUANTITY
        sample = [cell for cell in cells[j::width].to_pylist() if not is_missing(cell)][:64]
        return Kind.VECTOR if 2 * sum(map(is_vector, sample)) >= len(sample) else Kind.TEXT

    return [kind(j) for j in range(width)]


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark under which more of these cells are numbers; None if as many are under both."""
    marked = cells.filter(pc.or_(*(pc.match_substring(cells, mark) for mark in ".,")))
    point, comma = (_matches(marked, pattern).sum() for pattern in _NUMBERS.values())
    return None if point == comma else "point" if point > comma else "comma"


def vector_mark(cell: str) -> str:
    """Commas within a vector are decimal marks if something else separates its numbers."""
    separated = re.search(r"\d,\d", cell) and re.search(r"\d(,?\s|;)\s*-?\d", cell)
    return "comma" if separated and "." not in cell else "point"


def first_marked(cells: pa.Array, mark: str) -> str | None:
    """The first number that is written with this mark."""
    marked = cells.filter(pc.match_substring(cells, mark))
    return next(iter(marked.filter(_matches(marked, _NUMBER.pattern))[:1].to_pylist()), None)


def without_units(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _UNITS)


def numbers(cells: pa.Array, decimal: str) -> NDArray[np.float64]:
    """The cells' values. The first that is not a finite number is an error."""
    values = _values(cells, decimal).to_numpy(zero_copy_only=False)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise BadCell(bad[0], _why_not_a_number(cells[bad[0]].as_py()))
    return values


def split_vectors(cells: pa.Array, decimal: str = "point") -> pa.Array:
    """Each cell as the list of the words that should be its numbers."""
    cells = pc.replace_substring_regex(cells.cast(TEXT).fill_null(""), _REPR_WORDS, "")
    if decimal == "comma":
        cells = pc.replace_substring(cells, ", ", " ")
    # One byte stands for one, so that the offsets hold. A regular expression is 10 times slower.
    marks = (_PUNCTUATION + "," * (decimal == "point")).encode()
    _, offsets, text = cells.buffers()
    spaced = text.to_pybytes().translate(bytes.maketrans(marks, b" " * len(marks)))
    cells = pa.Array.from_buffers(TEXT, len(cells), [None, offsets, pa.py_buffer(spaced)])
    cells = pc.ascii_trim_whitespace(cells)
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(cells, ""), None, cells))


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(cells, f"^({pattern})$").to_numpy(zero_copy_only=False)


def _in_ascii_digits(cells: pa.Array) -> pa.Array:
    """East Asian keyboards type full-width digits."""
    wide = _matches(cells, "[-+.,0-9]*[\uff0b-\uff19][-+.,0-9\uff0b-\uff19]*")
    return pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells) if wide.any() else cells


def _values(cells: pa.Array, decimal: str) -> pa.Array:
    """As float64, and null where a cell is not a number."""
    if decimal == "point":
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    cells = _in_ascii_digits(cells.fill_null(""))
    cells = pc.if_else(_matches(cells, _NUMBERS[decimal]), cells, None)
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    grouping = _GROUPING + ("," if decimal == "point" else ".")
    cells = pc.ascii_lower(pc.replace_substring_regex(cells, f"[{grouping}]", ""))
    # Fortran writes an exponent with D.
    for old, new in {",": ".", _MINUS: "-", "d": "e", "true": "1", "false": "0"}.items():
        cells = pc.replace_substring(cells, old, new)
    return cells.cast(pa.float64())


def _why_not_a_number(cell: str | None) -> str:
    if cell == "...":
        return "the vector was cut short with '...' when it was saved; save it as Parquet or .npy"
    return f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
