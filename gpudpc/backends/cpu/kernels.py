"""The block primitives on the CPU: a tile from BLAS, then one compiled pass over it."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.cpu import nearest, operands, reductions
from gpudpc.backends.cpu.label_means import label_means
from gpudpc.backends.generic import Kernels, Side
from gpudpc.backends.library import Library
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile, Weights

# The compiled top-k is quadratic in the length of its lists.
_MAX_LIST_LENGTH = 128
_SHORT_ROW = 8
_STRIP_ROWS = 192  # the fewest at which BLAS keeps its speed


def _floats(raw: Array) -> Array:
    """The rows as read-only float32 or float64, so that few versions of a loop are compiled."""
    floats = raw.astype(
        np.float32 if np.can_cast(raw.dtype, np.float32) else np.float64, copy=False
    )
    floats = floats.view()
    floats.flags.writeable = False
    return floats


def _plain(weights: Weights | None, dtype: Any) -> tuple[Array, ...] | None:
    return None if weights is None else tuple(side.astype(dtype) for side in weights)


class FusedKernels(Kernels):
    fused = True
    cached_tiles = True

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self._buffers = threading.local()

    def operand(
        self, raw: Array, frame: Frame, precision: Precision, centre: Array, as_columns: bool
    ) -> Array:
        if precision.form == "product":
            floats = _floats(raw)
            out = np.empty((raw.shape[0], raw.shape[1] + 2), precision.dtype)
            if operands.product_rows(floats, frame.scale, frame.unit_length, centre, out):
                if as_columns:
                    out[:, :-2] *= -2
                    out[:, -2:] = out[:, :-3:-1]
                return out
        return super().operand(raw, frame, precision, centre, as_columns)

    def values(self, tile: Tile) -> Array:
        """The tile, in a buffer that this thread's next tile overwrites."""
        form = tile.precision.form
        shape = tile.rows.shape if form == "stored" else (len(tile.rows), len(tile.columns))
        values = self._buffer("tile", shape, tile.rows.dtype)
        if form == "stored":
            values[:] = tile.rows
        elif form == "product":
            np.matmul(tile.rows, tile.columns.T, out=values)
        else:
            by_feature = np.ascontiguousarray(tile.columns.T)
            operands.differences(tile.rows, by_feature, form == "squares", values)
        if tile.own is not None:
            values[np.arange(len(values)), tile.own] = np.inf
        return values

    def kernel_sums(
        self, tile: Tile, kernel: DensityKernel, both: bool, weights: Weights | None = None
    ) -> list[Side]:
        values, gaussian = self.values(tile), kernel.name == "gaussian"
        sizes = kernel.radius, kernel.margin
        sums = reductions.kernel_sums(
            values, gaussian, kernel.squared, *sizes, _plain(weights, values.dtype)
        )
        return [sums[:2], sums[2:]] if both else [sums[:2]]

    def gaussian_sums(
        self, tile: Tile, radii: Sequence[float], squared: bool, both: bool, weights: Weights | None
    ) -> list[Side]:
        values = self.values(tile)
        sums = reductions.gaussian_sums(
            values, squared, np.array(radii), _plain(weights, values.dtype)
        )
        return [sums[:2], sums[2:]] if both else [sums[:2]]

    def nearest(
        self, tile: Tile, count: int, row_bounds: Array, column_bounds: Array | None
    ) -> list[Side]:
        if not 1 < count <= _MAX_LIST_LENGTH:
            return super().nearest(tile, count, row_bounds, column_bounds)
        values = self.values(tile)
        both = column_bounds is not None
        bounds = (np.r_[row_bounds, column_bounds] if both else row_bounds).astype(values.dtype)
        shape = (len(bounds), 32 * math.ceil(1.8 * count / 32))
        lists = self._buffer("lists", shape, values.dtype)
        positions = self._buffer("positions", shape, np.int32)
        nearest.nearest(values, count, bounds, both, lists, positions)
        sides = [slice(len(values)), slice(len(values), None)][: 1 + both]
        return [(lists[side, :count].copy(), positions[side, :count].copy()) for side in sides]

    def masked_minimum(self, tile: Tile, limits: Array) -> Side:
        plain = tile.precision.form == "stored" or tile.own is not None
        if plain or 2 * limits.min() > len(tile.columns):
            return reductions.masked_minimum(self.values(tile), limits)
        # Limits mostly ascend, so strips of rows leave out nearly half of a list against itself.
        parts = []
        for start in range(0, len(limits), _STRIP_ROWS):
            strip = slice(start, start + _STRIP_ROWS)
            columns = tile.columns[: max(1, limits[strip].max())]
            values = self.values(Tile(tile.precision, tile.rows[strip], columns))
            parts.append(reductions.masked_minimum(values, limits[strip]))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def first_foreign(
        self, tile: Tile, radius: float, row_labels: Array, column_labels: Array
    ) -> Side:
        return (reductions.first_foreign(self.values(tile), radius, row_labels, column_labels),)

    def between(self, tile: Tile, low: float, high: float, weights: Weights | None = None) -> Side:
        values = self.values(tile)
        places = self._buffer("places", (values.size,), np.int32)
        high = min(high, float(np.finfo(values.dtype).max))
        below, inside = reductions.between(
            values, low, high, tile.own is not None, places, _plain(weights, np.float64)
        )
        return np.float64(below), values.take(places[:inside]), places[:inside].copy()

    def label_means(
        self, tile: Tile, root: bool, row_labels: Ints, column_labels: Ints, both: bool
    ) -> list[Side]:
        edges = np.flatnonzero(np.diff(column_labels, prepend=-1, append=-1))
        sides = label_means(self.values(tile), root, row_labels, column_labels, edges)
        return [tuple(side) for side in sides[: 1 + both]]

    def pair_values(self, first: Array, second: Array, frame: Frame, squared: bool) -> Array:
        # Short rows stay with NumPy, which rounds them as SciPy does: that decides exact ties.
        if frame.unit_length or first.shape[1] < _SHORT_ROW:
            return super().pair_values(first, second, frame, squared)
        gaps, out = np.empty(first.shape[1]), np.empty(len(first))
        operands.pair_values(_floats(first), _floats(second), frame.scale, squared, gaps, out)
        return out

    def _buffer(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array:
        """Memory that this thread reuses: in few dimensions, fresh pages cost more than a tile."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if len(getattr(self._buffers, name, ())) < size:
            setattr(self._buffers, name, np.empty(size, np.uint8))
        return getattr(self._buffers, name)[:size].view(dtype).reshape(shape)
