"""The eigenvalues and factor loadings of a fitted PCA, as tables and pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpudpc.analysis import PCA_FILES
from gpudpc.analysis.figures import axes_or_new, save, tick_text
from gpudpc.analysis.tables import write_columns
from gpudpc.backends.arrays import Floats
from gpudpc.errors import InputError
from gpudpc.features import Preparation
from gpudpc.plot.scene import INK, MUTED, colors

_SHOWN_FEATURES = 25
_SHOWN_COMPONENTS = 10
_SHOWN_EIGENVALUES = 30


def write_pca(
    preparation: Preparation | None, feature_names: Sequence[str] | None, folder: str | Path
) -> None:
    """Write PCA_FILES into `folder`, if the preparation has principal components."""
    if preparation is None or preparation.components is None:
        return
    eigenvalues, explained, loadings = _results(preparation)
    eigenvalue_path, loading_path, picture_path = (Path(folder) / name for name in PCA_FILES)
    numbers = np.arange(1, len(eigenvalues) + 1)
    spectrum = {
        "component": numbers,
        "eigenvalue": eigenvalues,
        "share": explained,
        "cumulative": explained.cumsum(),
        "kept": numbers <= loadings.shape[1],
    }
    write_columns(spectrum, eigenvalue_path)
    by_component = {f"PC{number}": column for number, column in enumerate(loadings.T, 1)}
    write_columns({"feature": _names(preparation, feature_names), **by_component}, loading_path)

    height = max(4, 1.2 + 0.25 * min(len(loadings), _SHOWN_FEATURES))
    figure = Figure(figsize=(12, height), layout="constrained")
    left, right = figure.subplots(1, 2)
    scree_plot(preparation, left)
    loadings_plot(preparation, feature_names, right)
    save(figure, picture_path)


def scree_plot(preparation: Preparation, ax: Axes | None = None) -> Axes:
    """The eigenvalues, with the kept ones in colour."""
    eigenvalues, explained, loadings = _results(preparation)
    kept = loadings.shape[1]
    shown = eigenvalues[: max(_SHOWN_EIGENVALUES, 2 * kept)]
    numbers = np.arange(1, len(shown) + 1)
    ax = axes_or_new(ax)
    ax.bar(numbers, shown, color=np.where(numbers <= kept, colors(np.array(0)), MUTED))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Component", ylabel="Eigenvalue", xlim=(0.4, len(shown) + 0.6))
    ax.set_title(f"{kept} of {len(loadings)} kept: {explained[:kept].sum():.1%} of the variance")
    return ax


def loadings_plot(
    preparation: Preparation, feature_names: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Each feature's correlation with the first components; of many features, the strongest."""
    loadings = _results(preparation)[2][:, :_SHOWN_COMPONENTS]
    features = np.sort(np.argsort(-np.abs(loadings).max(axis=1))[:_SHOWN_FEATURES])
    names, shown = _names(preparation, feature_names), loadings[features]
    ax = axes_or_new(ax)
    ax.imshow(shown, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(shown):
        ink = "white" if abs(value) > 0.6 else INK
        ax.text(column, row, f"{value:z.2f}", ha="center", va="center", color=ink, size="small")
    ax.set_xticks(range(shown.shape[1]), [f"PC{column + 1}" for column in range(shown.shape[1])])
    ax.set_yticks(range(len(shown)), [tick_text(names[feature]) for feature in features])
    ax.spines[:].set_visible(False)
    some = f" of the {len(shown)} strongest features" if len(shown) < len(names) else ""
    ax.set_title(f"Factor loadings{some}")
    return ax


def _results(preparation: Preparation) -> tuple[Floats, Floats, Floats]:
    values, shares, loadings = preparation.eigenvalues, preparation.explained, preparation.loadings
    if values is None or shares is None or loadings is None:
        raise InputError("there are no principal components to show: fit with `pca`")
    return values, shares, loadings


def _names(preparation: Preparation, given: Sequence[str] | None) -> list[str]:
    if given is None:
        return [f"x{column}" for column in range(preparation.n_features)]
    if len(given) != preparation.n_features:
        raise InputError(f"there are {len(given)} names for {preparation.n_features} features")
    return [str(name) for name in given]
