"""Scenes drawn with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke

from gpudpc.plot.scene import INK, MUTED, Axis, Dots, Scene


def draw(scene: Scene, ax: Axes | None = None) -> Axes:
    """Draw on `ax`, or on the axes of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    for lines in scene.lines:
        style = "--" if lines.dashed else "-"
        collection = LineCollection(
            list(lines.paths), colors=lines.color, linewidths=lines.width, linestyles=style
        )
        collection.set(gid=lines.name, zorder=1.5)
        ax.add_collection(collection)
    for dots in scene.dots:
        _scatter(ax, dots)
    for note in scene.notes:
        ax.annotate(
            note.text,
            (note.x, note.y),
            xytext=(0, 5),
            textcoords="offset points",
            ha="center",
            va="bottom",
            color=INK,
            fontsize="small",
            fontweight="bold",
            parse_math=False,
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
        )
    ax.set_title(scene.title)
    _set_axis(ax, "x", scene.x)
    _set_axis(ax, "y", scene.y)
    if scene.to_scale:
        ax.set_aspect("equal", adjustable="datalim")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines["bottom"].set(visible=scene.x.ticks != {}, color=MUTED)
    ax.spines["left"].set(visible=scene.y.ticks != {}, color=MUTED)
    return ax


def _scatter(ax: Axes, dots: Dots) -> None:
    # Parsing each distinct colour once is what keeps a redraw quick.
    names, which = np.unique(np.atleast_1d(dots.color), return_inverse=True)
    ax.scatter(
        dots.x,
        dots.y,
        s=dots.size**2,
        facecolors=to_rgba_array(names.tolist())[which],
        edgecolors=INK if dots.outlined else "none",
        linewidths=dots.size / 7 if dots.outlined else 0,
        zorder=2 if dots.outlined else 1,
        rasterized=len(dots.rows) > 5000,
        gid=dots.name,
    )


def _set_axis(ax: Axes, name: str, axis: Axis) -> None:
    settings: dict[str, Any] = {"label": axis.title, "scale": "log" if axis.log else "linear"}
    if axis.limits is not None:
        settings["lim"] = axis.limits
    ax.set(**{name + key: value for key, value in settings.items()})
    if axis.ticks is not None:
        ruler = getattr(ax, f"{name}axis")
        ruler.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        ruler.set_ticks([], minor=True)
