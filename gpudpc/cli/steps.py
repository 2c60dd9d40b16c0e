"""What several commands do with the options in `options.py`. Import it inside `run`."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpudpc
from gpudpc import analysis
from gpudpc.cli.terminal import describe, say
from gpudpc.errors import InputError
from gpudpc.files import Dataset, annotations, read, results, write_table
from gpudpc.files.dataset import naming as naming
from gpudpc.files.folder import result_folder

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

MODEL = "model.npz"
REPORT = "report.html"
LABELS = ("labels.csv", "labels.parquet")
CLUSTERS = "clusters.csv"


def read_input(
    args: argparse.Namespace, carry: Sequence[str] = (), expect: Sequence[str] = ()
) -> Dataset:
    """Read INPUT, and say in one line what was read."""
    data = read(
        args.input,
        columns=args.columns,
        id_column=args.id_column,
        distances=args.distances,
        carry=carry,
        expect=expect,
        header=args.header,
        decimal=args.decimal,
        encoding=args.encoding,
    )
    say(data.summary())
    return data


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


def load_model(source: Path) -> tuple["DensityPeaks", Path]:
    """The model in a file or a result folder, and its file."""
    path = source / MODEL if source.is_dir() else source
    if not path.exists():
        raise InputError(f"{path}: no such file; `gpudpc cluster` writes a model")
    with naming(path):
        return gpudpc.load(path), path


@contextmanager
def clustering_folder(args: argparse.Namespace, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Check the result folder, and yield the draft that `write_results` fills."""
    writes = [*LABELS, CLUSTERS, MODEL, REPORT, *results.MATLAB_FILES, *analysis.PCA_FILES]
    with result_folder(args.output, writes=writes, inputs=inputs, force=args.force) as draft:
        yield draft
        names = sorted(path.name for path in draft.iterdir())
    say(f"Wrote {', '.join(names)} to {args.output}.")


def write_results(model: "DensityPeaks", draft: Path, args: argparse.Namespace) -> None:
    """Write a clustering's files, and print its table."""
    clusters = results.cluster_table(model)
    write_table(results.label_table(model), draft / f"labels.{args.format}")
    write_table(clusters, draft / CLUSTERS)
    model.save(draft / MODEL, rows=False if getattr(args, "no_rows", False) else None)
    if args.matlab_files:
        results.write_matlab_files(model, draft)
    if model.pca is not None:
        analysis.write_pca(model.preparation_, annotations.features_of(model), draft)
    say(describe(model, clusters))
    if not args.no_report:
        from gpudpc.plot.report import write_report

        ids, text = annotations.ids_of(model), annotations.carried_of(model)
        write_report(model, draft / REPORT, ids=ids, text=text, model_path=args.output / MODEL)
