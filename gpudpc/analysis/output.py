"""A comparison, or one labelling's scores, written to a folder as tables and pictures."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpudpc.analysis import tree_plots, trees
from gpudpc.analysis.figures import save
from gpudpc.analysis.labels import paired
from gpudpc.analysis.results import Comparison, Result
from gpudpc.analysis.scores import Scores
from gpudpc.analysis.tables import write_columns
from gpudpc.plot import label_map, map_layout
from gpudpc.plot.scene import counted

_MAP_ROWS = 5000  # the panels are small
_PANELS_ACROSS = 4


def write_scores(scores: Scores, folder: str | Path) -> None:
    """scores.csv, clusters.csv and, with true classes, classes.csv."""
    folder = _made(folder)
    overall = {**scores.overall, "note": scores.note}
    write_columns({name: [value] for name, value in overall.items()}, folder / "scores.csv")
    write_columns(scores.clusters, folder / "clusters.csv")
    if scores.classes is not None:
        write_columns(scores.classes, folder / "classes.csv")


def write_comparison(comparison: Comparison, folder: str | Path, ids: Any = None) -> None:
    """The scores, every method's labels, the map, and each tree's schedule and pictures."""
    folder = _made(folder)
    ids = np.arange(len(comparison.data)) if ids is None else np.asarray(ids)
    results = comparison.results
    scores = {method: result.scores for method, result in results.items() if result.scores}
    write_columns(comparison.table(), folder / "scores.csv")
    write_columns({"id": ids, **{m: results[m].labels for m in scores}}, folder / "labels.csv")
    _write_stacked({m: s.clusters for m, s in scores.items()}, folder / "clusters.csv")
    _write_stacked({m: s.classes for m, s in scores.items() if s.classes}, folder / "classes.csv")
    if scores:
        save(partitions_figure(comparison), folder / "partitions.png")

    schedules = {}
    for method, result in results.items():
        if result.tree is not None:
            merges = trees.schedule(result.tree, result.rows)
            schedules[method] = merges | {side: ids[merges[side]] for side in ("first", "second")}
            save(_tree_figure(result, ids), folder / f"tree-{method}.png")
    _write_stacked(schedules, folder / "schedule.csv")


def partitions_figure(comparison: Comparison) -> Figure:
    """Every partition on the same map, after the true classes if there are any. Noise is black."""
    panels = {}
    if comparison.classes is not None:
        panels[f"truth: {len(comparison.classes.names):,} classes"] = comparison.classes.codes
    for method, result in comparison.results.items():
        if result.labels is not None and result.scores is not None:
            title = f"{method}: {counted(int(result.scores['clusters']), 'cluster')}"
            ari = f", ARI {result.scores['ari']:z.2f}" if comparison.classes else ""
            panels[title + ari] = result.labels

    data = comparison.data
    layout = map_layout(len(data), data.distances, max_rows=_MAP_ROWS, random_state=comparison.seed)
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(3.3 * across, 3 * down + 0.3), layout="constrained")
    reference = next(iter(panels.values()))
    for place, (title, labels) in enumerate(panels.items(), 1):
        ax = label_map(layout, paired(labels, reference), figure.add_subplot(down, across, place))
        if place == 1:
            figure.suptitle(ax.get_title())
        ax.set_title(title, size="medium")
    return figure


def _tree_figure(result: Result, ids: Any) -> Figure:
    assert result.tree is not None and result.labels is not None
    tree, count, names = result.tree, int(result.labels.max()) + 1, list(ids[result.rows])
    small = len(names) <= tree_plots.ICICLE_ROWS
    mosaic: Any = [["dendrogram", "schedule"]] + [["icicle", "icicle"]] * small
    figure = Figure(figsize=(12, 3.8 * len(mosaic)), layout="constrained")
    axes = figure.subplot_mosaic(mosaic, width_ratios=[2, 1])
    tree_plots.dendrogram(tree, count, names, axes["dendrogram"])
    tree_plots.schedule_plot(tree, count, axes["schedule"])
    if small:
        tree_plots.icicle(tree, count, names, axes["icicle"])
    rows = "" if len(names) == len(ids) else f"a sample of {len(names):,} rows, "
    figure.suptitle(f"{result.method} linkage: {rows}cut into {counted(count, 'cluster')}")
    return figure


def _write_stacked(tables: dict[str, dict[str, Any]], path: Path) -> None:
    """Like tables one under another, with a column that says whose each row is."""
    if tables:
        names = list(next(iter(tables.values())))
        methods = np.repeat(list(tables), [len(table[names[0]]) for table in tables.values()])
        stacked = {name: np.concatenate([t[name] for t in tables.values()]) for name in names}
        write_columns({"method": methods, **stacked}, path)


def _made(folder: str | Path) -> Path:
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(folder)
