"""The model file: `archive` is its container, `schema` its contents, `version1` a migration."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpudpc.errors import InputError
from gpudpc.estimator.storage import archive, schema, version1

if TYPE_CHECKING:
    from gpudpc.estimator.compact import CompactModel
    from gpudpc.estimator.fit import Fit

    # With the estimator's parameters, and its `ATTRIBUTES`.
    FullModel = tuple[Fit, dict[str, Any], dict[str, Any]]

FORMAT = "gpudpc model"
VERSION = 2
ATTRIBUTES = tuple(schema.ATTRIBUTES.values())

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


def write(
    path: Path,
    fit: "Fit",
    parameters: dict[str, Any],
    attributes: dict[str, Any],
    rows: bool | None,
) -> None:
    from gpudpc.estimator import execution

    # How it was computed is no concern of the machine that opens it.
    parameters = {k: v for k, v in parameters.items() if k not in execution.PARAMETERS}
    if isinstance(parameters["random_state"], np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    facts = {key: attributes[name] for key, name in schema.ATTRIBUTES.items() if name in attributes}
    facts |= {key: getattr(fit, name) for key, name in schema.FIT_FACTS.items()}
    fit = replace(fit, training=fit.training.to_save(rows, fit.partition.centers))
    parts = {key: schema.to_records(getattr(fit, name)) for key, name in schema.FIT_PARTS.items()}
    header = {"format": FORMAT, "version": VERSION, "parameters": parameters, "facts": facts}
    archive.write(path, header | parts)


def write_compact(path: Path, model: "CompactModel") -> None:
    archive.write(path, {"format": FORMAT, "version": VERSION, "compact": schema.to_records(model)})


def read(path: Path) -> "FullModel | CompactModel":
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                contents = _contents(path, arrays)
                if "compact" in contents:
                    return schema.from_records(contents["compact"])
                return _full_model(contents)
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


def _full_model(contents: dict[str, Any]) -> "FullModel":
    from gpudpc.estimator.fit import Fit

    facts = contents["facts"]
    attributes = {name: facts[key] for key, name in schema.ATTRIBUTES.items() if key in facts}
    if "feature_names_in_" in attributes:
        attributes["feature_names_in_"] = attributes["feature_names_in_"].astype(object)
    parts = {name: schema.from_records(contents[key]) for key, name in schema.FIT_PARTS.items()}
    parts["training"] = parts["training"].as_loaded()
    fit = Fit(**parts, **{name: facts[key] for key, name in schema.FIT_FACTS.items()})
    per_row = fit.peaks.rho, fit.peaks.delta, fit.peaks.parent, fit.ids
    if any(array.shape != (len(fit.training.geometry),) for array in per_row):
        raise ValueError("its arrays differ in length")
    return fit, contents["parameters"], attributes
