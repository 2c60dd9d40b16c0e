"""Three views of a tree in SciPy's linkage form, each with its cut at `n_clusters` marked."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.cluster import hierarchy

from gpudpc.analysis.figures import axes_or_new, tick_text
from gpudpc.analysis.trees import cut
from gpudpc.backends.arrays import Floats
from gpudpc.errors import InputError
from gpudpc.plot.scene import ACCENT, INK, MUTED, colors

ICICLE_ROWS = 200
_NAMED_LEAVES = 50
_BRANCHES = 30
_MAX_BRANCHES = 300  # SciPy draws by recursion


def dendrogram(
    tree: Floats, n_clusters: int, names: Sequence[object] | None = None, ax: Axes | None = None
) -> Axes:
    """The whole of a small tree, or else its top, with each branch's size in brackets."""
    count = len(tree) + 1
    shown = count if count <= _NAMED_LEAVES else min(_top(n_clusters), count, _MAX_BRANCHES)
    labels = cut(tree, n_clusters)
    node_colors = list(colors(labels))
    for step, left in enumerate(tree[:, 0].astype(int)):
        node_colors.append(node_colors[left] if step < count - labels.max() - 1 else MUTED)
    ax = axes_or_new(ax)
    drawn = hierarchy.dendrogram(
        tree,
        shown,
        "lastp",
        labels=_leaf_names(names, count),
        link_color_func=lambda node: str(node_colors[node]),
        no_plot=True,
    )
    for x, y, color in zip(drawn["icoord"], drawn["dcoord"], drawn["color_list"], strict=True):
        ax.plot(x, y, color=color, linewidth=1.2)
    ticks = drawn["ivl"] if shown <= _NAMED_LEAVES else []
    ax.set_xticks(5 + 10 * np.arange(len(ticks)), ticks, rotation=90, size="x-small")
    if 1 < n_clusters < count:
        height = tree[count - n_clusters - 1 : count - n_clusters + 1, 2].mean()
        ax.axhline(float(height), color=ACCENT, linestyle="--", linewidth=1)
    # In many dimensions the top merges lie close together, far above 0.
    lowest, highest = tree[count - shown, 2], tree[-1, 2]
    bottom = 0 if shown == count else max(0, lowest - 0.2 * (highest - lowest or highest))
    ax.set(ylabel="Merge distance", xlim=(0, 10 * shown), ylim=(bottom, None))
    ax.set_title("Dendrogram" if shown == count else f"Dendrogram, top {shown} branches")
    return ax


def icicle(
    tree: Floats, n_clusters: int, names: Sequence[object] | None = None, ax: Axes | None = None
) -> Axes:
    """A column for each row. Read across at any count: rows joined by colour share a cluster."""
    count = len(tree) + 1
    if count > ICICLE_ROWS:
        raise InputError(f"an icicle plot shows up to {ICICLE_ROWS} rows, not {count:,}")
    order = hierarchy.leaves_list(tree)
    # The most clusters at which each leaf is still joined to the next.
    by_step = np.column_stack([tree[:, :2], np.arange(1, count), tree[:, 3]])
    joined_at = np.zeros((count, count))
    joined_at[np.triu_indices(count, 1)] = count - hierarchy.cophenet(by_step)
    depths = (joined_at + joined_at.T)[order[:-1], order[1:]]

    deepest = count if count <= _NAMED_LEAVES else min(_top(n_clusters), count)
    shades = colors(cut(tree, n_clusters)[order])
    gap_shades = np.where(depths >= n_clusters, shades[1:], MUTED)
    ax = axes_or_new(ax)
    ax.bar(np.arange(count), count, 0.5, 0.5, color=shades, snap=False)
    ax.bar(
        np.arange(count - 1) + 0.5,
        depths,
        1.0,
        0.5,
        color=gap_shades,
        antialiased=False,
        zorder=0.9,
    )
    ax.axhline(n_clusters, color=INK, linestyle="--", linewidth=1)
    ticks = [_leaf_names(names, count)[leaf] for leaf in order] if count <= _NAMED_LEAVES else []
    ax.set_xticks(range(len(ticks)), ticks, rotation=90, size="x-small")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title="Icicle plot", ylabel="Clusters", xlim=(-1, count), ylim=(deepest + 0.5, 0.5))
    return ax


def schedule_plot(tree: Floats, n_clusters: int, ax: Axes | None = None) -> Axes:
    """The distances of the last merges. A jump just after a count speaks for that count."""
    distances = tree[::-1, 2][: _top(n_clusters)]
    ax = axes_or_new(ax)
    ax.plot(np.arange(1, len(distances) + 1), distances, ".-", color=INK, linewidth=1)
    ax.axvline(n_clusters, color=ACCENT, linestyle="--", linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(title="Schedule", xlabel="Clusters left", ylabel="Merge distance")
    ax.set_xlim(len(distances) + 1, 0.3)
    return ax


def _top(n_clusters: int) -> int:
    return max(_BRANCHES, 2 * n_clusters)


def _leaf_names(names: Sequence[object] | None, count: int) -> list[str]:
    return [tick_text(name) for name in (range(count) if names is None else names)]
