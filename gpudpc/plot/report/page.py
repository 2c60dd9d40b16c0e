"""Puts the report together."""

import json
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from gpudpc.atomic import replacing
from gpudpc.backends.arrays import Ints
from gpudpc.plot.branches import tree_scene
from gpudpc.plot.decision import decision_scene, gamma_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.partition import map_scene
from gpudpc.plot.report import tables
from gpudpc.plot.report.commands import RecutCommand
from gpudpc.plot.report.traces import plotly_figure
from gpudpc.plot.report.words import RowWords
from gpudpc.plot.scene import counted

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks


def write_report(
    model: "DensityPeaks",
    path: str | Path,
    *,
    ids: Any = None,
    text: Mapping[str, Any] | None = None,
    model_path: str | Path = "model.npz",
) -> None:
    """Write the report of a fitted model.

    `ids` names each row, and `text` holds columns to show beside it, as Arrow arrays or any
    sequences. `model_path` is where the saved model lies, for the `gpudpc recut` commands.
    """
    fit = Fitted(model)
    words = RowWords(len(fit.rho), ids, text or {})
    command = RecutCommand.of(Path(model_path))
    scenes = {
        "map": map_scene(fit.layout(), fit.labels, fit.halo, fit.centers),
        "decision": decision_scene(fit),
        "tree": tree_scene(fit),
        "gamma": gamma_scene(fit),
    }
    drawn = {name: np.concatenate([dots.rows for dots in s.dots]) for name, s in scenes.items()}
    data = {
        "figures": {name: plotly_figure(scene) for name, scene in scenes.items()},
        "rows": _hover_table(fit, words, np.unique(np.concatenate(list(drawn.values())))),
        "box": {"command": vars(command), "undrawn": _front(fit, drawn["decision"])}
        if fit.classic
        else None,
    }
    here = files(__package__)
    page = Template(here.joinpath("page.html").read_text("utf-8")).substitute(
        title=f"{counted(len(fit.centers), 'cluster')} in {counted(len(fit.rho), 'row')}",
        summary=escape(f"{model.method_.capitalize()} method, {fit.halo.mean():.1%} halo"),
        counts=tables.other_counts(fit, command),
        clusters=tables.clusters(fit, words),
        settings=tables.settings(fit),
        style=here.joinpath("page.css").read_text("utf-8"),
        script=here.joinpath("page.js").read_text("utf-8"),
        plotly=_plotly_script(),
        # With no "<" in it, no text can end the element that holds it.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    )
    with replacing(Path(path)) as draft:
        draft.write_text(page, "utf-8", errors="replace")


def _plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs()


def _hover_table(fit: Fitted, words: RowWords, rows: Ints) -> dict[str, Any]:
    return {
        "row": rows.tolist(),
        "id": words.ids(rows),
        "label": fit.labels[rows].tolist(),
        "halo": fit.halo[rows].astype(int).tolist(),
        "rho": [f"{value:.4g}" for value in fit.rho[rows].tolist()],
        "delta": [f"{value:.4g}" for value in fit.delta[rows].tolist()],
        "text": list(words.text(rows).items()),
    }


def _front(fit: Fitted, drawn: Ints) -> list[list[float]]:
    """The (rho, delta) of the undrawn rows that no other undrawn row beats in both.

    Thresholds admit an undrawn row only if they admit one of these, so the page can tell whether
    its count of centres is complete.
    """
    rows = np.delete(np.arange(len(fit.rho)), drawn)
    rows = rows[np.argsort(-fit.rho[rows])]
    rows = rows[np.diff(np.maximum.accumulate(fit.delta[rows]), prepend=0) > 0]
    return np.column_stack([fit.rho[rows], fit.delta[rows]]).tolist()
