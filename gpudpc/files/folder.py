"""A result folder, which holds the whole of a run's results or none of them."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpudpc.errors import InputError
from gpudpc.files.drafts import draft_inside, remove_abandoned, uninterrupted

# Lists what each run wrote, so that the next of its kind removes exactly that.
MANIFEST = "gpudpc.json"


@contextmanager
def result_folder(
    folder: Path, *, writes: Iterable[str], inputs: Iterable[Path] = (), force: bool = False
) -> Iterator[Path]:
    """Yield an empty folder to write to. Its files move into `folder` if the block succeeds.

    `writes` names every file that the command can write. Enter it before the long work: it refuses
    a folder that cannot be written, any loss of `inputs` or of another command's results, and,
    unless `force`, a folder that holds one of these files.
    """
    writes, inputs = set(writes), list(inputs)
    remove_abandoned(folder)
    _replaceable(folder, writes, inputs, force)
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with draft_inside(folder) as draft:
            yield draft
            names = sorted(path.name for path in draft.iterdir())
            writes.update(names)
            earlier = _replaceable(folder, writes, inputs, force)
            manifest = {"files": names, "other_runs": _other_runs(folder, writes)}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
            _publish(draft, earlier, folder)
    except BaseException:
        with suppress(OSError):
            for path in created:
                path.rmdir()
        raise


def _other_runs(folder: Path, writes: set[str]) -> list[list[str]]:
    """The remaining files of each earlier run that left one which this command never writes."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        present = {path.name for path in folder.iterdir()}
        runs = [present & set(run) for run in (manifest["files"], *manifest.get("other_runs", ()))]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return []
    return [sorted(run) for run in runs if not run <= writes]


def _replaceable(folder: Path, writes: set[str], inputs: list[Path], force: bool) -> list[Path]:
    """The files that this run will remove, if it may."""
    earlier = [folder / name for name in sorted(writes) if os.path.lexists(folder / name)]
    for path in earlier:
        if path.is_dir():
            raise InputError(f"{path}: is a folder, where a result file is to go")
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError(f"{path}: is an input and would be lost; choose another folder")
    for run in _other_runs(folder, writes):
        if shared := sorted(writes.intersection(run)):
            raise InputError(
                f"{folder}: holds the results of another command ({', '.join(run)}), and this one "
                f"would replace {', '.join(shared)}; choose another folder"
            )
    if earlier and not force:
        raise InputError(
            f"{folder}: already holds {', '.join(path.name for path in earlier)}; "
            "choose another folder, or replace them with --force"
        )
    return earlier


def _publish(draft: Path, earlier: list[Path], folder: Path) -> None:
    """Old files all go before a new one comes, so even a power cut leaves no mixture."""
    new = sorted(draft.iterdir(), key=lambda path: path.name != MANIFEST)
    for path in new:
        with path.open("rb+") as written:
            os.fsync(written.fileno())
    with uninterrupted():
        for path in earlier:
            path.unlink()
        for path in new:
            path.replace(folder / path.name)
