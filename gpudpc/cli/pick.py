"""`gpudpc pick`: choose the clusters of a saved model with the mouse."""

import argparse
from contextlib import suppress

from gpudpc.cli import options
from gpudpc.cli.terminal import say
from gpudpc.errors import InputError


class _NothingChosenError(Exception):
    """Leaves the result folder as it was."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_saved_model(parser)
    options.add_folder(parser, required=False)
    options.add_results(parser)
    parser.epilog = (
        "Closing the window keeps the last choice in DIR, by default `picked` beside the model."
    )


def run(args: argparse.Namespace) -> None:
    from matplotlib import pyplot

    from gpudpc.cli import steps
    from gpudpc.plot.picker import Picker, takes_mouse

    model, path = steps.load_model(args.model)
    if not takes_mouse():
        raise InputError(
            f"{path}: no window can open here, for want of a screen or of Tk or Qt. Open "
            "report.html in a browser and run the `gpudpc recut` command that it shows, or "
            "connect with `ssh -X`."
        )
    args.output = args.output or path.parent / "picked"
    with suppress(_NothingChosenError), steps.clustering_folder(args, inputs=[path]) as draft:
        with steps.naming(path):
            picker = Picker(model)
        say(f"Close the window to keep your choice in {args.output}.")
        pyplot.show(block=True)
        if not picker.choice:
            say("Nothing was chosen, so nothing is written.")
            raise _NothingChosenError
        flags = (f"--{name.replace('_', '-')} {value}" for name, value in picker.choice.items())
        say(f"Chosen: {' '.join(flags)}")
        steps.write_results(picker.model, draft, args)
