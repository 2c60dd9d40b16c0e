"""Groups of options that several commands share. `steps.py` acts on them."""

import argparse
import csv
from pathlib import Path
from typing import Any

from gpudpc.cli.report_options import add_report

SCALINGS = ("standard", "minmax", "range", "unit")


def add_input(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """INPUT, and the options that `reader_options` collects."""
    parser.add_argument(
        "input",
        nargs="+" if required else "*",
        metavar="INPUT",
        help="a table (CSV or other text, Parquet, Arrow, JSON, .xlsx, ARFF), arrays (.npy, .npz, "
        "safetensors, .pt, .mat, HDF5, Zarr, .h5ad, .fvecs, .fbin and the like) or word vectors; "
        "or shards of one kind: several files, a folder or a glob",
    )
    group = parser.add_argument_group("input")
    group.add_argument(
        "--columns",
        type=comma_list,
        metavar="A,B,...",
        help="the columns to use, or the array of a file that holds several "
        "(default: the vector column, or else the numeric columns that are not ids or labels)",
    )
    group.add_argument("--id-column", metavar="NAME", help="the column that names each row")
    group.add_argument(
        "--distances",
        choices=("pairs", "matrix"),
        help="INPUT holds distances: `i j distance` lines, a square or condensed matrix, "
        "or a sparse neighbour graph",
    )
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a text table starts with column names (default: detected)",
    )
    group.add_argument(
        "--separator",
        metavar="CHAR",
        help="between a text table's cells: a character, `tab` or `space` (default: detected)",
    )
    group.add_argument(
        "--decimal",
        choices=("point", "comma"),
        help="the decimal mark of a text table (default: detected)",
    )
    group.add_argument(
        "--encoding", metavar="NAME", help="of a text table that is not Unicode or Windows-1252"
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the fullest)")


def reader_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `gpudpc.files.read` that the command line gives."""
    names = "columns id_column distances header separator decimal encoding sheet"
    return {name: getattr(args, name, None) for name in names.split()}


def add_saved_model(parser: argparse.ArgumentParser) -> None:
    """MODEL."""
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a model.npz, or the result folder that holds it"
    )


def add_folder(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """-o and --force."""
    parser.add_argument(
        "-o", "--output", type=Path, required=required, metavar="DIR", help="the result folder"
    )
    parser.add_argument("--force", action="store_true", help="replace earlier results in DIR")


def add_format(parser: argparse.ArgumentParser) -> None:
    """--format."""
    parser.add_argument(
        "--format", choices=("csv", "parquet"), default="csv", help="of the labels (default: csv)"
    )


def add_results(parser: argparse.ArgumentParser) -> None:
    """--format, --matlab-files and the report's options: what `steps.write_results` needs."""
    add_format(parser)
    parser.add_argument("--no-report", action="store_true", help="do not write report.html")
    parser.add_argument(
        "--matlab-files",
        action="store_true",
        help="also write DECISION_GRAPH and CLUSTER_ASSIGNATION, as the original program does",
    )
    add_report(parser)


def add_cut(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """-k, --rho-min, --delta-min and --min-cluster-size."""
    group = parser.add_argument_group("choice of clusters (default: from the data)")
    group.add_argument("-k", "--n-clusters", type=int, metavar="N", help="exactly this many")
    group.add_argument("--rho-min", type=float, metavar="X", help="classic: centres are denser")
    group.add_argument(
        "--delta-min", type=float, metavar="X", help="classic: centres lie further from denser rows"
    )
    group.add_argument(
        "--min-cluster-size", type=int, metavar="N", help="when the count comes from the data"
    )
    return group


def add_method(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """--method and the parameters of each method."""
    group = parser.add_argument_group("method")
    group.add_argument(
        "--method",
        choices=("auto", "classic", "graph"),
        help="classic: the 2014 paper; graph: peaks linked on the neighbour graph (default: auto)",
    )
    group.add_argument(
        "--kernel", choices=("gaussian", "cutoff", "knn"), help="classic (default: gaussian)"
    )
    group.add_argument("--dc", type=float, metavar="X", help="classic: the radius")
    group.add_argument(
        "--percent", type=float, metavar="P", help="classic: pairs within the radius (default: 2)"
    )
    group.add_argument("--n-neighbors", type=int, metavar="N", help="graph method and knn kernel")
    group.add_argument(
        "--exact", action="store_true", help="no sampling and no approximate neighbours"
    )
    group.add_argument("--label-halo", action="store_true", help="label halo rows -1")
    return group


def add_weights(group: argparse._ActionsContainer) -> None:
    """--weight-column: what `steps.read_weighted` needs."""
    group.add_argument(
        "--weight-column", metavar="NAME", help="a column that says how many times each row counts"
    )


def add_features(parser: argparse.ArgumentParser) -> None:
    """--metric, --scale and --pca."""
    group = parser.add_argument_group("features")
    group.add_argument(
        "--metric",
        choices=("euclidean", "cosine", "manhattan", "hamming"),
        help="hamming: on booleans, or on bits packed in bytes (default: euclidean)",
    )
    group.add_argument(
        "--scale",
        type=_scaling,
        metavar="HOW",
        help=f"{', '.join(SCALINGS)}, or a divisor for each column, such as 1,10,255",
    )
    group.add_argument(
        "--pca",
        type=_components,
        metavar="N",
        help="keep N principal components, or this share of the variance if below 1",
    )


def add_computing(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """--backend, --memory, --progress and --random-state."""
    group = parser.add_argument_group("computing")
    group.add_argument(
        "--backend", choices=("auto", "numpy", "cupy", "torch"), help="(default: auto)"
    )
    group.add_argument("--memory", type=_size, metavar="SIZE", help="working memory, such as 2GB")
    group.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="progress bars on long fits (default: in a terminal)",
    )
    group.add_argument("--random-state", "--seed", type=int, metavar="N", help="(default: 0)")
    return group


def add_workers(parser: argparse.ArgumentParser) -> None:
    """--scheduler, --devices and --workers: what `steps.dask_client` needs."""
    group = parser.add_argument_group("Dask (needs the extra `dask`)")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--scheduler", metavar="ADDRESS", help="compute on this running cluster")
    choice.add_argument("--devices", metavar="all", help="start one local worker for each GPU")
    choice.add_argument("--workers", type=int, metavar="N", help="start N local CPU workers")


def comma_list(text: str) -> list[str]:
    """Names with commas between them. As in CSV, a name in quotation marks may contain one."""
    return next(csv.reader([text], skipinitialspace=True), [])


def _scaling(text: str) -> str | list[float]:
    if text in SCALINGS:
        return text
    try:
        return [float(divisor) for divisor in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not one of {', '.join(SCALINGS)}, nor numbers separated by commas"
        ) from None


def _components(text: str) -> int | float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a count nor a share") from None


def _size(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
