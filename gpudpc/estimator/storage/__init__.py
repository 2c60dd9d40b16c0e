"""The model file: `archive` is its container, `schema` its contents, `version1` a migration."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpudpc.errors import InputError
from gpudpc.estimator import running
from gpudpc.estimator.storage import archive, schema, version1
from gpudpc.estimator.training import Training
from gpudpc.peaks.clusters import Partition, Peaks

FORMAT = "gpudpc model"
VERSION = 2
FACTS = tuple(schema.FACTS.values())

_SIGNS_OF_DAMAGE = (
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
)


@dataclass(frozen=True, eq=False)
class Saved:
    parameters: dict[str, Any]
    facts: dict[str, Any]
    training: Training
    peaks: Peaks
    partition: Partition


def write(path: Path, saved: Saved, rows: bool | None) -> None:
    # How it was computed is no concern of the machine that opens it.
    parameters = {k: v for k, v in saved.parameters.items() if k not in running.PARAMETERS}
    if isinstance(parameters["random_state"], np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    facts = {key: saved.facts[name] for key, name in schema.FACTS.items() if name in saved.facts}
    contents = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": parameters,
        "facts": facts,
        "input": schema.to_records(saved.training.to_save(rows, saved.partition.centers)),
        "result": schema.to_records(saved.peaks),
        "clusters": schema.to_records(saved.partition),
    }
    archive.write(path, contents)


def read(path: Path) -> Saved:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                return _saved(_contents(path, arrays))
        except InputError:
            raise
        except _SIGNS_OF_DAMAGE as error:
            raise InputError(f"{path} is damaged, or is not a gpudpc model ({error})") from error


def _contents(path: Path, arrays: Any) -> dict[str, Any]:
    header = archive.header_of(arrays)
    if header.get("format") != FORMAT:
        raise InputError(f"{path} is not a gpudpc model")
    if header["version"] > VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, from a newer gpudpc; "
            f"this one reads up to version {VERSION}. Upgrade gpudpc to open it"
        )
    contents = archive.decode({"dict": header}, arrays)
    return version1.upgraded(contents) if header["version"] == 1 else contents


def _saved(contents: dict[str, Any]) -> Saved:
    facts = {schema.FACTS[key]: value for key, value in contents["facts"].items()}
    if "feature_names_in_" in facts:
        facts["feature_names_in_"] = facts["feature_names_in_"].astype(object)
    parts = (schema.from_records(contents[key]) for key in ("input", "result", "clusters"))
    saved = Saved(contents["parameters"], facts, *parts)
    size = len(saved.training.geometry)
    per_row = saved.peaks.rho, saved.peaks.delta, saved.peaks.parent, saved.partition.labels
    if any(array.shape != (size,) for array in per_row):
        raise ValueError("its arrays differ in length")
    return saved
