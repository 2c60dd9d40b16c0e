"""The two pictures from which the paper reads its centres: the decision graph and sorted gamma."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.scene import (
    ACCENT,
    MUTED,
    Axis,
    Dots,
    Lines,
    Scene,
    center_dots,
    count_ticks,
    counted,
    dot_size,
)

_ALL_ROWS = 15_000  # up to here, nothing is thinned
_CANDIDATES = 2000  # rows of the highest gamma, always drawn
_GRID = 128  # cells along each axis; of the other rows, one in each cell is drawn
_MARGIN = 0.05


def decision_scene(fit: Fitted, axes: tuple[Axis, Axis] | None = None) -> Scene:
    """Delta against rho. Dense parts are thinned; no row that stands apart is left out."""
    x, y = axes or (
        _axis("rho (density)", fit.rho, fit.centers),
        _axis("delta (distance to a denser row)", fit.delta, fit.centers),
    )
    rows = np.setdiff1d(_thinned(fit, x, y), fit.centers)
    dots = [
        Dots("rows", rows, fit.rho[rows], fit.delta[rows], MUTED, max(dot_size(len(rows)), 2.5)),
        center_dots(fit.centers, fit.labels, fit.rho[fit.centers], fit.delta[fit.centers]),
    ]
    title = f"Decision graph, {counted(len(fit.centers), 'centre')}"
    return Scene(title, x, y, dots, _rectangle(fit, x, y))


def gamma_scene(fit: Fitted) -> Scene:
    """Gamma in decreasing order, far enough to show every centre and the tail that follows."""
    last_center = int((fit.gamma >= fit.gamma[fit.centers].min()).sum())
    order = fit.by_gamma(max(50, 4 * last_center))
    rank = np.zeros(len(fit.rho), dtype=np.int64)
    rank[order] = np.arange(1, len(order) + 1)
    # Ranks are on a log axis when there are many, so the tail needs ever fewer dots.
    spaced = np.geomspace(1, len(order), _CANDIDATES).round().astype(np.int64) - 1
    rows = order[np.unique(spaced)]
    rows = rows[~np.isin(rows, fit.centers)]
    dots = [
        Dots("rows", rows, rank[rows], fit.gamma[rows], MUTED, 4),
        center_dots(fit.centers, fit.labels, rank[fit.centers], fit.gamma[fit.centers]),
    ]
    long = len(order) > 100
    x = Axis("rank", log=long, ticks=count_ticks(len(order)) if long else None)
    y = _axis("gamma = rho × delta", fit.gamma[order], np.flatnonzero(np.isin(order, fit.centers)))
    return Scene("Sorted gamma", x, y, dots)


def _axis(title: str, values: Floats, centers: Ints) -> Axis:
    """Linear as in the paper, unless that would press centres against zero."""
    bottom, top, weakest = float(values.min()), float(values.max()), float(values[centers].min())
    if not 0 < weakest < 0.03 * top:
        margin = _MARGIN * ((top - bottom) or top or 1.0)
        return Axis(title, (bottom - margin, top + margin))
    bottom = max(float(values[values > 0].min()), weakest / 100)
    margin = (top / bottom) ** _MARGIN
    return Axis(title, (bottom / margin, top * margin), log=True)


def _thinned(fit: Fitted, x: Axis, y: Axis) -> Ints:
    if len(fit.rho) <= _ALL_ROWS:
        return np.arange(len(fit.rho))
    occupant = np.full((_GRID + 1, _GRID + 1), -1)
    occupant[_cell(fit.rho, x), _cell(fit.delta, y)] = np.arange(len(fit.rho))
    return np.union1d(occupant[occupant >= 0], fit.by_gamma(_CANDIDATES))


def _cell(values: Floats, axis: Axis) -> Ints:
    assert axis.limits is not None
    edges = (np.geomspace if axis.log else np.linspace)(*axis.limits, _GRID)
    return np.searchsorted(edges, values)


def _rectangle(fit: Fitted, x: Axis, y: Axis) -> list[Lines]:
    """The thresholds that chose the centres, if any did."""
    rho_min, delta_min = fit.model.rho_min, fit.model.delta_min
    if rho_min is None and delta_min is None:
        return []
    assert x.limits is not None and y.limits is not None
    left = max(-np.inf if rho_min is None else rho_min, x.limits[0])
    bottom = max(delta_min or 0, y.limits[0])
    corner = np.array([[(left, y.limits[1]), (left, bottom), (x.limits[1], bottom)]])
    return [Lines("thresholds", corner, ACCENT, dashed=True)]
