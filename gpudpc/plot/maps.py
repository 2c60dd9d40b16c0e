"""The choice of a model's map."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from gpudpc.backends.arrays import Floats, to_host
from gpudpc.errors import InputError
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.graph_layout import graph_layout
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.mds import map_layout

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

LAYOUTS = ("auto", "neighbors", "mds")
type LayoutChoice = str | MapLayout | ArrayLike


def model_layout(model: "DensityPeaks", layout: LayoutChoice = "auto") -> MapLayout:
    """A map of a model's rows; its `whole().xy` has a position for each.

    `layout` is "neighbors", "mds", or your own coordinates as rows × 2. "auto" draws input of one
    or two features as it is, and any other from its neighbours.
    """
    return layout_of(Fitted(model), layout)


def layout_of(fit: Fitted, layout: LayoutChoice = "auto") -> MapLayout:
    model, rows = fit.model, np.arange(len(fit.rho))
    if isinstance(layout, MapLayout):
        if layout.n_rows != len(rows):
            raise InputError(f"The map is of {layout.n_rows:,} rows, the model of {len(rows):,}.")
        return layout
    if not isinstance(layout, str):
        return MapLayout.at(checked_coordinates(layout, len(rows)), "given")
    if layout not in LAYOUTS:
        raise InputError(f"layout must be 'auto', 'neighbors', 'mds' or rows × 2, not {layout!r}.")
    if layout == "mds":
        return map_layout(len(rows), model.distances)
    has_coordinates = model.metric not in ("precomputed", "hamming")
    if layout == "auto" and has_coordinates and model.n_features_in_ <= 2:
        given: Any = model.training_rows(rows)
        xy = np.zeros((len(rows), 2))
        xy[:, : model.n_features_in_] = given.toarray() if sparse.issparse(given) else given
        return MapLayout.at(xy, "given", to_scale=model.scale is None)
    follows = (fit.delta == 0) & (fit.parent >= 0)
    originals = np.where(follows & ~follows[fit.parent], fit.parent, rows)
    return MapLayout.at(graph_layout(fit.neighbor_graph[1], fit.labels, originals), "neighbors")


def checked_coordinates(coordinates: ArrayLike, n_rows: int) -> Floats:
    xy = to_host(coordinates)
    if xy.shape != (n_rows, 2) or xy.dtype.kind not in "iuf":
        raise InputError(
            f"The map needs two numbers for each of {n_rows:,} rows; "
            f"got {xy.dtype} of shape {xy.shape}."
        )
    if not (finite := np.isfinite(xy).all(axis=1)).all():
        raise InputError(f"Row {finite.argmin()} has no finite coordinates for the map.")
    return xy.astype(np.float64)
