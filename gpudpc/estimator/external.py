"""Training rows that a model file does not hold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.choose import choose
from gpudpc.data.rows import ArrayRows, Index, Rows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.data.validation import fingerprint
from gpudpc.errors import InputError
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.metrics.matrix import Matrix
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import split

_BLOCK_VALUES = 2**20
_ADVICE = "give them with gpudpc.load(path, rows=X)"


@dataclass(frozen=True, eq=False)
class ExternalRows(Rows):
    """They are looked for only when they are needed."""

    size: tuple[int, int]
    stored_dtype: str
    location: Rows | None  # None for rows that were in no file

    in_memory = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.size[0], self.size[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.stored_dtype)

    def take(self, index: Index) -> Array:
        if self.location is None:
            raise InputError(f"the model was saved without its training rows; {_ADVICE}")
        try:
            return self.location.take(index)
        except (OSError, ValueError, TypeError, LookupError) as error:
            where = "".join(f" in {path}" for path in getattr(self.location, "paths", ())[:1])
            raise InputError(
                f"the training rows{where} cannot be read ({error}); if they have moved, {_ADVICE}"
            ) from error

    def at(self, rows: Rows) -> "ExternalRows":
        if (rows.shape, rows.host_dtype) != (self.shape, self.host_dtype):
            raise InputError(
                f"the model was fitted on {self.host_dtype} rows of shape {self.shape}; "
                f"these are {rows.host_dtype} of shape {rows.shape}"
            )
        return replace(self, location=rows)


def file_kinds() -> list[Any]:
    """The rows that are a place in files and nothing more, so that a model file can name them."""
    from gpudpc.data.rows.mapped import MappedArray
    from gpudpc.files.arrow import ParquetRows
    from gpudpc.files.chunked import ChunkedRows
    from gpudpc.files.lazy import MappedRows, ShardedRows

    return [ChunkedRows, MappedArray, MappedRows, ParquetRows, ShardedRows]


def in_files(rows: Any) -> bool:
    return type(rows) in file_kinds() and len(rows.paths) > 0


def fingerprint_of(rows: Rows | NDArray[Any]) -> str | None:
    """The fingerprint of rows or distances, from one pass. None if a fit would refuse the rows."""
    backend, hashes = choose("numpy", 0, 0), []
    if not isinstance(rows, Rows):
        matrix = Matrix(rows)
        blocks = split(0, len(matrix), 1 + _BLOCK_VALUES // len(matrix))
        values = (matrix.block(block, slice(0, len(matrix))) for block in blocks)
        return fingerprint(
            np.concatenate([*map(backend.library.row_hashes, map(backend.asarray, values))])
        )
    if isinstance(rows, SparseRows):
        return fingerprint(
            geometry_of(rows, "euclidean").inspect(backend, slice(0, len(rows))).hashes
        )
    for piece in rows.pieces(np.arange(len(rows))):
        points = Points(ArrayRows(to_host(piece)), "euclidean")
        try:
            hashes.append(points.inspect(backend, slice(0, len(piece))).hashes)
        except InputError:
            return None
    return fingerprint(np.concatenate(hashes))
