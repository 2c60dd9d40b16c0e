"""What the pictures read from a fitted model, brought to the host once."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.plot.layout import MapLayout, map_layout

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks


class Fitted:
    """A model's results in NumPy."""

    def __init__(self, model: "DensityPeaks") -> None:
        check_is_fitted(model)
        self.model = model
        self.classic: bool = model.method_ == "classic"
        self.rho: Floats = to_host(model.rho_).astype(np.float64)
        self.delta: Floats = to_host(model.delta_).astype(np.float64)
        self.centers: Ints = to_host(model.centers_).astype(np.int64)
        self.labels: Ints = to_host(model.assignment_).astype(np.int64)

    @cached_property
    def halo(self) -> Bools:
        """After a classic recut, this costs a sweep."""
        return to_host(self.model.halo_)

    @cached_property
    def gamma(self) -> Floats:
        return self.rho * self.delta

    def by_gamma(self, count: int) -> Ints:
        """The rows that would be the centres of `count` classic clusters, best first."""
        count = min(count, len(self.rho))
        rows = np.flatnonzero(self.gamma >= np.partition(self.gamma, -count)[-count])
        return rows[np.lexsort((-self.rho[rows], -self.delta[rows], -self.gamma[rows]))][:count]

    def layout(self) -> MapLayout:
        return map_layout(len(self.rho), self.model.distances)
