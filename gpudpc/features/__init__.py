"""Scaling and principal components: what happens to rows before their distances are taken."""

from gpudpc.features.fit import fit_preparation
from gpudpc.features.preparation import Preparation
from gpudpc.features.scaling import SCALES, Scale

__all__ = ["SCALES", "Preparation", "Scale", "fit_preparation"]
