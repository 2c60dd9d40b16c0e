"""Rows of packed bits, under the Hamming metric.

Between vectors of 0 and 1, the count of differing bits is the squared Euclidean distance. So the
rows are ordinary points that are unpacked a block at a time, and the index works on them too.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_numpy_array

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.errors import InputError
from gpudpc.pairs.geometry import Anchor, Error, Inspection
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import ArrayRows, Index, Rows, positions

_EXACT = Precision("product", "float32")
_MAX_EXACT_BITS = 2**22  # float32 holds every partial sum of a product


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
        return _unpacked(self.packed.take(index))

    def gather(self, index: slice | Array) -> Array:
        return _unpacked(self.packed.gather(index))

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


@dataclass(frozen=True, eq=False)
class BitPoints(Points):
    """Counts are exact, so their many ties never need a second, finer computation."""

    @property
    def _packed(self) -> tuple[Rows, Rows] | None:
        """The queries and references; None for a sample or a copy that is no longer packed."""
        queries, references = self.visitors, self.rows
        if isinstance(queries, BitRows) and isinstance(references, BitRows):
            return (queries.packed, references.packed) if self.width <= _MAX_EXACT_BITS else None
        return None

    @property
    def precisions(self) -> tuple[Precision, ...]:
        return super().precisions if self._packed is None else (_EXACT,)

    def inspect(self, backend: Backend, block: slice) -> Inspection:
        if self._packed is None:
            return super().inspect(backend, block)
        hashes = Points(self._packed[1], "euclidean").inspect(backend, block).hashes
        return Inspection(1.0, hashes)

    def anchor(self, backend: Backend, index: Index) -> Anchor:
        if self._packed is None:
            return super().anchor(backend, index)
        return _BitsAnchor(self, backend, index, *self._packed)

    def pair_values(self, backend: Backend, visitors: Array, others: Array) -> Array:
        if self._packed is None or backend.name != "numpy":
            return super().pair_values(backend, visitors, others)
        queries, references = self._packed
        differing = _words(queries.gather(visitors)) ^ _words(references.gather(others))
        return np.bitwise_count(differing).sum(axis=1) * self.frame.scale**2


class _BitsAnchor(Anchor):
    """The compiled CPU kernels count bits in words. Any other backend multiplies matrices."""

    def __init__(
        self, points: Points, backend: Backend, index: Index, queries: Rows, references: Rows
    ) -> None:
        self._frame, self._backend, self._queries = points.frame, backend, queries
        self._counts = backend.name == "numpy" and backend.kernels.fused
        packed = references.gather(index)
        self._columns = _words(packed).T.copy() if self._counts else self._operand(packed, True)

    def tile(self, visitors: Index, precision: Precision, own: Array | None = None) -> Tile:
        packed = self._queries.gather(visitors)
        if not self._counts:
            return Tile(_EXACT, self._operand(packed, False), self._columns, own)
        from gpudpc.backends.cpu.hamming import differing_bits

        values = np.empty((packed.shape[0], self._columns.shape[1]), np.float32)
        differing_bits(_words(packed), self._columns, np.float32(self._frame.scale**2), values)
        return Tile(Precision("stored", "float32"), values, None, own)

    def error(self, precision: Precision) -> Error:
        return Error()

    def _operand(self, packed: Array, as_columns: bool) -> Array:
        backend, bits = self._backend, _unpacked(self._backend.asarray(packed))
        origin = backend.xp.zeros(bits.shape[1], dtype=backend.xp.float32, device=backend.device)
        return backend.kernels.operand(bits, self._frame, _EXACT, origin, as_columns)


def _unpacked(packed: Array) -> Array:
    if is_numpy_array(packed):
        return np.unpackbits(packed, axis=1)
    xp = array_namespace(packed)
    shifts = xp.astype(xp.arange(7, -1, -1, device=device(packed)), packed.dtype)
    bits = (packed[:, :, None] >> shifts) & 1
    return xp.reshape(bits, (packed.shape[0], 8 * packed.shape[1]))


def _words(packed: Array) -> Array:
    """Rows of bytes as rows of uint64, filled up with zeros."""
    count, width = packed.shape
    padded = np.zeros((count, -(-width // 8) * 8), np.uint8)
    padded[:, :width] = to_host(packed)
    return padded.view(np.uint64)
