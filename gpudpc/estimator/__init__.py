"""Validation, scikit-learn's contract, and the model file."""

from gpudpc.estimator.model import DensityPeaks, load

__all__ = ["DensityPeaks", "load"]
