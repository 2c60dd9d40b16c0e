"""Rows of packed bits, under the Hamming metric.

Between vectors of 0 and 1, the count of differing bits is the squared Euclidean distance. So the
rows are ordinary points that are unpacked a block at a time, and the index works on them too.
"""

from dataclasses import dataclass

import numpy as np

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.backend import Backend
from gpudpc.backends.tiles import Precision, Tile
from gpudpc.data.rows import Index, Rows
from gpudpc.data.rows.bits import BitRows, unpacked
from gpudpc.pairs.metrics.geometry import Error, Inspection, ReferenceOperand
from gpudpc.pairs.metrics.points import Points

_EXACT = Precision("product", "float32")
_MAX_EXACT_BITS = 2**22  # float32 holds every partial sum of a product


@dataclass(frozen=True, eq=False)
class BitPoints(Points):
    """Counts are exact, so their many ties never need a second, finer computation."""

    @property
    def _packed(self) -> tuple[Rows, Rows] | None:
        """The queries and references; None for a sample or a copy that is no longer packed."""
        queries, references = self.query_rows, self.rows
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

    def reference_operand(self, backend: Backend, index: Index) -> ReferenceOperand:
        if self._packed is None:
            return super().reference_operand(backend, index)
        return _BitsOperand(self, backend, index, *self._packed)

    def pair_values(self, backend: Backend, queries: Array, others: Array) -> Array:
        if self._packed is None or backend.name != "numpy":
            return super().pair_values(backend, queries, others)
        query_rows, rows = self._packed
        differing = _words(query_rows.gather(queries)) ^ _words(rows.gather(others))
        return np.bitwise_count(differing).sum(axis=1) * self.frame.scale**2


class _BitsOperand(ReferenceOperand):
    """The compiled CPU kernels count bits in words. Any other backend multiplies matrices."""

    def __init__(
        self, points: Points, backend: Backend, index: Index, queries: Rows, references: Rows
    ) -> None:
        self._frame, self._backend, self._queries = points.frame, backend, queries
        self._counts = backend.name == "numpy" and backend.kernels.fused
        packed = references.gather(index)
        self._columns = _words(packed).T.copy() if self._counts else self._operand(packed, True)

    def tile(self, queries: Index, precision: Precision, own: Array | None = None) -> Tile:
        packed = self._queries.gather(queries)
        if not self._counts:
            return Tile(_EXACT, self._operand(packed, False), self._columns, own)
        from gpudpc.backends.cpu.hamming import differing_bits

        values = np.empty((packed.shape[0], self._columns.shape[1]), np.float32)
        differing_bits(_words(packed), self._columns, np.float32(self._frame.scale**2), values)
        return Tile(Precision("stored", "float32"), values, None, own)

    def error(self, precision: Precision) -> Error:
        return Error()

    def _operand(self, packed: Array, as_columns: bool) -> Array:
        backend, bits = self._backend, unpacked(self._backend.asarray(packed))
        origin = backend.xp.zeros(bits.shape[1], dtype=backend.xp.float32, device=backend.device)
        return backend.kernels.operand(bits, self._frame, _EXACT, origin, as_columns)


def _words(packed: Array) -> Array:
    """Rows of bytes as rows of uint64, filled up with zeros."""
    count, width = packed.shape
    padded = np.zeros((count, -(-width // 8) * 8), np.uint8)
    padded[:, :width] = to_host(packed)
    return padded.view(np.uint64)
