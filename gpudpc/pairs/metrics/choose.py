"""The geometry that goes with each kind of rows."""

from gpudpc.data.rows import Rows
from gpudpc.data.rows.bits import BitRows
from gpudpc.data.rows.sparse import SparseRows
from gpudpc.pairs.metrics.bits import BitPoints
from gpudpc.pairs.metrics.points import Points, RowGeometry


def geometry_of(
    rows: Rows, metric: str, largest: float = 1.0, queries: Rows | None = None
) -> RowGeometry:
    if isinstance(rows, SparseRows):
        from gpudpc.pairs.metrics.sparse import SparsePoints  # it loads Numba

        return SparsePoints(rows, metric, largest, queries and SparseRows.of(queries))
    return (BitPoints if isinstance(rows, BitRows) else Points)(rows, metric, largest, queries)
