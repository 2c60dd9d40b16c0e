"""The pictures as Matplotlib axes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gpudpc.errors import InputError
from gpudpc.plot.branches import tree_scene
from gpudpc.plot.canvas import draw
from gpudpc.plot.decision import decision_scene, gamma_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.maps import LayoutChoice, layout_of
from gpudpc.plot.partition import map_scene
from gpudpc.topics import name_clusters

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks


def decision_graph(model: "DensityPeaks", ax: Axes | None = None) -> Axes:
    """Each row's delta against its rho, with the centres in their clusters' colours."""
    return draw(decision_scene(Fitted(model)), ax)


def gamma(model: "DensityPeaks", ax: Axes | None = None) -> Axes:
    """The largest values of rho × delta, in decreasing order, with the centres marked."""
    return draw(gamma_scene(Fitted(model)), ax)


def tree(model: "DensityPeaks", ax: Axes | None = None) -> Axes:
    """The order in which the density peaks part into clusters, and the model's cut."""
    return draw(tree_scene(Fitted(model)), ax)


def cluster_map(
    model: "DensityPeaks",
    ax: Axes | None = None,
    *,
    layout: LayoutChoice = "auto",
    texts: Any = None,
) -> Axes:
    """The rows on a plane: cores in colour, halo in black.

    `layout` is as for `model_layout`. With a text for each row, the clusters are named.
    """
    fit = Fitted(model)
    names = None if texts is None else name_clusters(model, texts)["name"]
    return draw(map_scene(layout_of(fit, layout), fit.labels, fit.halo, fit.centers, names), ax)


def label_map(layout: MapLayout, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Any integer labels, one for each row, on a map. Negative ones are black."""
    labels = np.asarray(labels)
    if labels.shape != (layout.n_rows,) or labels.dtype.kind not in "iu":
        raise InputError(
            f"The map needs {layout.n_rows:,} integer labels, one for each row; "
            f"got {labels.dtype} of shape {labels.shape}."
        )
    return draw(map_scene(layout, labels.astype(np.int64)), ax)
