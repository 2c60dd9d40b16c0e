"""The geometry that goes with each kind of rows."""

from gpudpc.pairs.bits import BitPoints, BitRows
from gpudpc.pairs.points import Points, RowGeometry
from gpudpc.pairs.rows import Rows
from gpudpc.pairs.sparse_rows import SparseRows


def geometry_of(
    rows: Rows, metric: str, largest: float = 1.0, guests: Rows | None = None
) -> RowGeometry:
    if isinstance(rows, SparseRows):
        from gpudpc.pairs.sparse import SparsePoints  # it loads Numba

        return SparsePoints(rows, metric, largest, guests and SparseRows.of(guests))
    return (BitPoints if isinstance(rows, BitRows) else Points)(rows, metric, largest, guests)
