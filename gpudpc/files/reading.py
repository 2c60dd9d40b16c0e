"""From what a user names as input to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpudpc.errors import InputError
from gpudpc.files.arrays import by_path
from gpudpc.files.columns import Kind, Table, dataset_of
from gpudpc.files.dataset import Dataset, Request, naming, whole
from gpudpc.files.distances import from_matrix, from_pairs, looks_like_pairs
from gpudpc.files.formats import READERS, opened, suffix_of
from gpudpc.files.shards import find_files, joined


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
    wanted = (columns,) if isinstance(columns, str) else tuple(columns or ())
    request = Request(
        wanted or None, id_column, tuple(carry), tuple(expect), distances, header, decimal, encoding
    )
    sources = [source] if isinstance(source, str | Path) else list(source)
    paths = find_files(sources)
    name = str(sources[0]) if len(sources) == 1 else f"{paths[0]} and {len(paths) - 1} more"
    if paths == [Path(sources[0])]:
        data = _read_file(paths[0], request)
        name = data.name
    else:
        shards = (_read_file(path, request) for path in paths)
        data = joined([replace(shard, points=by_path(shard.points)) for shard in shards])
    with naming(name):
        if 0 in data.points.shape:
            raise InputError(
                "it has no rows" if len(data.points) == 0 else "its first row is empty"
            )
        if distances is not None:
            data = from_pairs(data) if distances == "pairs" else from_matrix(data)
        return replace(_with_ids(data, request), name=name, paths=tuple(paths))


def read_columns(path: str | Path) -> dict[str, pa.Array]:
    """Every plain column of one file, such as a file of labels."""
    with opened(Path(path), Request()) as table:
        plain = (n for n, kind in table.kinds.items() if kind not in (Kind.VECTOR, Kind.OTHER))
        return {name or "0": table.column(name) for name in plain}


def _read_file(path: Path, request: Request) -> Dataset:
    if path.is_fifo():
        raise InputError(f"{path}: it is a pipe, which can be read only once; save it to a file")
    with opened(path, request) as table:
        named = [*(request.columns or ()), *filter(None, [request.id_column]), *request.carry]
        if list(table.kinds) == [""] and named:
            raise InputError(f"it holds one array, with no named columns such as {named[0]!r}")
        is_text = suffix_of(path) not in READERS
        if is_text and not (request.distances or request.columns or request.expect):
            numeric = [name for name, kind in table.kinds.items() if kind is Kind.NUMBER]
            if len(numeric) == len(table.kinds) == 3 and _holds_pairs(table, numeric):
                raise InputError(
                    "its lines look like `i j distance` pairs; add --distances pairs, or "
                    f"--columns {','.join(numeric)} if they are points"
                )
        return replace(dataset_of(table, request), name=str(path), paths=(path,))


def _holds_pairs(table: Table, names: list[str]) -> bool:
    try:
        return looks_like_pairs(whole(table.points(names)))
    except InputError:
        return False  # a column of labels may have gaps; a feature's are reported later


def _with_ids(data: Dataset, request: Request) -> Dataset:
    """Take the ids out of the carried columns. They name parents, so no two may be the same."""
    usual = (name for name in data.carried if name.lower() == "id" and name not in request.carry)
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
