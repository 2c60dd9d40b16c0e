"""A model file as a model. Only a full model waits for scikit-learn to be imported."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from gpudpc.errors import InputError
from gpudpc.estimator import storage


def load(path: str | PathLike[str], *, rows: Any = None) -> Any:
    """The `DensityPeaks` or compact model that `save` wrote. Its results are NumPy arrays.

    `rows` gives a model saved without its rows those that have moved, or that lay in no file.
    """
    found = storage.read(Path(path))
    if not isinstance(found, tuple):
        if rows is not None:
            raise InputError("a compact model needs no training rows; load it without rows=")
        return found
    from gpudpc.estimator.inputs import as_rows
    from gpudpc.estimator.model import restored

    fit, parameters, attributes = found
    if rows is not None:
        fit = replace(fit, training=fit.training.found_in(as_rows(rows, least=2)))
    return restored(fit, parameters, attributes)
