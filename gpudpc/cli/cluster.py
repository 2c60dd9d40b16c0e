"""`gpudpc cluster`: from a file to labels, a model and a report."""

import argparse
from pathlib import Path

from gpudpc.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_folder(parser)
    options.add_results(parser)
    parser.add_argument(
        "--no-rows",
        action="store_true",
        help="the model file holds where the input lies, and none of its rows, texts or columns",
    )
    options.add_cut(parser)
    method = options.add_method(parser)
    options.add_weights(method)
    method.add_argument(
        "--halo-share",
        type=float,
        metavar="SHARE",
        help="graph method: flag this share of rows as halo (default: from the data)",
    )
    method.add_argument(
        "--neighbors",
        type=Path,
        metavar="FILE",
        help="each row's nearest rows, found already: a matrix of row numbers from 0",
    )
    options.add_features(parser)
    options.add_computing(parser).add_argument(
        "--checkpoint", type=Path, metavar="DIR", help="save progress here, and resume from it"
    )
    options.add_workers(parser)


def run(args: argparse.Namespace) -> None:
    import gpudpc
    from gpudpc.cli import steps
    from gpudpc.files import in_memory, read
    from gpudpc.files.annotations import annotate

    data, weights = steps.read_weighted(args)
    neighbors = read(args.neighbors) if args.neighbors else None
    parameters = steps.parameters(args)
    if args.matlab_files and parameters.get("method", "auto") == "auto":
        parameters["method"] = "classic"
    inputs = [*data.paths, *(neighbors.paths if neighbors else ())]
    with steps.clustering_folder(args, inputs) as draft, steps.dask_client(args) as client:
        model = gpudpc.DensityPeaks(client=client, **parameters)
        with steps.naming(data.name):
            graph = in_memory(neighbors) if neighbors else None
            model.fit(data.points, sample_weight=weights, neighbors=graph)
        annotate(model, data)
        steps.write_results(model, draft, args)
