"""Scenes as plotly.js figures.

They are plain dictionaries: Plotly's Python classes take longer to load than a small fit takes.
"""

from typing import Any

import numpy as np

from gpudpc.plot.scene import INK, MUTED, Axis, Dots, Lines, Scene

_PIXELS_PER_POINT = 1.5


def plotly_figure(scene: Scene) -> dict[str, Any]:
    """The `data` and `layout` of a figure. Each dot's `customdata` is its row."""
    layout = {
        "title": {"text": scene.title, "font": {"size": 15}},
        "font": {"family": "system-ui, sans-serif", "color": INK},
        "xaxis": _axis(scene.x),
        "yaxis": _axis(scene.y) | ({"scaleanchor": "x"} if scene.to_scale else {}),
        "annotations": [
            {"x": note.x, "y": note.y, "text": note.text, "yshift": 16, "showarrow": False}
            | {"font": {"weight": "bold"}, "bgcolor": "rgba(255,255,255,0.8)", "borderpad": 0}
            for note in scene.notes
        ],
        "margin": {"l": 16, "r": 16, "t": 56, "b": 16},
        "showlegend": False,
        "hovermode": "closest",
    }
    return {"data": [*map(_lines, scene.lines), *map(_dots, scene.dots)], "layout": layout}


def _dots(dots: Dots) -> dict[str, Any]:
    return {
        "name": dots.name,
        "mode": "markers",
        "x": dots.x.tolist(),
        "y": dots.y.tolist(),
        "customdata": dots.rows.tolist(),
        "marker": {
            "color": np.asarray(dots.color).tolist(),
            "size": dots.size * _PIXELS_PER_POINT,
            "line": {"color": INK, "width": dots.size / 7 if dots.outlined else 0},
        },
        # Plotly reads markup in its own hover labels, so the page writes them instead.
        "hoverinfo": "none",
    }


def _lines(lines: Lines) -> dict[str, Any]:
    x, y = (
        [value for path in lines.paths[..., axis].tolist() for value in (*path, None)]
        for axis in (0, 1)
    )
    style = {"color": lines.color, "width": lines.width * _PIXELS_PER_POINT}
    return {
        "name": lines.name,
        "mode": "lines",
        "x": x,
        "y": y,
        "line": style | {"dash": "dash" if lines.dashed else "solid"},
        "hoverinfo": "skip",
    }


def _axis(axis: Axis) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "title": {"text": axis.title, "standoff": 8},
        "type": "log" if axis.log else "linear",
        "visible": axis.ticks != {},
        "automargin": True,
        "tickformat": ",~g",
        "minorloglabels": "complete",
        "showgrid": False,
        "zeroline": False,
        "ticks": "outside",
        "tickcolor": MUTED,
        "linecolor": MUTED,
    }
    if axis.limits is not None:
        settings["range"] = (np.log10 if axis.log else np.asarray)(axis.limits).tolist()
    if axis.ticks:
        settings |= {"tickvals": list(axis.ticks), "ticktext": list(axis.ticks.values())}
    return settings
