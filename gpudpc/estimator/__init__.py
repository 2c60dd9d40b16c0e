"""Validation, scikit-learn's contract, and the model file."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.estimator.loading import load
    from gpudpc.estimator.model import DensityPeaks

__all__ = ["DensityPeaks", "load"]

_MODULES = {"DensityPeaks": "model", "load": "loading"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a compact model does not wait for scikit-learn.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
