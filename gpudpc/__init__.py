"""Density peaks clustering on CUDA devices and CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks, load

__all__ = ["DensityPeaks", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `gpudpc --help` does not wait for scikit-learn.
    if name in __all__:
        return getattr(import_module("gpudpc.estimator"), name)
    if name in ("analysis", "curate", "plot", "topics"):
        return import_module(f"gpudpc.{name}")
    raise AttributeError(f"module 'gpudpc' has no attribute {name!r}")
