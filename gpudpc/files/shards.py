"""An input of several files: finding them, and joining them into one."""

import glob
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse
from natsort import natsorted, ns

from gpudpc.errors import InputError
from gpudpc.files.columns import distinct_names
from gpudpc.files.dataset import Dataset, Values, listed, whole
from gpudpc.files.formats import ARROW, BINARY, PARQUET, WORKBOOKS, is_zarr, suffix_of
from gpudpc.files.lazy import FileRows, ShardedRows

# In a folder, the first of these groups that has any files is the data. The last are often notes.
_SHARDS = (
    {".npy", ".npz", ".safetensors", ".fvecs", ".jsonl", ".ndjson", *PARQUET, *ARROW},
    {".csv", ".tsv"},
    {*BINARY, *WORKBOOKS, ".arff", ".vec"},
    {".txt", ".dat"},
    {".json"},
)


def find_files(sources: Iterable[str | Path]) -> list[Path]:
    """The files that paths, folders and globs stand for, in natural order: 2 before 10."""
    found: list[Path] = []
    for source in sources:
        path = Path(source)
        if path.is_dir() and not is_zarr(path):
            found += _natural(_shards_in(path))
        elif path.exists():
            found.append(path)
        else:
            matches = map(Path, glob.glob(str(path.expanduser()), recursive=True))  # noqa: PTH207
            if not (files := [match for match in matches if _is_input(match)]):
                is_glob = glob.escape(str(source)) != str(source)
                raise InputError(f"{source}: {'no file matches' if is_glob else 'no such file'}")
            found += _natural(files)
    # Files keep the order given, but a shell that expands a glob puts part-10 before part-2.
    series: dict[str, set[Path]] = {}
    for path in found:
        series.setdefault(re.sub(r"\d+", "0", str(path)), set()).add(path)
    return [path for paths in series.values() for path in _natural(paths)]


def _is_input(path: Path) -> bool:
    return path.is_file() or is_zarr(path)


def _natural(paths: Iterable[Path]) -> list[Path]:
    return natsorted(sorted(paths), alg=ns.PATH)


def _shards_in(folder: Path) -> list[Path]:
    # Spark and others leave markers such as _SUCCESS and .part-0.crc beside the data.
    visible = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    for suffixes in _SHARDS:
        if files := [path for path in visible if _is_input(path) and suffix_of(path) in suffixes]:
            if len(kinds := sorted({suffix_of(path) for path in files})) > 1:
                raise InputError(
                    f"{folder}: holds {listed(kinds)} files; "
                    f"choose one kind with a glob, such as '{folder}/*{kinds[0]}'"
                )
            return files
    raise InputError(f"{folder}: holds no data files; for those in its subfolders, give a glob")


def joined(shards: list[Dataset]) -> Dataset:
    """One dataset, with each row's file as a carried column."""
    shards = [shard for shard in shards if shard.n_rows] or shards[:1]
    first = shards[0]
    for shard in shards[1:]:
        ours, theirs = _features(shard), _features(first)
        if shard.features != first.features or ours != theirs:
            raise InputError(f"{shard.name}: has {ours}, but {first.name} has {theirs}")
    names = dict.fromkeys(name for shard in shards for name in shard.carried)
    carried = {name: _joined_column(shards, name) for name in names}
    same_folder = len({shard.paths[0].parent for shard in shards}) == 1
    files = [shard.paths[0].name if same_folder else shard.name for shard in shards]
    numbers = np.repeat(np.arange(len(shards), dtype=np.int32), [s.n_rows for s in shards])
    carried[distinct_names([*carried, "file"])[-1]] = pa.DictionaryArray.from_arrays(numbers, files)
    return replace(first, points=_joined_points([s.points for s in shards]), carried=carried)


def _features(shard: Dataset) -> str:
    names = f" ({listed(shard.features)})" if shard.features else ""
    return f"{shard.points.shape[1]:,} features{names}"


def _joined_points(parts: list[Values]) -> Values:
    lazy = [part for part in parts if isinstance(part, FileRows)]
    if len(lazy) == len(parts):
        return ShardedRows(tuple(lazy))
    if any(map(scipy.sparse.issparse, parts)):
        return scipy.sparse.vstack([scipy.sparse.csr_array(whole(part)) for part in parts], "csr")
    return np.concatenate([whole(part) for part in parts])


def _joined_column(shards: list[Dataset], name: str) -> pa.Array:
    types = {shard.carried[name].type for shard in shards if name in shard.carried}
    common = types.pop() if len(types) == 1 else pa.large_string()
    parts = [s.carried.get(name, pa.nulls(s.n_rows)).cast(common) for s in shards]
    return pa.concat_arrays(parts)
