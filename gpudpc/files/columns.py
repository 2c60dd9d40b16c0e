"""Which columns of a table are the features, which is the id, and which are only carried along."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from fnmatch import fnmatchcase

import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files.dataset import Dataset, Points, Request, listed

_INDEX_NAME = re.compile(
    r"index|idx|level_\d+|__index_level_\d+__|unnamed: ?\d+(\.\d+)?|row(_?(nr|num|number|index))?"
)
_LABEL_NAME = re.compile(r"(.*_)?(ids?|labels?|class)|id_.*|targets?|classes|cluster")
_VECTOR_NAME = re.compile(r"x|emb|embeddings?|vectors?|features")


class Kind(Enum):
    NUMBER = auto()
    VECTOR = auto()
    TEXT = auto()  # also dates and truth values: anything that a spreadsheet cell can show
    INDEX = auto()  # the file itself marks it as a saved row index
    OTHER = auto()


class Table(ABC):
    """A file of named columns, which are read only when they are asked for."""

    kinds: dict[str, Kind]
    skipped: tuple[str, ...] = ()  # parts of the file that are not the table

    @abstractmethod
    def column(self, name: str) -> pa.Array:
        """One column, to be carried to the output."""

    @abstractmethod
    def points(self, names: list[str]) -> Points:
        """One vector column, or several numeric ones, as a matrix."""


def dataset_of(table: Table, request: Request) -> Dataset:
    """Apply the user's choices, and the rules where there are none."""
    required = [find(name, table.kinds) for name in request.carry]
    id_column = find(request.id_column, table.kinds) if request.id_column else ""
    reserved = {id_column, *required} - {""}
    if named := request.columns or _expected(table.kinds, request.expect):
        features = _named_features(table.kinds, named, reserved)
    else:
        others = {k: kind for k, kind in table.kinds.items() if k not in reserved}
        features = default_features(others, every_number=request.distances == "pairs")
    vector = features[0] if table.kinds[features[0]] is Kind.VECTOR else ""
    points = table.points(features)

    chosen = set(features)
    carried: dict[str, pa.Array] = {}
    left_out = []
    for name, kind in table.kinds.items():
        if name in reserved:
            if kind in (Kind.VECTOR, Kind.OTHER):
                raise InputError(f"column {name!r} does not hold one plain value for each row")
            carried[name] = table.column(name)
        elif name in chosen:
            continue
        elif kind is Kind.TEXT or (kind is Kind.NUMBER and (vector or is_label(name))):
            carried[name] = table.column(name)
        elif _is_index(name, kind) and not counts_rows(index := table.column(name)):
            carried[name] = index
        else:
            left_out.append(name)
    for name, values in carried.items():
        if len(values) != len(points):
            raise InputError(f"{name!r} has {len(values):,} values for {len(points):,} rows")
    return Dataset(
        points,
        features=None if vector or features == [""] else features,
        carried=carried,
        vector=vector,
        id_column=id_column,
        left_out=(*left_out, *table.skipped),
    )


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


def counts_rows(values: pa.Array) -> bool:
    """Whether a column is 0, 1, 2, ... or 1, 2, 3, ..."""
    if not pa.types.is_integer(values.type) or len(values) == 0:
        return False
    first = values[0].as_py()
    return first in (0, 1) and values.to_pylist() == list(range(first, first + len(values)))


def _expected(kinds: dict[str, Kind], expect: tuple[str, ...]) -> tuple[str, ...]:
    """A model's columns, unless one side has no names: an array, or text with no header."""
    if all(name.isdecimal() for name in expect):
        return ()
    if all(name in kinds for name in expect):
        return expect
    unnamed = all(name.isdecimal() for name in kinds) or Kind.VECTOR in kinds.values()
    return () if unnamed or list(kinds) == [""] else expect


def _named_features(kinds: dict[str, Kind], wanted: Iterable[str], reserved: set[str]) -> list[str]:
    features = []
    for name in wanted:
        matches = [] if name in kinds else [n for n in kinds if fnmatchcase(n, name)]
        features += [n for n in matches if n not in reserved] or [find(name, kinds)]
    features = list(dict.fromkeys(features))
    for name in features:
        if name in reserved:
            raise InputError(f"column {name!r} cannot be a feature as well as an id or a label")
        if kinds[name] is Kind.OTHER:
            raise InputError(f"column {name!r} holds neither numbers nor vectors")
        if kinds[name] is Kind.VECTOR and len(features) > 1:
            raise InputError(f"column {name!r} holds vectors, so it must be the only feature")
    return features


def default_features(
    kinds: dict[str, Kind], remedy: str = "name it with --columns", every_number: bool = False
) -> list[str]:
    """The vector column, or else the numeric ones that are not ids, labels or an index."""
    vectors = [name for name, kind in kinds.items() if kind is Kind.VECTOR]
    if len(vectors) > 1:
        usual = [name for name in vectors if _VECTOR_NAME.fullmatch(name.lower())]
        if len(usual) != 1:
            raise InputError(f"each of {listed(vectors)} holds vectors; to use one, {remedy}")
        return usual
    features = vectors or [
        name
        for name, kind in kinds.items()
        if kind is Kind.NUMBER and (every_number or not (is_label(name) or _is_index(name, kind)))
    ]
    if list(kinds) == [""]:  # a lone array says for itself what is wrong with it
        return [""]
    if not features:
        raise InputError(
            f"there are no numbers to cluster, only text, ids or labels ({listed(list(kinds))}); "
            f"embed text first, or to use a numeric column, {remedy}"
        )
    return features


def _is_index(name: str, kind: Kind) -> bool:
    return kind is Kind.INDEX or (kind is Kind.NUMBER and bool(_INDEX_NAME.fullmatch(name.lower())))


def is_label(name: str) -> bool:
    words = re.sub(r"[ .-]+|(?<=[a-z])(?=[A-Z])", "_", name)  # userId, Sample ID, doc-id
    return bool(_LABEL_NAME.fullmatch(words.lower()))
