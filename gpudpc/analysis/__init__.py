"""The analysis around a clustering: principal components, other methods, and scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.analysis.comparison import compare as compare
    from gpudpc.analysis.output import partitions_figure as partitions_figure
    from gpudpc.analysis.output import write_comparison as write_comparison
    from gpudpc.analysis.output import write_scores as write_scores
    from gpudpc.analysis.pca import loadings_plot as loadings_plot
    from gpudpc.analysis.pca import scree_plot as scree_plot
    from gpudpc.analysis.pca import write_pca as write_pca
    from gpudpc.analysis.scores import score as score
    from gpudpc.analysis.tree_plots import dendrogram as dendrogram
    from gpudpc.analysis.tree_plots import icicle as icicle
    from gpudpc.analysis.tree_plots import schedule_plot as schedule_plot
    from gpudpc.analysis.trees import cut as cut
    from gpudpc.analysis.trees import linkage as linkage
    from gpudpc.analysis.trees import schedule as schedule

LINKAGES = ("single", "complete", "average", "within", "ward")
PCA_FILES = ("pca-eigenvalues.csv", "pca-loadings.csv", "pca.png")
SCORE_FILES = ("scores.csv", "clusters.csv", "classes.csv")
COMPARISON_FILES = (
    *SCORE_FILES,
    *("labels.csv", "partitions.png", "schedule.csv"),
    *(f"tree-{name}.png" for name in LINKAGES),
)

_HOMES = {
    "comparison": ("compare",),
    "output": ("partitions_figure", "write_comparison", "write_scores"),
    "pca": ("loadings_plot", "scree_plot", "write_pca"),
    "scores": ("score",),
    "tree_plots": ("dendrogram", "icicle", "schedule_plot"),
    "trees": ("cut", "linkage", "schedule"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that naming the files does not wait for Matplotlib.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
