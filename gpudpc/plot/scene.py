"""What a picture shows, in terms that Matplotlib and the report's script can both draw.

Sizes and widths are in points.
"""

import colorsys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints

HALO = "#000000"
MUTED = "#8a939e"
INK = "#30363d"
ACCENT = "#d1342f"


def _palette() -> NDArray[np.str_]:
    """Ten colours that are easy to tell apart, then hues a golden angle apart. None is dark."""
    first = "#2f7ed8 #f28522 #2fa84f #e23d3d #9a63d4 #17b5c4 #e86fbe #b5b520 #a9683f #f2c12e"
    spun = (
        colorsys.hls_to_rgb(0.618034 * step % 1, (0.68, 0.42, 0.56)[step % 3], 0.68)
        for step in range(90)
    )
    return np.array(first.split() + ["#" + bytes(int(255 * c) for c in rgb).hex() for rgb in spun])


PALETTE = _palette()


def colors(labels: NDArray[Any]) -> NDArray[np.str_]:
    """Each label's colour, the same in every picture. Negative labels are noise."""
    return np.where(labels < 0, HALO, PALETTE[labels % len(PALETTE)])


def dot_size(count: int, largest: float = 4.5) -> float:
    """A diameter at which `count` dots stay apart."""
    return float(np.clip(32 * largest / np.sqrt(max(count, 1)), 0.35 * largest, largest))


@dataclass(frozen=True)
class Dots:
    """One dot for each of `rows`."""

    name: str
    rows: Ints
    x: NDArray[Any]
    y: NDArray[Any]
    color: str | NDArray[np.str_]
    size: float
    outlined: bool = False


@dataclass(frozen=True)
class Lines:
    """Paths of one colour, as an array of paths × corners × (x, y)."""

    name: str
    paths: Floats
    color: str
    width: float = 1.0
    dashed: bool = False


@dataclass(frozen=True)
class Note:
    """A few words of plain text just above a point."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Axis:
    title: str = ""
    limits: tuple[float, float] | None = None
    log: bool = False
    ticks: dict[float, str] | None = None  # None: the library's choice


@dataclass(frozen=True)
class Scene:
    title: str
    x: Axis
    y: Axis
    dots: list[Dots]
    lines: list[Lines] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    to_scale: bool = False  # one unit is as long across as up


def center_dots(centers: Ints, labels: Ints, x: NDArray[Any], y: NDArray[Any]) -> Dots:
    """The mark of a centre in every picture. `labels` are those of all rows."""
    size = float(np.clip(45 / np.sqrt(max(len(centers), 1)), 3.5, 8))
    return Dots("centres", centers, x, y, colors(labels[centers]), size, outlined=True)


def count_ticks(largest: int) -> dict[float, str]:
    """Round counts for a log axis."""
    steps = (1, 2, 5) if largest < 1000 else (1,)
    ticks = [step * 10**power for power in range(len(str(largest))) for step in steps]
    return {tick: f"{tick:,}" for tick in ticks if tick <= largest}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
