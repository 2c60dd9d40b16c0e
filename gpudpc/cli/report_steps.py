"""Names, map and page, as the options in `report_options.py` ask. Import it inside `run`."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from gpudpc.backends.arrays import Floats
from gpudpc.cli.options import comma_list
from gpudpc.errors import InputError
from gpudpc.files import annotations, in_memory, read
from gpudpc.files.columns import find
from gpudpc.files.dataset import naming
from gpudpc.plot.maps import LAYOUTS, checked_coordinates, model_layout
from gpudpc.topics.texts import longest_texts

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_OPTIONS = ("text_column", "report_columns", "map")


@dataclass(frozen=True)
class ReportPlan:
    text_column: str  # empty for none
    columns: dict[str, pa.Array]  # those that go in the page
    layout: str | Floats

    @classmethod
    def of(cls, args: argparse.Namespace, carried: dict[str, pa.Array], rows: int) -> "ReportPlan":
        """Refuses the options that do not fit these columns and rows."""
        text_column, others, how = (getattr(args, name, None) for name in _OPTIONS)
        if text_column is None:
            text_column = longest_texts(carried)
        text_column = find(text_column, carried) if text_column else ""
        names = [find(name, carried) for name in (text_column, *(others or ())) if name]
        return cls(
            text_column, {name: carried[name] for name in names}, _layout(how, carried, rows)
        )

    @classmethod
    def kept_in(cls, model: "DensityPeaks", args: argparse.Namespace) -> "ReportPlan":
        """The options given now or to an earlier command. The model keeps them for the next."""
        kept = model.annotations_
        for name in ("text_column", "report_columns"):
            if (value := getattr(args, name, None)) is not None:
                kept[name] = np.array(value, dtype=str)
        earlier = {name: kept[name].tolist() for name in _OPTIONS[:2] if name in kept}
        options = argparse.Namespace(**earlier, map=getattr(args, "map", None))
        plan = cls.of(options, annotations.carried_of(model), len(model.rho_))
        if options.map:
            kept["map"] = np.asarray(plan.layout)
        layout = kept.get("map", np.array("auto"))
        return cls(plan.text_column, plan.columns, layout if layout.ndim else str(layout))

    def write_page(self, model: "DensityPeaks", path: Path) -> Floats:
        """Write the report beside the model's file, and give every row's place on its map."""
        from gpudpc.plot.report import write_report

        layout = model_layout(model, self.layout).whole()
        write_report(
            model,
            path,
            ids=annotations.ids_of(model),
            text=self.columns,
            text_column=self.text_column,
            layout=layout,
            source=annotations.source_of(model),
        )
        # The coordinates that a user gave are written back exactly.
        return layout.xy if layout.kind == "given" else layout.xy.astype(np.float32)


def named_columns(args: argparse.Namespace) -> list[str]:
    """The columns that these options name, which are then no features."""
    text_column, others, how = (getattr(args, name, None) for name in _OPTIONS)
    return [name for name in (text_column, *(others or ()), *_map_columns(how)) if name]


def _map_columns(how: str | None) -> list[str]:
    if not how or how in LAYOUTS or Path(how).exists():
        return []
    if len(names := comma_list(how)) != 2:
        raise InputError(
            f"--map {how}: not one of {', '.join(LAYOUTS)}, two columns X,Y, or a file"
        )
    return names


def _layout(how: str | None, carried: dict[str, pa.Array], rows: int) -> str | Floats:
    if not how or how in LAYOUTS:
        return how or "auto"
    if names := _map_columns(how):
        xy = np.column_stack([_numbers(name, carried[find(name, carried)]) for name in names])
    else:
        xy = in_memory(read(how))
    with naming(f"--map {how}"):
        return checked_coordinates(xy, rows)


def _numbers(name: str, column: pa.Array) -> Floats:
    try:
        return column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"--map: column {name!r} must hold numbers ({error})") from error
