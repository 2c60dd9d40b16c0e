"""`gpudpc demo`: a whole run on generated data, with no download and no file."""

import argparse
import time

from gpudpc.cli import options

_ROWS, _FEATURES, _GROUPS = 3000, 64, 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_folder(parser, required=False)
    options.add_results(parser)
    options.add_computing(parser)
    parser.epilog = "Without -o, nothing is written."


def run(args: argparse.Namespace) -> None:
    from sklearn.metrics import adjusted_rand_score

    from gpudpc import DensityPeaks
    from gpudpc.cli import steps
    from gpudpc.cli.terminal import describe, say
    from gpudpc.files.results import cluster_table
    from gpudpc.samples import blobs

    points, groups = blobs(_ROWS, _FEATURES, clusters=_GROUPS)
    say(f"Generated {_ROWS:,} rows of {_FEATURES} features in {_GROUPS} groups.")
    start = time.perf_counter()
    model = DensityPeaks(**steps.parameters(args)).fit(points)
    seconds = time.perf_counter() - start
    if args.output:
        with steps.clustering_folder(args) as draft:
            steps.write_results(model, draft, args)
    else:
        say(describe(model, cluster_table(model)))
    say(
        f"The fit took {seconds:.2f} s and was not told the count. Agreement with the groups "
        f"(adjusted Rand index): {adjusted_rand_score(groups, model.labels_):.3f}.\n"
        "For your own data: gpudpc cluster FILE -o results"
    )
