"""`gpudpc compare`: run other clustering methods on the same rows, and score them all."""

import argparse

from gpudpc.cli import options, score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_folder(parser)
    score.add_truth(parser)
    group = parser.add_argument_group("methods")
    group.add_argument(
        "-k", "--n-clusters", type=int, metavar="N", help="(default: the graph method's choice)"
    )
    group.add_argument(
        "--methods",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B,...",
        help="any of classic, graph, kmeans, dbscan, optics, single, complete, average, within "
        "and ward (default: all)",
    )
    group.add_argument(
        "--kmeans-start",
        type=_start,
        metavar="HOW",
        help="k-means++ (the default), random, first, or row numbers from 0, such as 0,59,130",
    )
    group.add_argument(
        "--radius", "--eps", type=float, metavar="X", help="dbscan, optics (default: from the data)"
    )
    group.add_argument(
        "--min-samples", type=int, metavar="N", help="dbscan, optics: rows in a core (default: 5)"
    )
    group.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="rows for the methods that cannot take them all (default: 8000)",
    )
    group.add_argument(
        "--exact", action="store_true", help="score all pairs, not those among 20000 rows"
    )
    score.add_no_replication(group)
    options.add_features(parser)
    options.add_computing(parser)


def run(args: argparse.Namespace) -> None:
    from gpudpc import analysis
    from gpudpc.cli import steps
    from gpudpc.cli.label_source import LabelSource
    from gpudpc.cli.terminal import say
    from gpudpc.files.folder import result_folder

    settings = score.settings_for(analysis.compare, args)
    truth = LabelSource.of(args.truth, args.truth_column, args.input)
    data = steps.read_input(args, carry=truth.carried)
    writes = [*analysis.COMPARISON_FILES, *analysis.PCA_FILES]
    inputs = [*data.paths, *truth.paths]
    with result_folder(args.output, writes=writes, inputs=inputs, force=args.force) as draft:
        classes = truth.values(data)
        with steps.naming(data.name):
            comparison = analysis.compare(data.points, truth=classes, **settings)
        say(f"\n{comparison}\n")
        analysis.write_comparison(comparison, draft, data.ids)
        analysis.write_pca(comparison.data.preparation, data.features, draft)
    say(f"Wrote scores.csv, with every score, and the labels and pictures to {args.output}.")


def _start(text: str) -> str | list[int]:
    numbers = [part.strip() for part in text.split(",")]
    return [int(number) for number in numbers] if all(map(str.isdecimal, numbers)) else text
