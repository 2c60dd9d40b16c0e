"""Which columns of a table are the features, which is the id, and which are only carried along.

Files and data frames both come this way, so that Python and the commands agree.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpudpc.data.rows import Rows
from gpudpc.errors import InputError
from gpudpc.files import columns
from gpudpc.files.columns import Kind, Table, find
from gpudpc.files.dataset import Dataset, ReadOptions, Values, listed

NOT_PLAIN = (Kind.VECTOR, Kind.ENCODED, Kind.OTHER)
_MIN_COUNTED_ROWS = 10  # fewer may count by chance


class Features(NamedTuple):
    names: list[str]
    points: Values
    counters: tuple[str, ...] = ()


def dataset_of(table: Table, options: ReadOptions) -> Dataset:
    """Apply the user's choices, and the rules where there are none."""
    id_column = find(options.id_column, table.kinds) if options.id_column else ""
    reserved = {id_column, *(find(name, table.kinds) for name in options.carry)} - {""}
    features, points, counters = select_features(table, options, reserved)
    vector = features[0] if table.kinds[features[0]] is Kind.VECTOR else ""

    chosen = set(features)
    carried: dict[str, pa.Array] = {}
    left_out = []
    for name, kind in table.kinds.items():
        if name in reserved and kind in NOT_PLAIN:
            raise InputError(f"column {name!r} does not hold one plain value for each row")
        if name in chosen:
            continue
        if name in reserved or (kind not in NOT_PLAIN and columns.is_label_name(name)):
            carried[name] = table.column(name)
        elif name in counters or _is_index(name, kind):
            if _first_count(values := table.column(name)) in (0, 1):
                left_out.append(name)
            else:
                carried[name] = values
        elif kind in (Kind.TEXT, Kind.QUANTITY) or (kind is Kind.NUMBER and vector):
            carried[name] = table.column(name)
        else:
            left_out.append(name)
    for name, values in carried.items():
        if len(values) != points.shape[0]:
            raise InputError(f"{name!r} has {len(values):,} values for {points.shape[0]:,} rows")
    return Dataset(
        points,
        features=None if vector or features == [""] else features,
        carried=carried,
        vector=vector,
        id_column=id_column,
        left_out=(*left_out, *table.skipped),
        counters=counters,
        quantities=tuple(n for n in carried if table.kinds[n] is Kind.QUANTITY and not vector),
    )


def select_features(
    table: Table,
    options: ReadOptions,
    reserved: Iterable[str] = (),
    remedy: str = "name it with --columns",
) -> Features:
    reserved = set(reserved)
    if wanted := options.columns or _expected(table.kinds, options.expect):
        names = _named(table.kinds, wanted, reserved)
        return Features(names, table.points(names))
    kinds = {name: kind for name, kind in table.kinds.items() if name not in reserved}
    if list(kinds) == [""]:  # a lone array says for itself what is wrong with it
        return Features([""], table.points([""]))
    if vector := table.default() or _vector_column(kinds, remedy):
        return Features([vector], table.points([vector]))
    names = _numeric_columns(kinds, remedy, every=options.distances == "pairs")
    points = table.points(names)
    counters = options.counters
    if counters is None:  # distances may count 0, 1, 2 as well
        counters = () if options.distances else _counters(table, names, points)
    if counters and (rest := [name for name in names if name not in counters]):
        del points
        return Features(rest, table.points(rest), counters)
    return Features(names, points)


def _expected(kinds: dict[str, Kind], expect: tuple[str, ...]) -> tuple[str, ...]:
    """A model's columns, unless one side has no names: an array, or text with no header."""
    if all(name.isdecimal() for name in expect):
        return ()
    if all(name in kinds for name in expect):
        return expect
    unnamed = all(name.isdecimal() for name in kinds) or Kind.VECTOR in kinds.values()
    return () if unnamed or list(kinds) == [""] else expect


def _named(kinds: dict[str, Kind], wanted: Iterable[str], reserved: set[str]) -> list[str]:
    names = []
    for name in wanted:
        matches = [name] if name in kinds else [n for n in kinds if fnmatchcase(n, name)]
        names += [n for n in matches if n not in reserved] or [find(name, kinds)]
    names = list(dict.fromkeys(names))
    for name in names:
        if name in reserved:
            raise InputError(f"column {name!r} cannot be a feature as well as an id or a label")
        if kinds[name] is Kind.ENCODED:
            raise InputError(_undecodable(name))
        if kinds[name] is Kind.OTHER:
            raise InputError(f"column {name!r} holds neither numbers nor vectors")
        if kinds[name] is Kind.VECTOR and len(names) > 1:
            raise InputError(f"column {name!r} holds vectors, so it must be the only feature")
    return names


def _vector_column(kinds: dict[str, Kind], remedy: str) -> str | None:
    """A column that looks like vectors is used or named in an error, and never passed over."""
    vectors = [name for name, kind in kinds.items() if kind is Kind.VECTOR]
    encoded = [name for name, kind in kinds.items() if kind is Kind.ENCODED]
    candidates = [*vectors, *filter(columns.speaks_of_vectors, encoded)] or encoded[:1]
    if len(candidates) > 1:
        usual = list(filter(columns.is_usual_vector_name, candidates))
        if len(usual) != 1:
            raise InputError(f"each of {listed(candidates)} holds vectors; to use one, {remedy}")
        candidates = usual
    if candidates and candidates[0] in encoded:
        raise InputError(f"{_undecodable(candidates[0])}; to use another column, {remedy}")
    return next(iter(candidates), None)


def _undecodable(name: str) -> str:
    return (
        f"column {name!r} may hold vectors, but as bytes, in records or among other text; "
        "make each cell a list of numbers (from bytes: np.frombuffer(cell, dtype))"
    )


def _numeric_columns(kinds: dict[str, Kind], remedy: str, every: bool) -> list[str]:
    numeric = [name for name, kind in kinds.items() if kind is Kind.NUMBER]
    if not every:
        numeric = [n for n in numeric if not (columns.is_label_name(n) or columns.is_index_name(n))]
    if not numeric:
        raise InputError(
            f"there are no numbers to cluster, only text, ids or labels ({listed(list(kinds))}); "
            f"embed text first, or to use a numeric column, {remedy}"
        )
    return numeric


def _is_index(name: str, kind: Kind) -> bool:
    return kind is Kind.INDEX or (kind is Kind.NUMBER and columns.is_index_name(name))


def _counters(table: Table, names: list[str], points: Values) -> tuple[str, ...]:
    """The columns that number the rows, from any start. An axis named x or y may count too."""
    if len(points) < _MIN_COUNTED_ROWS:
        return ()
    first = slice(0, _MIN_COUNTED_ROWS)
    try:
        head = points.take(first) if isinstance(points, Rows) else points[first]
    except InputError:
        return ()  # whoever reads the rows reports it
    with np.errstate(invalid="ignore"):
        counting = np.flatnonzero((np.diff(head.astype(np.float64), axis=0) == 1).all(axis=0))
    suspects = (names[j] for j in counting if names[j].lower() not in ("x", "y"))
    return tuple(name for name in suspects if _first_count(table.column(name)) is not None)


def _first_count(values: pa.Array) -> int | None:
    """The first value of a column of whole numbers that go up by one; None for any other."""
    if not pa.types.is_integer(values.type) or values.null_count or len(values) == 0:
        return None
    return values[0].as_py() if (np.diff(values.to_numpy()) == 1).all() else None
