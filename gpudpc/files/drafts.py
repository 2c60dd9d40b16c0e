"""A hidden folder for a run's unfinished files, which outlives neither the run nor the next."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gpudpc.errors import InputError

_PREFIX = ".draft-gpudpc-"
_LOCK = "lock"
# What `kill`, a job scheduler or a closed terminal sends. Windows has no SIGHUP.
_TERMINATIONS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def draft_inside(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, and remove it afterwards, also on SIGTERM."""
    fatal = [number for number in _TERMINATIONS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(fatal, _exit), ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            holder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
            stack.callback(shutil.rmtree, holder, ignore_errors=True)
            stack.enter_context(FileLock(holder / _LOCK))
            (holder / "files").mkdir()
        except OSError as error:
            cause = "it is a file" if folder.is_file() else error.strerror
            raise InputError(f"{folder}: cannot write results there: {cause}") from error
        yield holder / "files"


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts of killed runs. The system has released their locks, and no others."""
    for files in folder.glob(f"{_PREFIX}*/files"):
        with suppress(OSError):  # a held lock raises TimeoutError
            with FileLock(files.parent / _LOCK, blocking=False):
                pass
            shutil.rmtree(files.parent)


@contextmanager
def uninterrupted() -> Iterator[None]:
    with _handling([signal.SIGINT, *_TERMINATIONS], signal.SIG_IGN):
        yield


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[..., None] | int) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other gets signals
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _exit(number: int, _: object) -> None:
    raise SystemExit(128 + number)
