"""Density order, and the trees that parents form."""

import numpy as np
from array_api_compat import array_namespace, device

from gpudpc.backends.arrays import Array, Floats, Ints


def density_order(rho: Array) -> Array:
    """The rows by decreasing rho. Ties go to the lower row."""
    return array_namespace(rho).argsort(-rho, stable=True)


def density_rank(rho: Array) -> Array:
    """Each row's place in the density order: a lower rank is denser."""
    return array_namespace(rho).argsort(density_order(rho), stable=False)


def densest_of_each(rho: Floats, labels: Ints) -> Ints:
    """The first row of each label in the density order, found with no sort of all rows."""
    highest = np.full(labels.max() + 1, -np.inf, rho.dtype)
    np.maximum.at(highest, labels, rho)
    rows = np.flatnonzero(rho == highest[labels])
    return rows[np.unique(labels[rows], return_index=True)[1]]


def roots(parent: Array) -> Array:
    """The row that each row's chain of parents ends at. A negative parent ends a chain."""
    xp = array_namespace(parent)
    rows = xp.arange(parent.shape[0], dtype=parent.dtype, device=device(parent))
    ancestor = xp.where(parent < 0, rows, parent)
    # Each step doubles the distance covered.
    while not bool(xp.all((farther := xp.take(ancestor, ancestor)) == ancestor)):
        ancestor = farther
    return ancestor
