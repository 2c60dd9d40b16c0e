"""A result folder, which holds the whole of one run's results or none of them."""

import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpudpc.errors import InputError

# Lists what a run wrote, so that the next one removes exactly that and none of the user's files.
MANIFEST = "gpudpc.json"


@contextmanager
def result_folder(
    folder: Path, *, writes: Iterable[str], inputs: Iterable[Path] = (), force: bool = False
) -> Iterator[Path]:
    """Yield an empty folder to write to. Its files move into `folder` if the block succeeds.

    Enter it before the long work: it refuses a folder that cannot be written, one that holds
    earlier results or a file named in `writes` (unless `force`), and any loss of `inputs`.
    """
    inputs = list(inputs)
    _check_replaceable(_in_the_way(folder, writes), inputs, force)
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        with _draft_inside(folder) as draft:
            yield draft
            names = sorted(path.name for path in draft.iterdir())
            (draft / MANIFEST).write_text(json.dumps({"files": names}, indent=1), "utf-8")
            earlier = _in_the_way(folder, names)
            _check_replaceable(earlier, inputs, force)
            _publish(draft, earlier, folder)
    except BaseException:
        with suppress(OSError):
            for path in created:
                path.rmdir()
        raise


@contextmanager
def _draft_inside(folder: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"{folder}: cannot write results there: {cause}") from error
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _in_the_way(folder: Path, writes: Iterable[str]) -> list[Path]:
    """The last run's files, and any others with the name of a new one. The manifest comes last."""
    if not folder.is_dir():
        return []
    names = {MANIFEST, *writes}
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        names.update(json.loads((folder / MANIFEST).read_bytes())["files"])
    found = (path for path in folder.iterdir() if path.name in names)
    return sorted(found, key=lambda path: (path.name == MANIFEST, path.name))


def _check_replaceable(earlier: list[Path], inputs: list[Path], force: bool) -> None:
    for path in earlier:
        if path.is_dir():
            raise InputError(f"{path}: is a folder, where a result file is to go")
        if path.exists() and any(path.samefile(source) for source in inputs):
            raise InputError(f"{path}: is an input and would be lost; choose another folder")
    if earlier and not force:
        raise InputError(
            f"{earlier[0].parent}: already holds {', '.join(path.name for path in earlier)}; "
            "choose another folder, or replace them with --force"
        )


def _publish(draft: Path, earlier: list[Path], folder: Path) -> None:
    """Old files all go before a new one comes, so even a power cut leaves no mixture."""
    new = sorted(draft.iterdir(), key=lambda path: path.name != MANIFEST)
    for path in new:
        with path.open("rb+") as written:
            os.fsync(written.fileno())
    with _uninterrupted():
        for path in earlier:
            path.unlink()
        for path in new:
            path.replace(folder / path.name)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # Ctrl-C reaches the main thread only
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
