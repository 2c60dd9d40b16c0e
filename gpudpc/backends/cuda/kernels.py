"""The block primitives on tensor cores. Float32 products are reduced where they are computed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cuda.launch import Launcher
from gpudpc.backends.cuda.programs import nearest, operands, reductions, values
from gpudpc.backends.generic import Kernels, Side
from gpudpc.backends.library import Library
from gpudpc.backends.tiles import DensityKernel, Frame, Precision, Tile, Weights

FUSED = Precision("product", "float32")
LIST_ROOMS = (32, 64)  # longer lists do not fit in the registers
_SIDE: int = operands.SIDE.value


@dataclass(frozen=True)
class Split:
    """An operand of the fused precision, laid out as `programs.operands` describes."""

    blocks: Array
    count: int
    steps: int

    def __len__(self) -> int:
        return self.count


def _blocks(count: int, side: int = _SIDE) -> int:
    return math.ceil(count / side)


class FusedKernels(Kernels):
    fused = True

    def __init__(self, library: Library, launch: Launcher) -> None:
        super().__init__(library)
        self.launch = launch

    def operand(
        self, raw: Array, frame: Frame, precision: Precision, centre: Array, as_columns: bool
    ) -> Array:
        if precision != FUSED:
            return super().operand(raw, frame, precision, centre, as_columns)
        return self.split(raw, frame, centre)

    def split(
        self, raw: Array, frame: Frame, centres: Array, selection: tuple[Array, Array] | None = None
    ) -> Split:
        """All rows about one centre; or a selection of rows, with the number of each's centre."""
        narrow = np.can_cast(raw.dtype, np.float32)
        if frame.unit_length and not narrow:
            # The program takes lengths directly, and these rows' squares might overflow.
            if selection is not None:
                raw, selection = (
                    raw[selection[0]],
                    (self.xp.arange(len(selection[0])), selection[1]),
                )
            raw, frame = self.coordinates(raw, frame), Frame(1.0, False, True)
        count, features = len(raw if selection is None else selection[0]), raw.shape[1]
        depth = self.launch.depth
        steps = _blocks(features, depth)
        blocks = self.xp.empty((_blocks(count), _SIDE * (2 * depth * steps + 4)), dtype=np.float16)
        self.launch(
            operands.split_rows,
            len(blocks) * _SIDE // self.launch.split_rows,
            self._plain(raw, np.float32 if narrow else np.float64),
            self._plain(centres, np.float64),
            selection is not None,
            tuple(self._plain(part, np.int32) for part in selection or [blocks.view(np.int32)] * 2),
            *(blocks, count, features, steps, np.float64(frame.scale), frame.unit_length),
            ROWS=self.launch.split_rows,
            DEPTH=depth,
        )
        return Split(blocks, count, steps)

    def spread(self, columns: Array) -> Array:
        if not isinstance(columns, Split):
            return super().spread(columns)
        norms = columns.blocks.view(np.float32)[:, -2 * _SIDE : -_SIDE]
        return self.xp.max(norms.ravel()[: len(columns)]).astype(np.float64)

    def rounding(self, precision: Precision, features: int) -> float:
        # Within a step, tensor cores may cut every term the same way, so those errors add up.
        cuts = 14 + 1.25 * min(features, 32) if precision == FUSED else 0
        return max(cuts, super().rounding(precision, features))

    def values(self, tile: Tile) -> Array:
        if tile.precision != FUSED:
            return super().values(tile)
        out = self.xp.empty((len(tile.rows), len(tile.columns)), dtype=np.float32)
        self._on_blocks(values.products, tile, out)
        return out

    def kernel_sums(
        self, tile: Tile, kernel: DensityKernel, both: bool, weights: Weights | None = None
    ) -> list[Side]:
        if tile.precision != FUSED:
            return super().kernel_sums(tile, kernel, both, weights)
        xp, rows, columns = self.xp, len(tile.rows), len(tile.columns)
        shapes = (2, _blocks(columns), rows), (2, _blocks(rows), columns)
        sides = [tuple(xp.empty(shape, dtype=np.float32)) for shape in shapes]
        sizes = np.float32(kernel.radius), np.float32(kernel.margin)
        # Without weights, the program reads nothing from the arrays in their place.
        pointers = (self._plain(side, np.float32) for side in weights or sides[0])
        terms = kernel.name == "gaussian", kernel.squared, *sizes, weights is not None, *pointers
        self._on_blocks(reductions.kernel_sums, tile, *terms, *sides[0], *sides[1])
        return [(xp.sum(sums, axis=0), xp.min(least, axis=0)) for sums, least in sides[: 1 + both]]

    def nearest(
        self, tile: Tile, count: int, row_bounds: Array, column_bounds: Array | None
    ) -> list[Side]:
        if tile.precision != FUSED or count > max(LIST_ROOMS):
            return super().nearest(tile, count, row_bounds, column_bounds)
        xp, rows, columns = self.xp, len(tile.rows), len(tile.columns)
        theirs = xp.zeros(columns, dtype=np.float32) if column_bounds is None else column_bounds
        bounds = [self._plain(side, np.float32) for side in (row_bounds, theirs)]
        blocks = _blocks(rows) * _blocks(columns)
        marks = xp.ones(blocks, dtype=np.int32), xp.zeros(blocks, dtype=np.int32)
        sides = [self._lists(tile, count, *bounds, *marks)]
        if column_bounds is not None:
            sides.append(self._lists(self._transposed(tile), count, *bounds[::-1], *marks[::-1]))
        return sides

    def masked_minimum(self, tile: Tile, limits: Array) -> Side:
        if tile.precision != FUSED:
            return super().masked_minimum(tile, limits)
        kinds = np.float32, np.int32, np.float32
        side = tuple(self.xp.empty(len(tile.rows), dtype=kind) for kind in kinds)
        self._on_rows(reductions.masked_minimum, tile, self._plain(limits, np.int64), *side)
        return side

    def first_foreign(
        self, tile: Tile, radius: float, row_labels: Array, column_labels: Array
    ) -> Side:
        if tile.precision != FUSED:
            return super().first_foreign(tile, radius, row_labels, column_labels)
        firsts = self.xp.empty((_blocks(len(tile.columns)), len(tile.rows)), dtype=np.int32)
        labels = (self._plain(side, np.int64) for side in (row_labels, column_labels))
        self._on_blocks(reductions.first_foreign, tile, np.float32(radius), *labels, firsts)
        return (self.xp.min(firsts, axis=0),)

    def _differences(self, tile: Tile) -> Array:
        (rows, features), columns, dtype = tile.rows.shape, len(tile.columns), tile.rows.dtype
        out = self.xp.empty((rows, columns), dtype=dtype)
        self.launch(
            values.differences,
            math.prod(_blocks(count, values.DIFFERENCE_SIDE.value) for count in out.shape),
            *(self._plain(side.T, dtype) for side in (tile.rows, tile.columns)),
            *(rows, columns, features, tile.precision.form == "squares", out),
        )
        return out

    def _lists(self, tile: Tile, count: int, *bounds_and_marks: Array) -> Side:
        room = next(room for room in LIST_ROOMS if room >= count)
        count = min(count, len(tile.columns))
        shape = len(tile.rows), count
        side = self.xp.empty(shape, dtype=np.float32), self.xp.empty(shape, dtype=np.int32)
        # As many columns at once as the registers hold beside the lists.
        sizes = {"ROOM": room, "WIDE": 2 * self.launch.depth if room == 32 else 64}
        self._on_rows(nearest.nearest, tile, count, *bounds_and_marks, *side, **sizes)
        return side

    def _transposed(self, tile: Tile) -> Tile:
        own = None
        if tile.own is not None:
            own = self.xp.full(len(tile.columns), -1)
            own[tile.own] = self.xp.arange(len(tile.rows))
        return Tile(tile.precision, tile.columns, tile.rows, own)

    def _on_blocks(self, program: Any, tile: Tile, *arguments: Any) -> None:
        blocks = _blocks(len(tile.rows)) * _blocks(len(tile.columns))
        self.launch(program, blocks, self._parts(tile), *arguments, DEPTH=self.launch.depth)

    def _on_rows(self, program: Any, tile: Tile, *arguments: Any, **constants: int) -> None:
        constants = {"DEPTH": self.launch.depth, **constants}
        self.launch(program, _blocks(len(tile.rows)), self._parts(tile), *arguments, **constants)

    def _parts(self, tile: Tile) -> tuple[Any, ...]:
        """A tile as the programs take it."""
        rows, columns = len(tile.rows), len(tile.columns)
        own = self._plain(self.xp.full(rows, -1) if tile.own is None else tile.own, np.int64)
        return rows, columns, tile.rows.blocks, tile.columns.blocks, own, tile.rows.steps

    def _plain(self, array: Array, dtype: Any) -> Array:
        """Programs see only a pointer, and each dtype would be compiled anew."""
        return self.xp.ascontiguousarray(array, dtype)
