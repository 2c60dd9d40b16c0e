"""The pictures as Matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gpudpc.errors import InputError
from gpudpc.plot.canvas import draw
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.partition import map_scene


def label_map(layout: MapLayout, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """Any integer labels, one for each row, on a map from `map_layout`. Negative ones are black."""
    labels = np.asarray(labels)
    if labels.shape != (layout.n_rows,) or labels.dtype.kind not in "iu":
        raise InputError(
            f"The map needs {layout.n_rows:,} integer labels, one for each row; "
            f"got {labels.dtype} of shape {labels.shape}."
        )
    return draw(map_scene(layout, labels.astype(np.int64)), ax)
