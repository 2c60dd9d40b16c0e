"""What reading an input gives, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from gpudpc.pairs.rows import Rows


@dataclass(frozen=True)
class Request:
    """What the user has said about an input. None leaves a matter to the reader."""

    columns: tuple[str, ...] | None = None
    id_column: str | None = None
    carry: tuple[str, ...] = ()  # columns that must be there, and are never features
    header: bool | None = None
    decimal: str | None = None  # "point" or "comma"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The numbers to cluster, and what travels beside them to the output."""

    points: NDArray[Any] | Rows  # rows × features, or distances if `precomputed`
    features: list[str] | None = None  # None for an array or a vector column
    ids: pa.Array | None = None  # None: rows are known by their number
    carried: dict[str, pa.Array] = field(default_factory=dict)
    precomputed: bool = False
    taken_from: str = ""  # the column or array that holds the vectors, if it has a name
    id_column: str = ""
    left_out: tuple[str, ...] = ()
    name: str = ""  # of the input, for messages
    paths: tuple[Path, ...] = ()
