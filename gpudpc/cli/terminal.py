"""What the commands print."""

import os
import sys
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_COUNTS = ("label", "centre", "size", "core", "halo")
_MOST_CLUSTERS = 500


def say(text: str) -> None:
    """Print. Neither `| head` nor a terminal that lacks a character may cost the user the fit."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def describe(model: "DensityPeaks", clusters: dict[str, Any]) -> str:
    """The table of clusters, with a centre's text if it has any, and a line that sums it up."""
    import pyarrow as pa

    table = pa.table(clusters).slice(0, _MOST_CLUSTERS).to_pydict()
    columns = [_aligned([name, *map(_printable, table[name])]) for name in _COUNTS]
    texts = {
        name: [textwrap.shorten(_printable(cell or ""), 60, placeholder="...") for cell in cells]
        for name, cells in table.items()
        if name not in _COUNTS and any(isinstance(cell, str) for cell in cells)
    }
    if texts:
        longest = max(texts, key=lambda name: sum(map(len, texts[name])))
        columns.append([_printable(longest), *texts[longest]])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if model.n_clusters_ > _MOST_CLUSTERS:
        lines.append(f"... and {model.n_clusters_ - _MOST_CLUSTERS:,} more")

    radius = "" if model.dc_ is None else f", dc = {model.dc_:.6g}"
    lines.append(
        f"\n{model.n_clusters_:,} cluster{'s' * (model.n_clusters_ != 1)}; "
        f"{clusters['halo'].sum():,} of {clusters['size'].sum():,} rows are halo "
        f"({model.method_} method{radius}, {model.backend_} backend)."
    )
    if others := [str(k) for k in model.supported_counts_ if k != model.n_clusters_]:
        lines.append(f"Other counts that the data supports: {', '.join(others)}.")
    return "\n".join(["", *lines])


def _aligned(cells: list[str]) -> list[str]:
    width = max(map(len, cells))
    return [cell.rjust(width) for cell in cells]


def _printable(value: object) -> str:
    """Without line breaks, or the escape codes that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in str(value))
