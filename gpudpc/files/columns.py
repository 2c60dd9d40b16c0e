"""A table of named columns, whatever holds it, and what its columns mean."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto

import pyarrow as pa
import pyarrow.compute as pc

from gpudpc.errors import InputError
from gpudpc.files.dataset import Values, listed

_INDEX_NAME = re.compile(
    r"index|idx|level_\d+|__index_level_\d+__|unnamed: ?\d+(\.\d+)?|row(_?(nr|num|number|index))?"
)
_LABEL_NAME = re.compile(r"(.*_)?(ids?|labels?|class)|id_.*|targets?|classes|cluster")
_VECTOR_NAME = re.compile(r"(.*/)?(x|emb|embeddings?|vectors?|features|train)")
_EMBEDDING_WORD = re.compile(r"(.*_)?(emb|embed|embeddings?|vec|vectors?|features)(_.*)?")
_LONGEST_HASH = 128  # characters; more than this in every row is data
# A run of decimals within other text; how Python prints bytes and sparse rows; a string of bits.
_VECTOR_FRAGMENT = (
    r"(-?\d*\.\d+(e-?\d+)?[, ]+){3}-?\d*\.\d|^b.*\\x[0-9a-f]{2}|^<.*(?i:sparse)|^[01]{32,}$"
)


class Kind(Enum):
    NUMBER = auto()  # true and false too
    VECTOR = auto()
    ENCODED = auto()  # looks like vectors, in a form that does not say how to read it
    QUANTITY = auto()  # numbers with a unit, such as 12.5%
    TEXT = auto()  # also dates: anything that a spreadsheet cell can show
    INDEX = auto()  # the file itself marks it as no feature: a saved row index, or a class
    OTHER = auto()


class Table(ABC):
    """Named columns, which are read only when they are asked for."""

    kinds: dict[str, Kind]
    skipped: tuple[str, ...] = ()  # parts of the file that are not the table

    def default(self) -> str | None:
        """The column of features, if the format has a usual one."""
        return None

    @abstractmethod
    def column(self, name: str) -> pa.Array:
        """One column, to be carried to the output."""

    @abstractmethod
    def points(self, names: list[str]) -> Values:
        """One vector column, or several numeric ones, as a matrix."""


def find(name: str, names: Iterable[str]) -> str:
    """The column with this name, in whichever letter case."""
    names = list(names)
    matches = [name] if name in names else [n for n in names if n.lower() == name.strip().lower()]
    if len(matches) != 1:
        raise InputError(f"there is no column {name!r}; the columns are {listed(names, 20)}")
    return matches[0]


def distinct_names(names: Iterable[str]) -> list[str]:
    """A repeated name gets a number, as in pandas: x, x.1, x.2."""
    taken: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            repeats[name] += 1
            candidate = f"{name}.{repeats[name]}"
        taken[candidate] = None
    return list(taken)


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name.lower()))


def is_label_name(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(_words(name)))


def is_usual_vector_name(name: str) -> bool:
    return bool(_VECTOR_NAME.fullmatch(name.lower()))


def speaks_of_vectors(name: str) -> bool:
    return bool(_EMBEDDING_WORD.fullmatch(_words(name))) and not is_label_name(name)


def is_encoded(name: str, sample: pa.Array) -> bool:
    """Whether cells of bytes, or of text that is no plain vector, may well be vectors."""
    if len(sample := sample.drop_null()) == 0 or is_label_name(name):
        return False
    sizes = pc.binary_length(sample.cast(pa.large_binary())).unique().to_pylist()
    if "binary" in str(sample.type):
        return speaks_of_vectors(name) or len(sizes) == 1

    def share(pattern: str) -> float:
        return pc.mean(pc.match_substring_regex(sample, pattern)).as_py()

    if share(r"^[\w+/\\-]{10,}=*$") == 1 and share(r"[\d=]") > 0.5:  # base64 or hexadecimal
        is_long = len(sizes) == 1 and sizes[0] > _LONGEST_HASH
        if is_long or speaks_of_vectors(name):
            return True
    return share(_VECTOR_FRAGMENT) >= 0.1


def _words(name: str) -> str:
    return re.sub(r"[ ./-]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()  # userId, Sample ID, doc-id
