"""A partition of the rows on a map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Bools, Floats, Ints
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.scene import HALO, Axis, Dots, Note, Scene, center_dots, colors, dot_size

_NAMED_CLUSTERS = 30
_SMALL_CLUSTER_ROWS = 5
_ADDED_ROWS = 5000
_FAR = 10


def map_scene(
    layout: MapLayout,
    labels: NDArray[Any],
    halo: Bools | None = None,
    centers: Ints | None = None,
    names: list[str] | None = None,
) -> Scene:
    """Cores in their clusters' colours; halo and negative labels in black.

    Few clusters are marked with their numbers. With `names`, one for each centre, the largest are.
    """
    layout = layout.including(_rows_of_missed_clusters(layout, labels))
    if centers is not None:
        layout = layout.including(centers)
        layout = layout.only(layout.rows[~far_outliers(layout.xy, layout.of(centers))])
    rows = layout.rows
    noise = labels[rows] < 0
    if halo is not None:
        noise |= halo[rows]
    size = dot_size(len(rows))
    black, core = rows[noise], rows[~noise]
    # Shuffled, or in sorted data the last cluster would cover the others.
    core = np.random.default_rng(0).permutation(core)
    (black_x, black_y), (core_x, core_y) = layout.of(black).T, layout.of(core).T
    dots = [
        Dots("halo", black, black_x, black_y, HALO, 0.65 * size),
        Dots("cores", core, core_x, core_y, colors(labels[core]), size),
    ]
    notes = []
    if centers is not None:
        x, y = layout.of(centers).T
        dots.append(center_dots(centers, labels, x, y))
        if names or len(centers) <= _NAMED_CLUSTERS:
            names = names or list(map(str, labels[centers]))
            largest = np.argsort(-np.bincount(labels)[labels[centers]], kind="stable")
            notes = [Note(x[i], y[i], names[i]) for i in largest[:_NAMED_CLUSTERS]]
    title = "Map" if layout.stress is None else f"Map, stress {layout.stress:.2f}"
    if len(rows) < layout.n_rows:
        title += f" ({len(rows):,} of {layout.n_rows:,} rows)"
    return Scene(title, Axis(ticks={}), Axis(ticks={}), dots, notes=notes, to_scale=layout.to_scale)


def far_outliers(xy: Floats, center_xy: Floats) -> Bools:
    """The few dots that would shrink all the others to one spot."""
    middle = np.median(xy, axis=0)
    radius = np.hypot(*(xy - middle).T)
    bulk = max(np.quantile(radius, 0.99), np.hypot(*(center_xy - middle).T).max())
    return radius > (_FAR * bulk or np.inf)


def _rows_of_missed_clusters(layout: MapLayout, labels: NDArray[Any]) -> Ints:
    """A few rows of each cluster that is too small to show in the layout's sample."""
    names, counts = np.unique(labels[layout.rows], return_counts=True)
    rows = np.flatnonzero(~np.isin(labels, names[counts >= _SMALL_CLUSTER_ROWS]))
    return _first_of_each(rows, labels, _SMALL_CLUSTER_ROWS)[:_ADDED_ROWS]


def _first_of_each(rows: Ints, labels: NDArray[Any], count: int) -> Ints:
    """The first `count` of `rows` with each label, grouped by label."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    grouped = labels[rows]
    return rows[np.arange(len(rows)) - np.searchsorted(grouped, grouped) < count]
