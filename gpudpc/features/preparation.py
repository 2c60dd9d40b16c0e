"""A fitted scaling and projection, and the rows that it makes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device
from numpy.typing import NDArray
from scipy.sparse import issparse

from gpudpc.backends.arrays import Array, Floats, current_device, dtype_name, to_host
from gpudpc.data.rows import ArrayRows, Index, Rows, positions
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.errors import InputError
from gpudpc.features import sparse
from gpudpc.features.blocks import block_slices, widen


@dataclass(frozen=True, eq=False)
class Preparation:
    """Scaling, then projection on principal components. The fields of an unused step are None."""

    n_features: int
    scale: str | None = None  # one of SCALES, or "divisors"
    offsets: Floats | None = None  # a scaled row is (row - offsets) / divisors
    divisors: Floats | None = None
    mean: Floats | None = None  # of the scaled rows
    components: Floats | None = None  # kept components × features, of unit length
    eigenvalues: Floats | None = None  # the variance along each component that was computed
    explained: Floats | None = None  # each eigenvalue's share of the whole variance
    loadings: Floats | None = None  # features × kept components: their correlations

    @property
    def shift(self) -> Floats | float:
        """What the scaling subtracts, in its own units."""
        if self.offsets is None or self.divisors is None:
            return 0.0
        return self.offsets / self.divisors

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
        rows = self.apply(rows_of(X))
        whole = np.empty(rows.shape, to_host(rows.take(slice(0, 1))).dtype)
        for where in block_slices(rows):
            whole[where] = to_host(rows.take(where))
        return whole

    def keeping_sparse(self, rows: SparseRows, metric: str) -> SparseRows:
        """Scaled rows without the offsets, which change no distance but the cosine's."""
        self.apply(rows)
        if metric == "cosine" and self.offsets is not None and self.offsets.any():
            raise InputError(
                f"scale={self.scale!r} would make sparse rows dense under the cosine metric; "
                "add pca=, or leave scale out"
            )
        matrix = sparse.scaled(rows.matrix, self.scale, self.divisors, range(len(rows)))
        return SparseRows.of(matrix.astype(PreparedRows(rows, self).dtype, copy=False))


def rows_of(X: Any) -> Rows:
    if isinstance(X, Rows):
        return X
    if issparse(X):
        return SparseRows.of(X)
    if (array := to_host(X)).ndim != 2:
        raise InputError(f"expected a table of rows, got an array of shape {array.shape}")
    return ArrayRows(array)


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
        if isinstance(self.source, SparseRows) and self.preparation.components is not None:
            return self._projected(self.source, index)
        raw = self.source.take(index)
        xp, steps = array_namespace(raw), self.preparation

        def beside(values: Floats | None) -> Array:
            return xp.asarray(values, device=device(raw), copy=True)

        # What is not finite stays so, for whoever reads the rows to refuse by row number.
        with current_device(raw), np.errstate(invalid="ignore", over="ignore"):
            block = widen(raw)
            if steps.scale == "unit":
                block = _unit_length(block, index)
            elif steps.scale is not None:
                block = block - beside(steps.offsets)
                block /= beside(steps.divisors)
            if steps.components is not None:
                block = (block - beside(steps.mean)) @ beside(steps.components).T
            return xp.astype(block, self._dtype_for(raw), copy=False)

    def _projected(self, rows: SparseRows, index: Index) -> Floats:
        steps = self.preparation
        block = sparse.scaled(rows.sparse(index), steps.scale, steps.divisors, positions(index))
        axes, origin = self._axes_and_origin
        return (block @ axes - origin).astype(self._dtype_for(rows.matrix.data), copy=False)

    @cached_property
    def _axes_and_origin(self) -> tuple[Floats, Floats]:
        steps = self.preparation
        assert steps.components is not None and steps.mean is not None
        return np.ascontiguousarray(steps.components.T), steps.components @ (
            steps.mean + steps.shift
        )

    def _dtype_for(self, raw: Array) -> Any:
        xp = array_namespace(raw)
        wide_integer = "int" in dtype_name(raw.dtype) and xp.iinfo(raw.dtype).bits > 16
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
