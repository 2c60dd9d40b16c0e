"""Columns of scores, in which NaN is shown as nothing."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpudpc.atomic import replacing
from gpudpc.files import write_table


def write_columns(columns: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as draft:
        write_table({n: pa.array(cells, from_pandas=True) for n, cells in columns.items()}, draft)


def as_text(columns: Mapping[str, list[Any]]) -> str:
    """An aligned table: words to the left, numbers to the right."""
    aligned = []
    for name, values in columns.items():
        cells = [name, *map(_cell, values)]
        pad = str.ljust if isinstance(values[0], str) else str.rjust
        aligned.append([pad(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*aligned, strict=True))


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    return f"{value:z.3f}" if abs(value) < 1e6 else f"{value:.4g}"
