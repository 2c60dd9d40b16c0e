"""The `gpudpc` command: finds the subcommand, runs it, and turns its end into an exit status.

Each subcommand is a module here with `add_arguments(parser)` and `run(args)`. Only the one that is
called is imported, and it imports its libraries inside `run`, so that `--help` answers at once.
"""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from gpudpc.errors import InputError

COMMANDS = {
    "cluster": "Cluster the rows of a file; write labels, a model and a report.",
    "recut": "Choose other clusters from a saved model, without fitting again.",
    "pick": "Choose the clusters of a saved model with the mouse.",
    "predict": "Give new rows the labels of a saved model.",
    "update": "Add rows to a saved model; its clusters keep their ids.",
    "compact": "Make a small model that predicts, and holds no row, id or text.",
    "compare": "Run other clustering methods on the same rows and score them all.",
    "score": "Score a labelling, with or without true classes.",
    "bench": "Time the backends of this machine.",
    "demo": "Cluster generated data, to see that everything works.",
    "info": "Show the backends found, and why any is missing.",
}
BAD_INPUT = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line and return its exit status."""
    if argv is None:
        _collect_less()
    try:
        args = _parse(sys.argv[1:] if argv is None else list(argv))
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (InputError, OSError, MemoryError) as error:
        cause = " ".join(str(error).splitlines()) or "out of memory"
        print(f"gpudpc: error: {cause}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _collect_less() -> None:
    """Searching the libraries' objects for garbage slows a short run, and finds none."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gpudpc",
        description="Density peaks clustering, on CUDA devices and CPUs.",
        epilog="`gpudpc COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose)
        if argv[:1] == [name]:
            module = import_module(f"gpudpc.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv or ["--help"])


class _Version(argparse.Action):
    """Looks the version up only when asked, as that takes longer than the rest of `--help`."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"gpudpc {version('gpudpc')}")
        parser.exit()


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"gpudpc: warning: {message}", file=sys.stderr)
