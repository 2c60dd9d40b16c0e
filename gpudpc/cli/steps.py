"""What several commands do with the options in `options.py`. Import it inside `run`."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpudpc
from gpudpc import analysis
from gpudpc.backends.arrays import to_host
from gpudpc.cli.options import reader_options
from gpudpc.cli.report_steps import ReportPlan, named_columns
from gpudpc.cli.terminal import describe, say
from gpudpc.errors import InputError
from gpudpc.files import Dataset, annotations, read, results, write_table
from gpudpc.files.dataset import naming as naming
from gpudpc.files.folder import result_folder
from gpudpc.files.tables import looks_like_formula
from gpudpc.topics import name_clusters
from gpudpc.topics.texts import cells

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

MODEL = "model.npz"
REPORT = "report.html"
LABELS = ("labels.csv", "labels.parquet")
CLUSTERS = "clusters.csv"
CHANGES = "changes.csv"


def read_input(
    args: argparse.Namespace, carry: Sequence[str] = (), expect: Sequence[str] = ()
) -> Dataset:
    """Read INPUT, and say in one line what was read."""
    carry = [*carry, *named_columns(args)]
    data = read(args.input, carry=carry, expect=expect, **reader_options(args))
    say(data.summary())
    if "map" in args:
        ReportPlan.of(args, data.carried, data.n_rows)  # refuse now what would fail after the fit
    return data


def read_weighted(args: argparse.Namespace, expect: Sequence[str] = ()) -> tuple[Dataset, Any]:
    """INPUT, and its --weight-column or None."""
    name = args.weight_column
    data = read_input(args, [name] if name else [], expect)
    return data, data.carried[name] if name else None


def parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The parameters of `DensityPeaks` that the command line gives."""
    names = gpudpc.DensityPeaks().get_params()
    given = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    if getattr(args, "distances", None):
        if "metric" in given:
            raise InputError("--metric measures points, and with --distances there are none")
        given["metric"] = "precomputed"
    return given


def dask_client(args: argparse.Namespace) -> AbstractContextManager[Any]:
    """Yields the client that --scheduler, --devices or --workers ask for, or else None."""
    if args.scheduler is None and args.devices is None and args.workers is None:
        return nullcontext()
    from gpudpc.distributed import connect

    return connect(scheduler=args.scheduler, devices=args.devices, workers=args.workers)


def load_model(source: Path, compact: bool = False) -> tuple["DensityPeaks", Path]:
    """The model in a file or a result folder, and its file. `compact` admits such a model."""
    path = source / MODEL if source.is_dir() else source
    if not path.exists():
        raise InputError(f"{path}: no such file; `gpudpc cluster` writes a model")
    with naming(path):
        model = gpudpc.load(path)
    if not compact and not isinstance(model, gpudpc.DensityPeaks):
        raise InputError(f"{path}: is a compact model, which only predicts; give the full one")
    return model, path


@contextmanager
def clustering_folder(args: argparse.Namespace, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Check the result folder, and yield the draft that `write_results` fills."""
    writes = [*LABELS, CLUSTERS, CHANGES, MODEL, REPORT, *results.MATLAB_FILES, *analysis.PCA_FILES]
    with result_folder(args.output, writes=writes, inputs=inputs, force=args.force) as draft:
        yield draft
        names = sorted(path.name for path in draft.iterdir())
    say(f"Wrote {', '.join(names)} to {args.output}.")


def write_results(model: "DensityPeaks", draft: Path, args: argparse.Namespace) -> None:
    """Write a clustering's files, and print its table."""
    plan = ReportPlan.kept_in(model, args)
    names = examples = None
    if (texts := plan.columns.get(plan.text_column)) is not None:
        names, examples = name_clusters(model, texts), cells(texts, to_host(model.centers_))
    clusters = results.cluster_table(model, names)
    write_table(clusters, draft / CLUSTERS)
    model.save(draft / MODEL, rows=False if getattr(args, "no_rows", False) else None)
    if args.matlab_files:
        results.write_matlab_files(model, draft)
    if model.pca is not None:
        analysis.write_pca(model.preparation_, annotations.features_of(model), draft)
    say(describe(model, clusters, examples))
    map_xy = None if args.no_report else plan.write_page(model, draft / REPORT)
    write_labels(results.label_table(model, map_xy), draft, args.format)


def write_labels(table: dict[str, Any], draft: Path, suffix: str) -> None:
    """Write the labels. Ids that CSV must escape would spoil a join, so Parquet is then added."""
    write_table(table, draft / f"labels.{suffix}")
    if suffix == "csv" and len(escaped := table["id"].filter(looks_like_formula(table["id"]))):
        write_table(table, draft / "labels.parquet")
        say(
            f"Ids that a spreadsheet would run as formulas ({len(escaped):,}, such as "
            f"{escaped[0].as_py()!r}) have a ' in front in CSV. labels.parquet has the exact ids."
        )
