"""Puts the report together."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np

from gpudpc.atomic import replacing
from gpudpc.plot.decision import decision_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.maps import LayoutChoice, layout_of
from gpudpc.plot.report import packing
from gpudpc.plot.report.levels import levels_of, plain_scene
from gpudpc.plot.report.rows import PageRows
from gpudpc.plot.scene import PALETTE, counted
from gpudpc.topics.keywords import WordCounts
from gpudpc.topics.texts import cells, check_length, longest_texts

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_SCRIPTS = (
    "dom",
    "state",
    "plot",
    "gestures",
    "map",
    "list",
    "clusters",
    "rows",
    "figures",
    "main",
)
_RUN_SETTINGS = ("client", "checkpoint", "progress")  # they have no bearing on the result
_NEIGHBOR_CHARACTERS = 80  # of a row that is not drawn


def write_report(
    model: "DensityPeaks",
    path: str | Path,
    *,
    ids: Any = None,
    text: Mapping[str, Any] | None = None,
    text_column: str | None = None,
    layout: LayoutChoice = "auto",
    source: str = "",
    model_path: str | Path | None = None,
) -> None:
    """Write the report of a fitted model.

    `ids` names each row, and `text` holds the columns that go in the page, as Arrow arrays or any
    sequences. Clusters are named from `text_column`, by default the one with the longest texts.
    `layout` is as for `model_layout`, and `source` names the data. For the `gpudpc recut` commands,
    `model_path` is the saved model, by default model.npz beside the page.
    """
    fit, path, text = Fitted(model), Path(path), dict(text or {})
    for name, column in text.items():
        check_length(name, column, len(fit.rho))
    ids = range(len(fit.rho)) if ids is None else ids
    check_length("ids", ids, len(fit.rho))
    text_column = longest_texts(text) if text_column is None else text_column
    words = None
    if text_column in text:
        text = {text_column: text[text_column]} | text
        words = WordCounts(text[text_column], fit.labels)

    page, data = _contents(fit, layout_of(fit, layout), words)
    model_path = model_path or path.with_name("model.npz")
    data |= {
        "ids": cells(ids, page.rows),
        "source": source,
        "modelPath": Path(os.path.relpath(model_path, path.parent)).as_posix(),
    }
    numbers = packing.packed(data)
    columns = {str(name): _cells(column, page) for name, column in text.items()}
    here = files(__package__)
    html = Template(here.joinpath("page.html").read_text("utf-8")).substitute(
        title=f"{counted(len(fit.centers), 'cluster')} in {counted(len(fit.rho), 'row')}",
        style=here.joinpath("page.css").read_text("utf-8"),
        script="\n".join(here.joinpath(f"scripts/{n}.js").read_text("utf-8") for n in _SCRIPTS),
        data=numbers,
        texts=packing.packed_texts(columns, packing.MAX_BYTES - len(numbers)),
    )
    with replacing(path) as draft:
        draft.write_text(html, "utf-8")


def _contents(
    fit: Fitted, layout: MapLayout, words: WordCounts | None
) -> tuple[PageRows, dict[str, Any]]:
    levels, decision = levels_of(fit), decision_scene(fit)
    scenes = [decision, *(scene for level in levels for scene in level.scenes.values())]
    needed = [dots.rows for scene in scenes for dots in scene.dots]
    page = PageRows.of(fit, np.concatenate([*needed, [fit.parent.argmin()]]))
    return page, {
        "total": len(fit.rho),
        "method": fit.model.method_,
        "fingerprint": fit.fingerprint,
        "map": {"kind": layout.kind, "stress": layout.stress, "toScale": layout.to_scale},
        "rows": page.numbers(layout),
        "levels": [
            level.describe(page, words, coarser)
            for level, coarser in zip(levels, [None, *levels], strict=False)
        ],
        "decision": plain_scene(replace(decision, dots=[]), page),
        "palette": PALETTE.tolist(),
        "settings": _settings(fit.model),
    }


def _cells(column: Any, page: PageRows) -> list[str]:
    others = cells(column, page.rows[len(page.drawn) :])
    return cells(column, page.drawn) + [packing.shortened(c, _NEIGHBOR_CHARACTERS) for c in others]


def _settings(model: "DensityPeaks") -> dict[str, str]:
    """The parameters that are set, and what the fit resolved."""
    given = {k: v for k, v in model.get_params(deep=False).items() if k not in _RUN_SETTINGS}
    found = {
        "method": model.method_,
        "backend": model.backend_,
        "dc": model.dc_,
        "neighbour recall": model.recall_,
    }
    return {
        name: f"{value:.6g}" if isinstance(value, float) else str(value)
        for name, value in [*given.items(), *found.items()]
        if value is not None
    }
