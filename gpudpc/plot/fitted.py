"""What the pictures read from a fitted model, brought to the host once."""

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from gpudpc.backends.arrays import Bools, Floats, Ints, to_host
from gpudpc.peaks.gamma import by_gamma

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
    def parent(self) -> Ints:
        return to_host(self.model.parent_).astype(np.int64)

    @cached_property
    def neighbor_graph(self) -> tuple[Floats | None, NDArray[np.int32]]:
        """(distances, rows). For a classic model this costs a search."""
        graph = self.model.neighbor_graph(search=True)
        assert graph is not None
        return graph

    @property
    def fingerprint(self) -> str:
        """Tells this fit from others. Every recut of it has the same."""
        return hashlib.sha256(self.rho.astype("<f8").tobytes()).hexdigest()[:8]

    @cached_property
    def halo(self) -> Bools:
        """After a classic recut, this costs a sweep."""
        return to_host(self.model.halo_)

    @cached_property
    def gamma(self) -> Floats:
        return self.rho * self.delta

    def by_gamma(self, count: int) -> Ints:
        """The rows that would be the centres of `count` classic clusters, best first."""
        return by_gamma(self.rho, self.delta, count)
