"""Pictures of a fitted model.

The modules that decide what to show return a `scene.Scene`; `canvas` draws it with Matplotlib and
`report` in a browser.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.plot.figures import cluster_map, decision_graph, gamma, label_map, tree
    from gpudpc.plot.maps import model_layout
    from gpudpc.plot.mds import map_layout
    from gpudpc.plot.picker import pick

__all__ = [
    "cluster_map",
    "decision_graph",
    "gamma",
    "label_map",
    "map_layout",
    "model_layout",
    "pick",
    "tree",
]

_HOMES = {"map_layout": "mds", "model_layout": "maps", "pick": "picker"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that writing a report does not wait for Matplotlib.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'figures')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
