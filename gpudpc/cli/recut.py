"""`gpudpc recut`: other clusters from a saved model."""

import argparse
from typing import TYPE_CHECKING

from gpudpc.cli import options
from gpudpc.errors import InputError

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_saved_model(parser)
    options.add_folder(parser)
    options.add_results(parser)
    options.add_cut(parser).add_argument(
        "--centers",
        type=options.comma_list,
        metavar="ID,ID,...",
        help="the centres, by their id in the labels file",
    )
    parser.add_argument(
        "--fingerprint",
        metavar="HEX",
        help="refuse any model but the one that a report was made of",
    )


def run(args: argparse.Namespace) -> None:
    from gpudpc.cli import steps
    from gpudpc.files.annotations import source_of
    from gpudpc.plot.fitted import Fitted

    model, path = steps.load_model(args.model)
    if args.fingerprint and args.fingerprint != Fitted(model).fingerprint:
        raise InputError(
            f"{path}: is another fit (of {source_of(model) or 'unnamed data'}) than the report's; "
            "open the report that lies beside the model you want, and take its command"
        )
    # A folder's own model is an earlier result, and the new one holds all that it held.
    in_place = path.resolve() == (args.output / steps.MODEL).resolve()
    with steps.clustering_folder(args, inputs=[] if in_place else [path]) as draft:
        with steps.naming(path):
            chosen = model.recut(
                n_clusters=args.n_clusters,
                rho_min=args.rho_min,
                delta_min=args.delta_min,
                min_cluster_size=args.min_cluster_size,
                centers=_rows(model, args.centers) if args.centers else None,
            )
        steps.write_results(chosen, draft, args)


def _rows(model: "DensityPeaks", centers: list[str]) -> list[int]:
    import pyarrow as pa
    import pyarrow.compute as pc

    from gpudpc.files.results import row_ids

    ids = row_ids(model).cast(pa.string())
    rows = pc.index_in(pa.array(centers), ids).to_pylist()
    if None in rows:
        raise InputError(f"no row has the id {centers[rows.index(None)]!r}")
    if (densest := int(model.parent_.argmin())) not in rows:
        raise InputError(f"--centers must include the densest row, whose id is {ids[densest]}")
    return rows
