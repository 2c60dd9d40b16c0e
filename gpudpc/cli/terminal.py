"""What the commands print."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_COUNTS = ("label", "centre", "size", "core", "halo")
_MAX_CLUSTERS = 500
_TEXT_WIDTH = 48


def say(text: str) -> None:
    """Print. Neither `| head` nor a terminal that lacks a character may cost the user the fit."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def describe(model: "DensityPeaks", clusters: dict[str, Any], examples: Any = None) -> str:
    """The table of clusters, and a line that sums it up.

    `examples` has a text for each cluster. With it, the table shows the clusters' names too.
    """
    import pyarrow as pa

    table = pa.table(clusters).slice(0, _MAX_CLUSTERS).to_pydict()
    columns = [_aligned([name, *map(_printable, table[name])], str.rjust) for name in _COUNTS]
    if examples is not None:
        texts = {"name": table["name"], "text of the centre": examples[:_MAX_CLUSTERS]}
        columns += [_aligned([name, *map(_cut, cells)], str.ljust) for name, cells in texts.items()]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if model.n_clusters_ > _MAX_CLUSTERS:
        lines.append(f"... and {model.n_clusters_ - _MAX_CLUSTERS:,} more")

    radius = "" if model.dc_ is None else f", dc = {model.dc_:.6g}"
    lines.append(
        f"\n{model.n_clusters_:,} cluster{'s' * (model.n_clusters_ != 1)}; "
        f"{clusters['halo'].sum():,} of {clusters['size'].sum():,} rows are halo "
        f"({model.method_} method{radius}, {model.backend_} backend)."
    )
    if others := [str(k) for k in model.supported_counts_ if k != model.n_clusters_]:
        lines.append(f"Other counts that the data supports: {', '.join(others)}.")
    return "\n".join(["", *lines])


def _aligned(cells: list[str], pad: Callable[[str, int], str]) -> list[str]:
    width = max(map(len, cells))
    return [pad(cell, width) for cell in cells]


def _cut(text: str) -> str:
    line = " ".join(_printable(text[: 10 * _TEXT_WIDTH]).split())
    return line if len(line) <= _TEXT_WIDTH else f"{line[: _TEXT_WIDTH - 3]}..."


def _printable(value: object) -> str:
    """Without line breaks, or the escape codes that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in str(value))
