"""`gpudpc score`: score a labelling, with or without true classes."""

import argparse
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from gpudpc.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_folder(parser, required=False)
    parser.add_argument(
        "--labels",
        required=True,
        metavar="SOURCE",
        help="a column of INPUT, a file with a label for each row, or a result folder; -1 is noise",
    )
    parser.add_argument(
        "--label-column", metavar="NAME", help="in a file of labels (default: label)"
    )
    add_truth(parser)
    group = parser.add_argument_group("scores")
    group.add_argument(
        "--sample", type=int, metavar="N", help="score the pairs among N rows (default: all)"
    )
    group.add_argument(
        "--replicate",
        metavar="METHOD",
        help="the method, of those in `gpudpc compare`, that clusters the halves (default: graph)",
    )
    add_no_replication(group)
    options.add_features(parser)
    options.add_computing(parser)


def add_truth(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--truth",
        metavar="SOURCE",
        help="the true classes: a column of INPUT, which is then no feature, or a file",
    )
    parser.add_argument(
        "--truth-column", metavar="NAME", help="in a file of true classes (default: label)"
    )


def add_no_replication(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--no-replication",
        dest="replicate",
        action="store_false",
        default=None,
        help="do not cluster two halves",
    )


def run(args: argparse.Namespace) -> None:
    from gpudpc import analysis
    from gpudpc.cli import steps
    from gpudpc.cli.label_source import LabelSource
    from gpudpc.cli.terminal import say
    from gpudpc.files.folder import result_folder

    settings = settings_for(analysis.score, args)
    labels = LabelSource.of(args.labels, args.label_column, args.input)
    truth = LabelSource.of(args.truth, args.truth_column, args.input)
    data = steps.read_input(args, carry=list(dict.fromkeys(labels.carried + truth.carried)))
    inputs = [*data.paths, *labels.paths, *truth.paths]
    with (
        result_folder(args.output, writes=analysis.SCORE_FILES, inputs=inputs, force=args.force)
        if args.output
        else nullcontext()
    ) as draft:
        columns = labels.values(data), truth.values(data)
        with steps.naming(data.name):
            scores = analysis.score(data.points, *columns, **settings)
        say(f"\n{scores}")
        if draft is not None:
            analysis.write_scores(scores, draft)
    if args.output:
        say(f"Wrote scores.csv, and the scores of each cluster, to {args.output}.")


def settings_for(function: Callable[..., Any], args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given and that `function` takes."""
    from gpudpc.cli import steps

    given = vars(args) | steps.parameters(args)
    names = inspect.signature(function).parameters.keys() - {"labels", "truth"}
    return {name: given[name] for name in names if given.get(name) is not None}
