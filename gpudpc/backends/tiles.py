"""What the block primitives take: a tile of pairs, described but not yet computed.

A tile's *values* rise with distance. They are squared distances for the Euclidean metric
and plain distances otherwise, in a unit of the geometry's choosing.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gpudpc.backends.arrays import Array

# product: |x|² + |y|² - 2x·y. squares, absolute: direct differences. stored: given values.
type Form = Literal["product", "squares", "absolute", "stored"]


class Precision(NamedTuple):
    """One way to compute a tile."""

    form: Form
    dtype: Literal["float32", "float64"]


@dataclass(frozen=True)
class Frame:
    """How raw rows become coordinates of at most 1 in size."""

    scale: float  # a power of two, so that it changes no digit
    unit_length: bool
    wide: bool  # float32 cannot hold the coordinates until their centre is removed


@dataclass(frozen=True)
class Tile:
    """Every pair of one row and one column. The operands come from `Kernels.operand`."""

    precision: Precision
    rows: Array  # the values themselves, for the stored form
    columns: Array
    own: Array | None = None  # for each row, the column that is the same point and is left out


class Weights(NamedTuple):
    """How many points each row and each column of a tile stands for. All are positive."""

    rows: Array
    columns: Array


@dataclass(frozen=True)
class DensityKernel:
    """What a pair adds to rho."""

    name: Literal["gaussian", "cutoff"]
    radius: float  # dc, as a tile value
    squared: bool  # whether tile values are squared distances
    margin: float = 0.0  # cutoff: a value this near the radius adds infinity, "count again"
