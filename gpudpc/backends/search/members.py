"""What the list search takes: many small lists, each with its own queries and references."""

from typing import NamedTuple

import numpy as np

from gpudpc.backends.arrays import Array, Ints
from gpudpc.backends.tiles import Frame

# A product cannot tell a value from rounding below this share of its row's value to the origin.
DOUBT = 2.0**-11
_NARROW_SCALES = 2.0**-100, 2.0**100  # float32 holds such a factor, and what it scales


class Members(NamedTuple):
    """One side of some lists, list after list. A row may be in several lists."""

    rows: Array  # raw rows, among which are the members'
    places: Array  # int32: where each member stands in `rows`
    ids: Array  # int32: its row number in the other side's keys
    edges: Ints  # on the host: where each list starts, and where the last one stops
    bounds: Array  # float64: values above it may be left out; None asks for no result


class Lists(NamedTuple):
    """Each query of a list meets each of its references. Every list has some of both."""

    queries: Members
    references: Members
    frame: Frame
    squared: bool  # whether values are sums of squares, or of absolute differences
    skip_own: bool  # whether equal ids are one row, which does not meet itself

    @property
    def dtype(self) -> type:
        """What fused versions read both sides as. Queries need no more digits than references."""
        narrow = _NARROW_SCALES[0] < self.frame.scale < _NARROW_SCALES[1]
        return (
            np.float32 if narrow and np.can_cast(self.references.rows.dtype, "f4") else np.float64
        )
