"""`gpudpc update`: add rows to a saved model, whose clusters keep their ids."""

import argparse
import warnings
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudpc.cli import options
from gpudpc.errors import InputError

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks
    from gpudpc.files import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_saved_model(parser)
    options.add_input(parser)
    options.add_folder(parser)
    options.add_results(parser)
    options.add_weights(parser)
    options.add_computing(parser)
    options.add_workers(parser)


def run(args: argparse.Namespace) -> None:
    from gpudpc.cli import steps
    from gpudpc.cli.terminal import say
    from gpudpc.files import annotations, write_table

    model, path = steps.load_model(args.model)
    if args.distances or model.metric == "precomputed":
        raise InputError(f"{path}: update needs features; cluster the whole distances again")
    # The report's options speak of the old rows and the new together, so they are checked later.
    reading = argparse.Namespace(**{k: v for k, v in vars(args).items() if k != "map"})
    data, weights = steps.read_weighted(reading, expect=annotations.columns_of(model))
    whole = _with_earlier_columns(model, data)
    in_place = path.resolve() == (args.output / steps.MODEL).resolve()
    inputs = [*data.paths, *([] if in_place else [path])]
    with steps.clustering_folder(args, inputs) as draft, steps.dask_client(args) as client:
        # The reader has matched the columns of a model that was fitted on a data frame.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        model.set_params(client=client, **steps.parameters(args))
        with steps.naming(data.name):
            later = model.update(data.points, weights)
        annotations.annotate(later, whole)
        for name in {"text_column", "report_columns"} & model.annotations_.keys():
            later.annotations_[name] = model.annotations_[name]
        write_table(later.changes_, draft / steps.CHANGES)
        steps.write_results(later, draft, args)
        counts = Counter(later.changes_["change"])
        changes = ", ".join(f"{count} {change}" for change, count in counts.items())
        say(f"Clusters: {changes}. The model file holds all {len(later.rho_):,} rows.")


def _with_earlier_columns(model: "DensityPeaks", data: "Dataset") -> "Dataset":
    """The ids and carried columns of all rows. A column is empty where a file lacked it."""
    import pyarrow as pa

    from gpudpc.files.annotations import carried_of, ids_of

    def joined(first: Any, second: Any) -> Any:
        first = pa.nulls(old, second.type) if first is None else first
        second = pa.nulls(data.n_rows, first.type) if second is None else second
        common = first.type if first.type == second.type else pa.large_string()
        return pa.concat_arrays([first.cast(common), second.cast(common)])

    old, ids, carried = len(model.rho_), ids_of(model), carried_of(model)
    if ids is not None and data.ids is None:
        raise InputError(f"{data.name}: has no ids, but the model's rows do; give --id-column")
    if data.ids is not None:
        ids = joined(pa.array(range(old)) if ids is None else ids, data.ids)
        if len(ids.unique()) < len(ids.slice(0, old).unique()) + len(data.ids.unique()):
            warnings.warn("some of the new rows have ids that the model holds", stacklevel=1)
    names = dict.fromkeys([*carried, *data.carried])
    carried = {name: joined(carried.get(name), data.carried.get(name)) for name in names}
    return replace(data, ids=ids, carried=carried, features=None, vector="", paths=())
