"""`gpudpc predict`: labels for new rows, from a saved model."""

import argparse
import warnings

from gpudpc.cli import options
from gpudpc.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_saved_model(parser)
    options.add_input(parser)
    options.add_folder(parser)
    options.add_format(parser)
    options.add_computing(parser)
    options.add_workers(parser)


def run(args: argparse.Namespace) -> None:
    from gpudpc.cli import steps
    from gpudpc.cli.terminal import say
    from gpudpc.files.annotations import columns_of
    from gpudpc.files.folder import result_folder
    from gpudpc.files.results import prediction_table

    model, path = steps.load_model(args.model, compact=True)
    if args.distances == "pairs" or (args.distances and model.metric != "precomputed"):
        raise InputError(
            f"{path}: a model of points takes points, and a model of distances takes a matrix "
            "with a row for each new row and a column for each training row"
        )
    args.distances = None  # that matrix is not square, and is read like any other
    data = steps.read_input(args, expect=columns_of(model))
    name, inputs = f"labels.{args.format}", [path, *data.paths]
    with (
        result_folder(args.output, writes=steps.LABELS, inputs=inputs, force=args.force) as draft,
        steps.dask_client(args) as client,
    ):
        # The reader has matched the columns of a model that was fitted on a data frame.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        if hasattr(model, "set_params"):  # a compact model computes in one way only
            model.set_params(client=client, **steps.parameters(args))
        with steps.naming(data.name):
            table = prediction_table(model, data)
        steps.write_labels(table, draft, args.format)
    halo = table["halo"].sum()
    say(f"Wrote {name} to {args.output}; {halo:,} of {data.n_rows:,} rows are halo.")
