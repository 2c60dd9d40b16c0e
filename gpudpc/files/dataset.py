"""What is asked of an input and what reading it gives, whatever its format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpudpc.data.rows import Rows
from gpudpc.errors import InputError

Values = Any  # a NumPy array, `Rows` that stay in their file, or a SciPy sparse matrix


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about an input. None leaves a matter to the reader."""

    columns: tuple[str, ...] | None = None
    id_column: str | None = None
    carry: tuple[str, ...] = ()  # columns that must be there, and are never features
    expect: tuple[str, ...] = ()  # the columns that a model was fitted on
    distances: str | None = None  # "pairs" or "matrix"
    header: bool | None = None
    decimal: str | None = None  # "point" or "comma"
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    counters: tuple[str, ...] | None = None  # the columns that number the rows of the first shard

    @property
    def named_columns(self) -> list[str]:
        return [*(self.columns or ()), *filter(None, [self.id_column]), *self.carry]


@dataclass(frozen=True, eq=False)
class Dataset:
    """The numbers to cluster, and what travels beside them to the output."""

    points: Values  # rows × features, or distances (square or condensed) if `precomputed`
    features: list[str] | None = None  # None for an array or a vector column
    ids: pa.Array | None = None  # None: rows are known by their number
    carried: dict[str, pa.Array] = field(default_factory=dict)
    precomputed: bool = False
    vector: str = ""  # the column or array that holds whole rows, if it has a name
    id_column: str = ""
    left_out: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()  # numeric columns that only number the rows
    quantities: tuple[str, ...] = ()  # carried columns of numbers with a unit
    name: str = ""  # of the input, for messages
    paths: tuple[Path, ...] = ()

    @property
    def n_rows(self) -> int:
        if len(self.points.shape) == 1:
            return round((1 + (1 + 8 * len(self.points)) ** 0.5) / 2)
        return self.points.shape[0]

    def summary(self) -> str:
        """One line on what was read and what was left out."""
        if self.precomputed:
            what = f"the distances between {self.n_rows:,} rows"
        else:
            source = self.vector or listed(self.features or [])
            what = f"{self.n_rows:,} rows of {self.points.shape[1]:,} features"
            what += f" ({source})" if source else ""
        notes = {
            "ids": self.id_column,
            "carried, not clustered": listed(list(self.carried)),
            "numbers with a unit, clustered only if --columns names them": listed(self.quantities),
            "left out": listed(self.left_out),
        }
        details = "".join(f"; {kind}: {names}" for kind, names in notes.items() if names)
        return f"Read {what} from {self.name}{details}."


def in_memory(data: Dataset) -> Any:
    """The points as one array, which may be mapped from its file, or as a sparse matrix."""
    return whole(data.points)


def whole(points: Values) -> Any:
    if isinstance(points, Rows):
        return points.take(slice(0, len(points)))
    return np.asarray(points) if isinstance(points, np.ndarray) else points


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a message: on one line, and without the middle of a long list."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(name if name.isprintable() else repr(name) for name in shown)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put a file's name in front of any complaint about its contents."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{source}"):
            raise
        raise InputError(f"{source}: {error}") from error
