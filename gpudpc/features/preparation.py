"""A fitted scaling and projection, and the rows that it makes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, Floats, to_host
from gpudpc.errors import InputError
from gpudpc.features.blocks import block_slices, widen
from gpudpc.pairs.rows import ArrayRows, Index, Rows, positions


@dataclass(frozen=True, eq=False)
class Preparation:
    """Scaling, then projection on principal components. The fields of an unused step are None."""

    n_features: int
    scale: str | None = None  # one of SCALES, or "divisors"
    offsets: Floats | None = None  # a scaled row is (row - offsets) / divisors
    divisors: Floats | None = None
    mean: Floats | None = None  # of the scaled rows
    components: Floats | None = None  # kept components × features, of unit length
    eigenvalues: Floats | None = None  # the variance along every component, kept or not
    explained: Floats | None = None  # each eigenvalue's share of their sum
    loadings: Floats | None = None  # features × kept components: their correlations

    def apply(self, rows: Rows) -> Rows:
        """The prepared rows, computed each time that a block of them is read."""
        if rows.shape[1] != self.n_features:
            raise InputError(
                f"the rows have {rows.shape[1]} features, but their scaling or PCA "
                f"was fitted on {self.n_features}"
            )
        return rows if self.scale is None and self.components is None else PreparedRows(rows, self)

    def transform(self, X: Any) -> NDArray[Any]:
        """The prepared rows of an array, a data frame or a `Rows`, as one NumPy array."""
        rows = self.apply(X if isinstance(X, Rows) else ArrayRows(to_host(X)))
        whole = np.empty(rows.shape, to_host(rows.take(slice(0, 1))).dtype)
        for where in block_slices(rows):
            whole[where] = to_host(rows.take(where))
        return whole


@dataclass(frozen=True, eq=False)
class PreparedRows(Rows):
    """Another matrix's rows, prepared in float64 and narrowed only after offsets are gone."""

    source: Rows
    preparation: Preparation
    narrow: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        components = self.preparation.components
        return self.source.shape if components is None else (len(self.source), len(components))

    @property
    def dtype(self) -> Any:
        return self._dtype_for(self.source.take(slice(0, 1)))

    def take(self, index: Index) -> Array:
        raw = self.source.take(index)
        xp, steps = array_namespace(raw), self.preparation

        def beside(values: Floats | None) -> Array:
            return xp.asarray(values, device=device(raw), copy=True)

        block = widen(raw)
        # What is not finite stays so, for whoever reads the rows to refuse by row number.
        with np.errstate(invalid="ignore", over="ignore"):
            if steps.scale == "unit":
                block = _unit_length(block, index)
            elif steps.scale is not None:
                block = block - beside(steps.offsets)
                block /= beside(steps.divisors)
            if steps.components is not None:
                block = (block - beside(steps.mean)) @ beside(steps.components).T
            return xp.astype(block, self._dtype_for(raw), copy=False)

    def _dtype_for(self, raw: Array) -> Any:
        xp = array_namespace(raw)
        wide_integer = xp.isdtype(raw.dtype, "integral") and xp.iinfo(raw.dtype).bits > 16
        wide = wide_integer or raw.dtype == xp.float64
        return xp.float32 if self.narrow and not wide else xp.float64


def _unit_length(block: Array, index: Index) -> Array:
    xp = array_namespace(block)
    largest = xp.max(xp.abs(block), axis=1, keepdims=True)
    zero = to_host(largest[:, 0] == 0)
    if zero.any():
        row = positions(index)[zero.argmax()]
        raise InputError(f"row {row} is all zeros, so it cannot be scaled to unit length")
    block = block / largest  # squares of very large or small values would leave the range
    return block / xp.sqrt(xp.vecdot(block, block))[:, None]
