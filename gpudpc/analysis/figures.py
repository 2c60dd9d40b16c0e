"""Figures that go straight to a file, with no window and no state in pyplot."""

import warnings
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpudpc.atomic import replacing

_LABEL_CHARACTERS = 28


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft, warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables beside it have it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(draft, dpi=110)


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def tick_text(name: object) -> str:
    """A user's text, short enough for an axis and never read as a formula."""
    text = " ".join(str(name).split())
    if len(text) > _LABEL_CHARACTERS:
        text = text[: _LABEL_CHARACTERS - 1] + "…"
    return text.replace("$", r"\$")
