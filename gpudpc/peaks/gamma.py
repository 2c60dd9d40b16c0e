"""Gamma = rho × delta, by which the classic method ranks its centres."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints


def gamma(rho: Floats, delta: Floats) -> Floats:
    """In a unit that cannot overflow."""
    return rho * np.ldexp(delta, -np.frexp(delta.max())[1])


def by_gamma(rho: Floats, delta: Floats, count: int) -> Ints:
    """The `count` rows of largest gamma, best first. Ties go to the larger delta, then density."""
    scores, count = gamma(rho, delta), min(count, len(rho))
    rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return rows[np.lexsort((-rho[rows], -delta[rows], -scores[rows]))][:count]
