"""`gpudpc compact`: a small model that predicts, and holds no row, id or text."""

import argparse

from gpudpc.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_saved_model(parser)
    options.add_folder(parser)


def run(args: argparse.Namespace) -> None:
    from gpudpc.cli import steps
    from gpudpc.cli.terminal import say
    from gpudpc.files.folder import result_folder

    model, path = steps.load_model(args.model)
    with result_folder(args.output, writes=[steps.MODEL], inputs=[path], force=args.force) as draft:
        with steps.naming(path):
            small = model.compact()
        small.save(draft / steps.MODEL)
        size = (draft / steps.MODEL).stat().st_size
    say(
        f"Wrote {steps.MODEL} to {args.output}: {len(small.prototypes_):,} prototypes of "
        f"{small.n_clusters_:,} clusters, in {size:,} bytes."
    )
