"""The training input, which a model keeps for predict, the classic halo and maps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.errors import InputError
from gpudpc.features import Preparation
from gpudpc.pairs.geometry import Geometry
from gpudpc.pairs.matrix import Matrix
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import ArrayRows, Rows

# A smaller array is copied, so that the user may go on changing theirs.
_MOST_BYTES_COPIED = 2**25
_SPOT_CHECKS = 256


@dataclass(frozen=True, eq=False)
class Training:
    data: Rows | NDArray[Any]  # features as they were given, or precomputed distances
    metric: str
    preparation: Preparation | None = None
    largest: float = 1.0
    fingerprint: str = ""  # of every value
    spots: NDArray[Any] | None = None  # a few of the values, to notice changes cheaply

    def prepared(self, rows: Rows) -> Rows:
        """Any rows, after the scaling and projection that the training rows had."""
        if self.preparation is None:
            return rows
        if not rows.in_memory:
            return self.preparation.apply(rows)
        return ArrayRows(self.preparation.transform(rows))

    @cached_property
    def geometry(self) -> Geometry:
        if isinstance(self.data, Rows):
            return Points(self.prepared(self.data), self.metric, self.largest)
        return Matrix(self.data)

    @property
    def features(self) -> int:
        return self.data.shape[1] if isinstance(self.data, Rows) else len(self.geometry)

    def rows(self, index: Ints) -> NDArray[Any]:
        """These rows of the input, as they were given."""
        if isinstance(self.data, Rows):
            return to_host(self.data.take(index))
        return Matrix(self.data).block(index, slice(0, len(self.geometry)))

    def kept(self, largest: float, fingerprint: str) -> "Training":
        """The input as a fitted model holds it: copied if small, and otherwise watched."""
        array = self.data.array if isinstance(self.data, ArrayRows) else self.data
        data = self.data
        if not isinstance(array, Rows) and np.prod(array.shape) * 4 <= _MOST_BYTES_COPIED:
            array = np.array(to_host(array), order="C")
            data = ArrayRows(array) if isinstance(self.data, Rows) else array
        return replace(
            self, data=data, largest=largest, fingerprint=fingerprint, spots=self._spots()
        )

    def unchanged(self) -> Geometry:
        """The geometry, if a look at a few rows shows the values that were fitted."""
        assert self.spots is not None
        if not np.array_equal(self._spots(), self.spots):
            raise changed_error()
        return self.geometry

    def _spots(self) -> NDArray[Any]:
        size = len(self.data) if isinstance(self.data, Rows) else len(self.geometry)
        rows = self.rows(np.unique(np.linspace(0, size - 1, _SPOT_CHECKS).astype(np.int64)))
        return rows[:, :: 1 + rows.shape[1] // 16].copy()


def changed_error() -> InputError:
    return InputError(
        "the training rows have changed since the fit; fit again, or fit on a copy of them"
    )
