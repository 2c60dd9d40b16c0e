"""What counts as a number in a cell, and its value."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind

_GROUPING = "' \u00a0\u202f\u2019"  # beside the mark that is not the decimal one
_MINUS = "\u2212"
_MISSING = re.compile(r"|n/?a|null|none|missing|[-?.\u2013\u2014]|#[a-z/0]+[!?]?", re.IGNORECASE)


def _number(mark: str, other: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}([{other}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(({grouped}|[0-9]+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
    return rf"[-+{_MINUS}]?({digits}([eEdD][-+]?[0-9]+)?|(?i:nan|inf|infinity))"


_NUMBERS = {"point": re.compile(_number(".", ",")), "comma": re.compile(_number(",", "."))}
_VECTOR = re.compile(r"(?s)(array\(|tensor\()?[\[({].*[\])}]|\S+([\s,;]+\S+){2,}")
_VECTOR_NOISE = r"np\.\w+|array|tensor|dtype=[\w.]+|[\[\](){},;]"


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBERS.values())


def _is_decorated(cell: str) -> bool:
    """A number with a sign that is not read, such as (1.5), 1.5-, 15% or $15."""
    return is_number(cell.strip("()-%$€£¥<>~* "))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_vector(cell: str) -> bool:
    """Numbers in brackets, or three or more without. NumPy's "..." passes, to be refused later."""
    if is_number(cell) or not _VECTOR.fullmatch(cell):
        return False
    words = re.sub(_VECTOR_NOISE, " ", cell).split()
    if cell[-1] not in "])}" and all(word.isdecimal() for word in words) and len(words) < 8:
        return False  # a telephone number, or a date
    return bool(words) and all(word == "..." or is_number(word) for word in words[:8])


def kind_of(cells: list[str]) -> Kind:
    """What most of a column's cells are, so that a stray one cannot make a feature into text."""
    present = [cell for cell in cells if not is_missing(cell)]
    if not present:
        return Kind.OTHER
    if any(map(is_number, present)) and 2 * sum(map(_is_decorated, present)) >= len(present):
        return Kind.NUMBER
    return Kind.VECTOR if 2 * sum(map(is_vector, present)) >= len(present) else Kind.TEXT


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark under which more of these cells are numbers."""
    marked = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    point, comma = (sum(1 for cell in marked if p.fullmatch(cell)) for p in _NUMBERS.values())
    unclear = next((cell for cell in marked if "," in cell), None)
    if point != comma or unclear is None:
        return "point" if point >= comma else "comma"
    if separator == ";":  # chosen by those who need the comma for decimals
        return "comma"
    raise InputError(
        f"in {unclear!r} the comma may mark decimals or thousands; "
        "say which mark is the decimal one with --decimal comma or --decimal point"
    )


def values(cells: pa.Array, decimal: str) -> pa.Array:
    """The cells as float64, null where one is not a number."""
    if decimal == "point":
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    valid = pc.match_substring_regex(cells, f"^{_NUMBERS[decimal].pattern}$")
    grouping = _GROUPING + ("," if decimal == "point" else ".")
    cells = pc.replace_substring_regex(pc.if_else(valid, cells, None), f"[{grouping}]", "")
    for old, new in ((",", "."), (_MINUS, "-"), ("D", "e"), ("d", "e")):  # D: Fortran's exponent
        cells = pc.replace_substring(cells, old, new)
    return cells.cast(pa.float64())


def split_vectors(cells: pa.Array, decimal: str) -> pa.Array:
    """Each cell as the list of its words."""
    noise = _VECTOR_NOISE if decimal == "point" else _VECTOR_NOISE.replace(",", "") + "|, "
    bare = pc.replace_substring_regex(cells, noise, " ")
    return pc.utf8_split_whitespace(pc.utf8_trim_whitespace(bare))
