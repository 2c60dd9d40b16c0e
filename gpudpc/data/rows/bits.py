"""Rows of packed bits, which are unpacked a block at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_numpy_array

from gpudpc.backends.arrays import Array, to_host
from gpudpc.data.rows import ArrayRows, Index, Rows, positions
from gpudpc.errors import InputError


@dataclass(frozen=True, eq=False)
class BitRows(Rows):
    """The bits of rows of uint8, highest first, as `np.packbits` orders them."""

    packed: Rows

    @classmethod
    def of(cls, rows: Rows, are_bits: bool) -> "BitRows":
        """From bytes in any dtype, or, if `are_bits`, from a value for each bit."""
        if not are_bits and rows.host_dtype == np.uint8:
            return cls(rows)
        packed = _PackedRows(rows, are_bits)
        if not rows.in_memory:
            return cls(packed)
        return cls(ArrayRows(np.concatenate(list(packed.pieces(np.arange(len(rows)))))))

    @property
    def in_memory(self) -> bool:  # type: ignore[override]
        return self.packed.in_memory

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.packed), 8 * self.packed.shape[1]

    @property
    def dtype(self) -> Any:
        return self.packed.dtype

    def take(self, index: Index) -> Array:
        return unpacked(self.packed.take(index))

    def gather(self, index: slice | Array) -> Array:
        return unpacked(self.packed.gather(index))

    def select(self, index: Array) -> "BitRows":
        return BitRows(self.packed.select(index))


@dataclass(frozen=True, eq=False)
class _PackedRows(Rows):
    """Other rows as uint8, checked and converted as they are read."""

    source: Rows
    are_bits: bool

    in_memory = False

    @property
    def shape(self) -> tuple[int, int]:
        count, width = self.source.shape
        return count, -(-width // 8) if self.are_bits else width

    @property
    def dtype(self) -> Any:
        return np.dtype(np.uint8)

    @property
    def row_bytes(self) -> int:
        return self.source.row_bytes

    def take(self, index: Index) -> Array:
        block = to_host(self.source.take(index))
        if block.dtype != bool:
            self._check(block, positions(index))
        if self.are_bits:
            return np.packbits(block != 0, axis=1)
        # Signed bytes are the same bits, or those less 128, which flips one bit in all rows alike.
        return block.astype(np.int16).astype(np.uint8)

    def _check(self, block: Array, rows: Array) -> None:
        low, high = (0, 1) if self.are_bits else (-128, 255)
        if not (valid := (block >= low) & (block <= high) & (block == np.round(block))).all():
            row, column = np.argwhere(~valid)[0]
            expected = ", as in the fit" if self.are_bits else " or bits packed in bytes"
            raise InputError(
                f"metric='hamming' takes booleans{expected}, but row {rows[row]} has "
                f"{block[row, column]:g}; for the signs of floats, pass np.packbits(X > 0, axis=1)"
            )


def unpacked(packed: Array) -> Array:
    if is_numpy_array(packed):
        return np.unpackbits(packed, axis=1)
    xp = array_namespace(packed)
    shifts = xp.astype(xp.arange(7, -1, -1, device=device(packed)), packed.dtype)
    bits = (packed[:, :, None] >> shifts) & 1
    return xp.reshape(bits, (packed.shape[0], 8 * packed.shape[1]))
