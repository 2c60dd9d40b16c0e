"""The block primitives in the array API: the specification that fused versions must meet."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile, Weights

if TYPE_CHECKING:
    from gpudpc.backends.library import Library

type Side = tuple[Array, ...]  # a partial result: arrays with an entry for each row, or each column


class Kernels:
    """Each reduction gives a partial result for one tile, without waiting for the device."""

    fused = False
    cached_tiles = False  # whether reducing a tile once more costs little beside computing it

    def __init__(self, library: "Library") -> None:
        self.library = library
        self.xp = library.xp

    def coordinates(self, raw: Array, frame: Frame, dtype: str = "float64") -> Array:
        """Rows in the frame's units, in `dtype` unless that would lose digits."""
        xp = self.xp
        wide = frame.wide or dtype == "float64"
        points = xp.astype(raw, xp.float64 if wide else xp.float32, copy=False) * frame.scale
        if not frame.unit_length:
            return points
        # Each row's own size goes first, or the squares of a tiny row would vanish.
        points = points / self._positive(xp.max(xp.abs(points), axis=1, keepdims=True))
        return points / self._positive(xp.sqrt(xp.sum(points * points, axis=1, keepdims=True)))

    def operand(
        self, raw: Array, frame: Frame, precision: Precision, centre: Array, as_columns: bool
    ) -> Array:
        """Rows made ready for one side of a tile. Products are taken about `centre`."""
        xp = self.xp
        points = self.coordinates(raw, frame, precision.dtype)
        if precision.form != "product":
            return points
        points = xp.astype(points - centre, getattr(xp, precision.dtype), copy=False)
        norms = xp.sum(points * points, axis=1, keepdims=True)
        ones = xp.ones_like(norms)
        # With two more features, one product gives |x|² + |y|² - 2x·y whole.
        parts = [-2 * points, ones, norms] if as_columns else [points, norms, ones]
        return xp.concat(parts, axis=1)

    def spread(self, columns: Array) -> Array:
        """The largest squared distance from the centre, in a product's column operand."""
        return self.xp.astype(self.xp.max(columns[:, -1]), self.xp.float64)

    def rounding(self, precision: Precision, features: int) -> float:
        """How many epsilons of a value, and of a product's spread, that value may be off by."""
        # Rounding in a long sum grows with the root of its length; tests hold this bound.
        return 8 + 2 * math.sqrt(features)

    def values(self, tile: Tile) -> Array:
        """The tile itself, with infinity for a point against itself."""
        xp = self.xp
        if tile.precision.form == "stored":
            values = tile.rows
        elif tile.precision.form == "product":
            values = self.library.matmul(tile.rows, tile.columns.T)
        else:
            values = self._differences(tile)
        if tile.own is None:
            return values
        return xp.where(self._column_numbers(values) == tile.own[:, None], math.inf, values)

    def kernel_sums(
        self, tile: Tile, kernel: DensityKernel, both: bool, weights: Weights | None = None
    ) -> list[Side]:
        """(sum of the kernel, smallest value) for each row and, if `both`, for each column."""
        xp = self.xp
        values = self.values(tile)
        if kernel.name == "gaussian":
            ratio = values / -kernel.radius
            terms = xp.exp(ratio if kernel.squared else -(ratio * ratio))
        else:
            terms = xp.astype(values < kernel.radius, values.dtype)
            terms = xp.where(xp.abs(values - kernel.radius) < kernel.margin, math.inf, terms)

        def sums(axis: int) -> Array:
            if weights is None:
                return xp.sum(terms, axis=axis)
            theirs = xp.astype(weights[axis], terms.dtype, copy=False)
            return xp.sum(terms * xp.expand_dims(theirs, axis=1 - axis), axis=axis)

        return [(sums(axis), xp.min(values, axis=axis)) for axis in (1, 0)[: 1 + both]]

    def gaussian_sums(
        self, tile: Tile, radii: Sequence[float], squared: bool, both: bool, weights: Weights | None
    ) -> list[Side]:
        """`kernel_sums` at several radii: the sums have a row for each."""
        kernels = (DensityKernel("gaussian", radius, squared) for radius in radii)
        each = [self.kernel_sums(tile, kernel, both, weights) for kernel in kernels]
        sides = zip(*each, strict=True)
        return [(self.xp.stack([sums for sums, _ in side]), side[0][1]) for side in sides]

    def nearest(
        self, tile: Tile, count: int, row_bounds: Array, column_bounds: Array | None
    ) -> list[Side]:
        """(values, positions) of the `count` smallest, in any order, for each row and column.

        A value above its bound is of no use, and may be left out. Infinity fills unused places.
        Columns get a result only if they have bounds.
        """
        values = self.values(tile)
        sides = [values] if column_bounds is None else [values, values.T]
        return [self.library.smallest(side, min(count, side.shape[1])) for side in sides]

    def masked_minimum(self, tile: Tile, limits: Array) -> Side:
        """Among each row's first `limits` columns: (least value, its first column, next least)."""
        xp = self.xp
        values = self.values(tile)
        numbers = self._column_numbers(values)
        values = xp.where(numbers < limits[:, None], values, math.inf)
        column = xp.argmin(values, axis=1)
        others = xp.where(numbers == column[:, None], math.inf, values)
        return xp.min(values, axis=1), column, xp.min(others, axis=1)

    def first_foreign(
        self, tile: Tile, radius: float, row_labels: Array, column_labels: Array
    ) -> Side:
        """(first column within `radius` that has another label,) or the column count if none."""
        xp = self.xp
        values = self.values(tile)
        foreign = (values <= radius) & (row_labels[:, None] != column_labels[None, :])
        return (xp.min(xp.where(foreign, self._column_numbers(values), values.shape[1]), axis=1),)

    def between(self, tile: Tile, low: float, high: float, weights: Weights | None = None) -> Side:
        """(pairs below `low`, values from `low` to `high`, their places in the flattened tile).

        A tile of a block with itself gives each pair once. As the result's size depends on the
        values, this primitive alone waits for the device.
        """
        xp = self.xp
        values = self.values(tile)
        if tile.own is not None:
            values = xp.where(self._column_numbers(values) > tile.own[:, None], values, math.inf)
        flat = xp.reshape(values, (-1,))
        high = min(high, float(xp.finfo(flat.dtype).max))
        places = xp.nonzero((flat >= low) & (flat <= high))[0]
        if weights is None:
            below = xp.astype(xp.count_nonzero(flat < low), xp.float64)
        else:
            each_row = xp.sum(xp.where(values < low, weights.columns[None, :], 0.0), axis=1)
            below = xp.sum(each_row * weights.rows)
        return below, xp.take(flat, places), places

    def label_means(
        self, tile: Tile, root: bool, row_labels: Ints, column_labels: Ints, both: bool
    ) -> list[Side]:
        """(mean over its own label, least mean over another, least value) for each row and, if
        `both`, each column. Infinity stands for no such label.

        Means are of the values or their roots, and count a point against itself as 0. The labels
        are sorted, and on the host.
        """
        xp, on_device = self.xp, self.library.asarray
        values = self.values(tile)
        distances = xp.where((values > 0) & (values < math.inf), values, 0.0)
        distances = xp.sqrt(distances) if root else distances

        def side(distances: Array, mine: Ints, theirs: Ints) -> Side:
            names = on_device(np.unique(theirs))[None, :]
            members = xp.astype(on_device(theirs)[:, None] == names, distances.dtype)
            means = self.library.matmul(distances, members) / xp.sum(members, axis=0)
            own = on_device(mine)[:, None] == names
            return tuple(xp.min(xp.where(kind, means, math.inf), axis=1) for kind in (own, ~own))

        sides = [(*side(distances, row_labels, column_labels), xp.min(values, axis=1))]
        if both:
            sides.append((*side(distances.T, column_labels, row_labels), xp.min(values, axis=0)))
        return sides

    def pair_values(self, first: Array, second: Array, frame: Frame, squared: bool) -> Array:
        """The value between each raw row and its partner, by direct differences in float64."""
        gaps = self.coordinates(first, frame) - self.coordinates(second, frame)
        return self.xp.sum(gaps * gaps if squared else self.xp.abs(gaps), axis=1)

    def _differences(self, tile: Tile) -> Array:
        xp = self.xp
        total = None
        for feature in range(tile.rows.shape[1]):
            gap = tile.rows[:, feature][:, None] - tile.columns[:, feature][None, :]
            term = gap * gap if tile.precision.form == "squares" else xp.abs(gap)
            total = term if total is None else total + term
        return total

    def _column_numbers(self, values: Array) -> Array:
        xp = self.xp
        return xp.arange(values.shape[1], dtype=xp.int32, device=self.library.device)[None, :]

    def _positive(self, sizes: Array) -> Array:
        return self.xp.where(sizes > 0, sizes, 1.0)
