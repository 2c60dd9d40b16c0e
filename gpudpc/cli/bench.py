"""`gpudpc bench`: whole fits on each backend of this machine."""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import Any

from gpudpc.cli import options

_FILES = ("bench.json", "bench.png")
_DTYPES = ("float16", "float32", "float64", "int8")
_METHODS = ("classic", "graph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, required=False)
    options.add_folder(parser, required=False)
    group = parser.add_argument_group("cases")
    group.add_argument(
        "--rows", type=_counts, metavar="N,...", help="(default: 5000,20000, or all of INPUT)"
    )
    group.add_argument(
        "--features",
        type=_counts,
        default=[32, 384],
        metavar="D,...",
        help="of generated data (default: 32,384)",
    )
    group.add_argument(
        "--dtypes", type=_names(_DTYPES), metavar="NAME,...", help=f"of {', '.join(_DTYPES)}"
    )
    group.add_argument(
        "--methods",
        type=_names(_METHODS),
        default=_METHODS,
        metavar="NAME,...",
        help="(default: both)",
    )
    group.add_argument(
        "--backends",
        type=options.comma_list,
        metavar="NAME,...",
        help="such as numpy:fused,torch (default: all that are usable)",
    )
    group.add_argument(
        "--repeats", type=_count, default=1, metavar="N", help="the fastest counts (default: 1)"
    )


def run(args: argparse.Namespace) -> None:
    from gpudpc.benchmark import cases, output
    from gpudpc.benchmark.machine import describe_machine
    from gpudpc.cli.terminal import say
    from gpudpc.files.folder import result_folder

    inputs, paths = _inputs(args)
    folder = args.output and result_folder(
        args.output, writes=_FILES, inputs=paths, force=args.force
    )
    with folder or nullcontext() as draft:
        machine = describe_machine()
        title = f"{machine['processor']}, {machine['cores']} cores"
        say("\n".join([f"{title}; {machine['blas']}", *machine["backends"].values(), ""]))
        say(output.HEADER)
        backends = args.backends or cases.usable_backends()
        runs = []
        for measured in cases.compare_backends(inputs, args.methods, backends, args.repeats):
            say(output.table_line(measured))
            runs.append(measured)
        if draft:
            output.write_json(runs, machine, draft / _FILES[0])
            output.write_plot(runs, title, draft / _FILES[1])


def _inputs(args: argparse.Namespace) -> tuple[list[Any], tuple[Any, ...]]:
    """A function that makes each input, and the files that they read."""
    from gpudpc.benchmark.inputs import generated, leading
    from gpudpc.cli.steps import read_input
    from gpudpc.errors import InputError
    from gpudpc.estimator.inputs import as_rows

    if not args.input:
        grid = product(args.rows or [5000, 20_000], args.features, args.dtypes or ["float32"])
        return [partial(generated, *case) for case in grid], ()
    if args.distances:
        raise InputError("bench times distances as they are computed, so it needs points")
    data = read_input(args)
    rows = as_rows(data.points, least=2)
    cases = product(args.rows or [len(rows)], args.dtypes or [None])
    return [partial(leading, rows, *case) for case in cases], data.paths


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(part.strip()) for part in text.split(",")]


def _names(known: tuple[str, ...]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = options.comma_list(text)
        if not names or not set(names) <= set(known):
            raise argparse.ArgumentTypeError(f"{text!r} is not a list of {', '.join(known)}")
        return names

    return parse
