"""Where `--labels` and `--truth` are found: in a column of the input, or in a file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpudpc.cli.steps import LABELS
from gpudpc.errors import InputError
from gpudpc.files import Dataset, read_columns
from gpudpc.files.dataset import listed, naming

_TEXT = pa.large_string()


@dataclass(frozen=True)
class LabelSource:
    path: Path | None  # None: the input itself
    column: str | None

    @classmethod
    def of(cls, given: str | None, column: str | None, inputs: list[str]) -> "LabelSource":
        """`given` is a file or a result folder if there is one by that name, and else a column."""
        places = [Path(given), *(Path(given, name) for name in LABELS)] if given else []
        path = next((place for place in places if place.is_file()), None)
        if path is None and column is not None:
            cause = f"{given}: no such file" if given else "--truth does not name one"
            raise InputError(f"column {column!r} is to be read from a file, but {cause}")
        if path is not None and any(Path(name).resolve() == path.resolve() for name in inputs):
            return cls(None, column or "label")  # so that it is not taken for a feature
        return cls(path, column if path else given)

    @property
    def carried(self) -> list[str]:
        """The input's column, if it is one, which must not become a feature."""
        return [self.column] if self.path is None and self.column is not None else []

    @property
    def paths(self) -> list[Path]:
        return [] if self.path is None else [self.path]

    def values(self, data: Dataset) -> NDArray[Any] | None:
        """A value for each row of the input, or None if the option was not given."""
        if self.path is None:
            if self.column is None:
                return None
            values = data.ids if self.column == data.id_column else data.carried[self.column]
            return _typed(values)
        columns = read_columns(self.path)
        with naming(self.path):
            others = [name for name in columns if name != "id"]
            name = self.column or (others[0] if len(others) == 1 else "label")
            if name not in columns:
                raise InputError(
                    f"it has no column {name!r}; name one of {listed(list(columns))} "
                    "with --label-column or --truth-column"
                )
            return _typed(_in_input_order(columns, name, data))


def _typed(values: pa.Array) -> NDArray[Any]:
    """A text file's cells come as text: empty ones are missing, and "-1.0" is the number -1."""
    if pa.types.is_string(values.type) or values.type == _TEXT:
        text = pc.utf8_trim_whitespace(values)
        values = pc.if_else(pc.equal(text, ""), None, text)
        for number in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                numbers = values.cast(number)
                if len(numbers.unique()) == len(values.unique()):  # "1.1" and "1.10" stay apart
                    return np.asarray(numbers)
    return np.asarray(values)


def _in_input_order(columns: dict[str, pa.Array], name: str, data: Dataset) -> pa.Array:
    """Rows are matched by id where the file has ids, in case it has been sorted."""
    values, theirs = columns[name], columns.get(data.id_column or "id", columns.get("id"))
    if theirs is None:
        return values
    ours = pa.array(np.arange(len(values))) if data.ids is None else data.ids
    # Our CSV files put an apostrophe before an id that a spreadsheet would take for a formula.
    places = pc.index_in(*(pc.utf8_ltrim(ids.cast(_TEXT), "'") for ids in (ours, theirs)))
    if not places.null_count:
        return values.take(places)
    if data.ids is not None and not np.array_equal(theirs, np.arange(len(theirs))):
        raise InputError(f"it has no row with the id {str(ours.filter(places.is_null())[0])!r}")
    return values
