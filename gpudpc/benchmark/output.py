"""Runs as a table, as JSON and as a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpudpc.benchmark.cases import Run
from gpudpc.sizes import format_memory

_LINE = "{:<8} {:>9} {:>5} {:<8} {:<14} {:>8} {:>8} {:>6} {:>8} {:>8} {:>8} {:>6}  {}"
HEADER = _LINE.format(
    *("method", "rows", "d", "dtype", "backend", "seconds", "pairs/s", "share"),
    *("host", "device", "rho err", "ARI", "seconds by stage"),
)


def stages_of(run: Run) -> str:
    return ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in run.stages.items())


def table_line(run: Run) -> str:
    return _LINE.format(
        *(run.method, f"{run.rows:,}", run.features, run.dtype, run.backend),
        *(f"{run.seconds:.3f}", f"{run.pairs_per_second:.1e}", f"{run.share_of_rate:.0%}"),
        format_memory(run.host_bytes),
        "-" if run.device_bytes is None else format_memory(run.device_bytes),
        *(f"{run.rho_error:.0e}", f"{run.label_agreement:.3f}", stages_of(run)),
    )


def write_json(runs: Sequence[Run], machine: dict[str, Any], path: Path) -> None:
    records = [{**asdict(run), "pairs_a_second": run.pairs_per_second} for run in runs]
    path.write_text(json.dumps({"machine": machine, "runs": records}, indent=1), "utf-8")


def write_plot(runs: Sequence[Run], title: str, path: Path) -> None:
    """A panel for each input and method, with a bar of stages for each backend."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    panels: dict[str, list[Run]] = {}
    for run in runs:
        name = f"{run.method}, {run.rows:,} × {run.features} {run.dtype}"
        panels.setdefault(name, []).append(run)
    stages = list(dict.fromkeys(stage for run in runs for stage in run.stages))
    figure = Figure((9, 1 + 0.6 * len(panels) + 0.25 * len(runs)), layout="constrained")
    handles = {}
    for ax, (name, group) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels.items(), strict=True
    ):
        for run in reversed(group):
            start = 0.0
            for stage, seconds in run.stages.items():
                colour = colormaps["tab10"](stages.index(stage))
                handles[stage] = ax.barh(run.backend, seconds, left=start, color=colour)
                start += seconds
        ax.set_title(name, loc="left", fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(handles.values(), handles, loc="outside right center", frameon=False)
    figure.supxlabel("seconds", fontsize="medium")
    figure.suptitle(title)
    figure.savefig(path, dpi=110)
