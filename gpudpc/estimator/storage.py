"""The model file: a NumPy .npz of plain arrays, and a JSON header that says what they are."""

import json
import zipfile
import zlib
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import IO, Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from gpudpc.atomic import replacing
from gpudpc.backends.arrays import to_host
from gpudpc.errors import InputError
from gpudpc.estimator import running
from gpudpc.estimator.elsewhere import RowsElsewhere, file_kinds
from gpudpc.estimator.training import Training
from gpudpc.pairs.rows import ArrayRows, Rows
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Partition, Peaks
from gpudpc.peaks.linked import LinkedPeaks

FORMAT = "gpudpc model"
VERSION = 1
FACTS = ("backend_", "recall_", "timings_", "annotations_", "n_features_in_", "feature_names_in_")

Arrays = dict[str, NDArray[Any] | Rows]


@dataclass(frozen=True, eq=False)
class Saved:
    parameters: dict[str, Any]
    facts: dict[str, Any]
    training: Training
    peaks: Peaks
    partition: Partition


def write(path: Path, saved: Saved, rows: bool | None) -> None:
    training = saved.training.to_save(rows, saved.partition.centers)
    # How it was computed is no concern of the machine that opens it.
    parameters = {k: v for k, v in saved.parameters.items() if k not in running.PARAMETERS}
    if isinstance(parameters["random_state"], np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    arrays: Arrays = {}
    contents = {**vars(saved), "parameters": parameters, "training": training}
    header = {"format": FORMAT, "version": VERSION, **_encode(contents, "", arrays)["dict"]}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_array(member, array)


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


def read(path: Path) -> Saved:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return _read(path, archive)
        except InputError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            RuntimeError,
            SyntaxError,
            MemoryError,
        ) as error:
            raise InputError(f"{path} is damaged, or is not a gpudpc model ({error})") from error


def _read(path: Path, archive: Any) -> Saved:
    header = json.loads(archive["header"].tobytes()) if "header" in archive else {}
    if header.get("format") != FORMAT:
        raise InputError(f"{path} is not a gpudpc model")
    if header["version"] > VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, from a newer gpudpc; "
            f"this one reads up to version {VERSION}. Upgrade gpudpc to open it"
        )
    saved = Saved(*(_decode(header[field.name], archive) for field in fields(Saved)))
    if "feature_names_in_" in saved.facts:
        saved.facts["feature_names_in_"] = saved.facts["feature_names_in_"].astype(object)
    size = len(saved.training.geometry)
    per_row = saved.peaks.rho, saved.peaks.delta, saved.peaks.parent, saved.partition.labels
    if any(array.shape != (size,) for array in per_row):
        raise ValueError("its arrays differ in length")
    return saved


def _encode(value: Any, name: str, arrays: Arrays) -> Any:
    """JSON for a value, with its arrays put in `arrays` under names that show their place."""
    if name == "training.data" and isinstance(value, Rows) and not isinstance(value, RowsElsewhere):
        arrays[name] = value
        return {"rows": {"array": name}}
    if isinstance(value, Path):
        return {"path": str(value.absolute())}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"record": type(value).__name__, **_encode(parts, name, arrays)}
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
    name = f"annotation.{len(arrays)}" if name.startswith("facts.annotations_") else name
    arrays[name] = array.astype(str) if array.dtype == object else array
    return {"array": name}


def _decode(value: Any, archive: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return archive[value["array"]]
    if "path" in value:
        return Path(value["path"])
    if "dtype" in value:
        return np.dtype(value["dtype"])
    if "rows" in value:
        return ArrayRows(_decode(value["rows"], archive))
    parts = {name: _decode(part, archive) for name, part in value["dict"].items()}
    if "record" not in value:
        return parts
    record = (_records().get(value["record"]) or _file_records()[value["record"]])(**parts)
    # Anything else would read a file's bytes as Python objects.
    if isinstance(record, Rows) and record.dtype.kind not in "biuf":
        raise ValueError("its rows are not numbers")
    return record


def _file_records() -> dict[str, Any]:
    return {kind.__name__: kind for kind in file_kinds()}


def _records() -> dict[str, Any]:
    """The only classes that a file can name: those that a saved model is made of."""
    known: dict[str, Any] = {}
    waiting: list[Any] = [Training, RowsElsewhere, ClassicPeaks, LinkedPeaks, Partition]
    while waiting:
        kind = waiting.pop()
        waiting += get_args(kind)
        if isinstance(kind, type) and is_dataclass(kind):
            known[kind.__name__] = kind
            waiting += get_type_hints(kind).values()
    return known
