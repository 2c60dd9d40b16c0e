"""From what a user names as input to a `Dataset`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpudpc.errors import InputError
from gpudpc.files.binary import by_path
from gpudpc.files.columns import Kind, Table
from gpudpc.files.dataset import Dataset, ReadOptions, naming, whole
from gpudpc.files.distances import from_matrix, from_pairs, looks_like_pairs
from gpudpc.files.formats import is_unpacked_first, opened
from gpudpc.files.selection import NOT_PLAIN, dataset_of
from gpudpc.files.shards import find_files, joined
from gpudpc.files.text.table import TextTable

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read(
    source: str | Path | Sequence[str | Path],
    *,
    columns: Sequence[str] | None = None,
    id_column: str | None = None,
    distances: str | None = None,
    carry: Sequence[str] = (),
    expect: Sequence[str] = (),
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a file, or shards given as a folder, a glob or a list, as `gpudpc cluster` does.

    The keywords are the command's options. `carry` names columns that must be there and are never
    features; `expect` names the features of a model, to be matched by name if the input has names.
    The result's `points` can be passed to `DensityPeaks.fit`.
    """
    if distances not in (None, "pairs", "matrix"):
        raise InputError(f"distances must be 'pairs' or 'matrix', not {distances!r}")
    if decimal not in (None, "point", "comma"):
        raise InputError(f"decimal must be 'point' or 'comma', not {decimal!r}")
    separator = _SEPARATOR_NAMES.get(separator or "", separator)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one character, 'tab' or 'space', not {separator!r}")
    wanted = (columns,) if isinstance(columns, str) else tuple(columns or ())
    options = ReadOptions(
        wanted or None,
        id_column,
        tuple(carry),
        tuple(expect),
        distances,
        header,
        decimal,
        encoding,
        separator,
        sheet,
    )
    sources = [source] if isinstance(source, str | Path) else list(source)
    paths = find_files(sources)
    name = str(sources[0]) if len(sources) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    if paths == [Path(sources[0])]:
        data = _read_file(paths[0], options)
        name = data.name
    else:
        data = joined(list(_read_shards(paths, options)))
    with naming(name):
        if 0 in data.points.shape:
            raise InputError(
                "it has no rows" if data.points.shape[0] == 0 else "its first row is empty"
            )
        if distances is not None:
            data = from_pairs(data) if distances == "pairs" else from_matrix(data)
        return replace(_with_ids(data, options), name=name, paths=tuple(paths))


def read_columns(path: str | Path) -> dict[str, pa.Array]:
    """Every plain column of one file, such as a file of labels."""
    with opened(Path(path), ReadOptions()) as table:
        plain = (n for n, kind in table.kinds.items() if kind not in NOT_PLAIN)
        return {name or "0": table.column(name) for name in plain}


def _read_shards(paths: list[Path], options: ReadOptions) -> Iterator[Dataset]:
    for path in paths:
        shard = _read_file(path, options)
        if options.counters is None and shard.n_rows:  # a short shard cannot tell for itself
            options = replace(options, counters=shard.counters)
        yield replace(shard, points=by_path(shard.points))


def _read_file(path: Path, options: ReadOptions) -> Dataset:
    if path.is_fifo():
        raise InputError(f"{path}: it is a pipe, which can be read only once; save it to a file")
    with opened(path, options) as table:
        if list(table.kinds) == [""] and (named := options.named_columns):
            raise InputError(f"it holds one array, with no named columns such as {named[0]!r}")
        is_text = isinstance(table, TextTable)
        if is_text and not (options.distances or options.columns or options.expect):
            numeric = [name for name, kind in table.kinds.items() if kind is Kind.NUMBER]
            if len(numeric) == len(table.kinds) == 3 and _holds_pairs(table, numeric):
                raise InputError(
                    "its lines look like `i j distance` pairs; add --distances pairs, or "
                    f"--columns {','.join(numeric)} if they are points"
                )
        data = dataset_of(table, options)
        if is_unpacked_first(path):
            data = replace(data, points=whole(data.points).copy())
        return replace(data, name=str(path), paths=(path,))


def _holds_pairs(table: Table, names: list[str]) -> bool:
    try:
        return looks_like_pairs(whole(table.points(names)))
    except InputError:
        return False  # a column of labels may have gaps; a feature's are reported later


def _with_ids(data: Dataset, options: ReadOptions) -> Dataset:
    """Take the ids out of the carried columns. They name parents, so no two may be the same."""
    usual = (name for name in data.carried if name.lower() == "id" and name not in options.carry)
    name = data.id_column or next(usual, "")
    if name not in data.carried:
        return data
    ids = data.carried[name]
    if flaw := _flaw(ids):
        if data.id_column:
            raise InputError(f"column {name!r} cannot serve as ids: {flaw}")
        return data
    carried = {other: values for other, values in data.carried.items() if other != name}
    return replace(data, ids=ids, id_column=name, carried=carried)


def _flaw(ids: pa.Array) -> str:
    text = ids.cast(pa.large_string()).fill_null("")
    if (row := pc.index(text, "").as_py()) >= 0:
        return f"row {row} has none"
    counts = pc.value_counts(text)
    repeated = counts.filter(pc.greater(counts.field("counts"), 1))
    return f"{repeated[0]['values'].as_py()!r} occurs more than once" if len(repeated) else ""
