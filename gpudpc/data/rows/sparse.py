"""The rows of a SciPy sparse matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack

from gpudpc.backends.arrays import Array
from gpudpc.data.rows import Index, Rows, positions
from gpudpc.errors import InputError


@dataclass(frozen=True, eq=False)
class SparseRows(Rows):
    """In CSR form, with each row's columns ascending and no zero stored."""

    matrix: csr_array

    @classmethod
    def of(cls, source: Any) -> "SparseRows":
        """A copy of a sparse matrix in any form, or of other rows."""
        if isinstance(source, SparseRows):
            return source
        if not issparse(source):
            pieces = source.pieces(np.arange(len(source)))
            source = vstack([csr_array(p.astype(np.result_type(p, np.float32))) for p in pieces])
        matrix = own_csr(source)
        matrix.eliminate_zeros()
        return cls(matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.matrix.dtype

    @property
    def nbytes(self) -> int:
        return self.matrix.data.nbytes + self.matrix.indices.nbytes + self.matrix.indptr.nbytes

    def sparse(self, index: slice | Array) -> csr_array:
        """These rows, still sparse."""
        return self.matrix[index if isinstance(index, slice) else positions(index)]

    def take(self, index: Index) -> NDArray[Any]:
        """These rows made dense, so ask for few."""
        return self.sparse(index).toarray()

    def select(self, index: Array) -> "SparseRows":
        return SparseRows(self.sparse(index))


def own_csr(matrix: Any) -> csr_array:
    """A checked copy in CSR form, with ascending columns and no entry twice."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"a sparse X must be a matrix of real numbers, not {matrix.ndim}-D {matrix.dtype}"
        )
    copy = matrix.copy()
    try:
        if hasattr(copy, "check_format"):
            copy.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"the sparse matrix is damaged: {error}") from error
    copy = csr_array(copy)
    copy.sum_duplicates()
    return copy
