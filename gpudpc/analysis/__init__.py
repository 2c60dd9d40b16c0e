"""The analysis around a clustering: principal components, other methods, and scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudpc.analysis.pca import loadings_plot, scree_plot, write_pca

PCA_FILES = ("pca-eigenvalues.csv", "pca-loadings.csv", "pca.png")

_HOMES = {
    "loadings_plot": "pca",
    "scree_plot": "pca",
    "write_pca": "pca",
}
__all__ = ["PCA_FILES", "loadings_plot", "scree_plot", "write_pca"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that naming the files does not wait for Matplotlib.
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
