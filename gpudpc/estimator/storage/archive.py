"""The model file's container: a NumPy .npz of plain arrays, and a JSON header that places them."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from gpudpc.atomic import replacing
from gpudpc.backends.arrays import to_host
from gpudpc.data.rows import ArrayRows, Rows
from gpudpc.data.rows.sparse import own_csr

type Arrays = dict[str, NDArray[Any] | Rows]


@dataclass(frozen=True)
class Record:
    """Named values of a kind that the schema defines."""

    kind: str
    values: dict[str, Any]


def write(path: Path, contents: dict[str, Any]) -> None:
    """Write records, dicts, lists, scalars, arrays and rows, whole or not at all."""
    arrays: Arrays = {}
    header = json.dumps(_encode(contents, "", arrays)["dict"])
    arrays["header"] = np.frombuffer(header.encode(), np.uint8)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, array)


def header_of(archive: Mapping[str, Any]) -> dict[str, Any]:
    return json.loads(archive["header"].tobytes()) if "header" in archive else {}


def decode(value: Any, archive: Mapping[str, Any]) -> Any:
    """A part of the header, with its arrays read."""
    if isinstance(value, list):
        return [decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return archive[value["array"]]
    if "path" in value:
        return Path(value["path"])
    if "dtype" in value:
        return np.dtype(value["dtype"])
    if "csr" in value:
        return own_csr(csr_array(tuple(decode(value["csr"], archive)), tuple(value["shape"])))
    if "rows" in value:
        return ArrayRows(decode(value["rows"], archive))
    parts = {name: decode(part, archive) for name, part in value["dict"].items()}
    return Record(value["record"], parts) if "record" in value else parts


def _encode(value: Any, name: str, arrays: Arrays) -> Any:
    """JSON for a value, with its arrays put in `arrays` under names that show their place."""
    if isinstance(value, Rows):
        arrays[name] = value
        return {"rows": {"array": name}}
    if issparse(value):
        parts = _encode([value.data, value.indices, value.indptr], name, arrays)
        return {"csr": parts, "shape": list(map(int, value.shape))}
    if isinstance(value, Path):
        return {"path": str(value.absolute())}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, Record):
        return {"record": value.kind, **_encode(value.values, name, arrays)}
    if isinstance(value, dict):
        prefix = f"{name}." if name else ""
        return {"dict": {k: _encode(v, prefix + k, arrays) for k, v in value.items()}}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [_encode(item, f"{name}.{place}", arrays) for place, item in enumerate(value)]
    if value is None or isinstance(value, str | int | float):
        return value
    array = to_host(value)
    # A caller's key may hold anything, so it stays out of the archive's file names.
    name = f"annotation.{len(arrays)}" if name.startswith("facts.annotations") else name
    arrays[name] = array.astype(str) if array.dtype == object else array
    return {"array": name}


def _write_array(member: IO[bytes], array: NDArray[Any] | Rows) -> None:
    """As `np.savez` does, but rows go a piece at a time, wherever they lie."""
    if not isinstance(array, Rows):
        np.lib.format.write_array(member, array, allow_pickle=False)
        return
    dtype = array.host_dtype
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, array.shape))}
    np.lib.format.write_array_header_1_0(member, header)
    for piece in array.pieces(np.arange(len(array))):
        member.write(piece.astype(dtype, copy=False).tobytes())
