"""A fit that can be killed and run again.

A fit is a fixed series of sweeps. Each long one merges its results into a few arrays, in task
order, so those arrays and a count of tasks are all its progress. A resumed fit does the short
passes again, and takes each long sweep up where it stopped.
"""

import hashlib
import json
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.atomic import replacing
from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError
from gpudpc.pairs.space import Space

LEAST_SECONDS_APART = 10.0
_WORK_TO_SAVING = 20  # so that saving takes at most a twentieth of the time
_FORMAT = "gpudpc checkpoint 1"
_MANIFEST = "gpudpc-checkpoint.json"
_OWN_DRAFT = re.compile(r"\.[0-9a-f]{8}\.gpudpc-(checkpoint\.json|sweep-\d+\.npz)")

State = Sequence[NDArray[Any]]


class Checkpoint:
    """A folder with a manifest, and a file for each long sweep."""

    def __init__(self, folder: Path, job: dict[str, Any]) -> None:
        """`job` names all that decides the result. A folder made for another job is refused."""
        self._folder, self._job = folder, job
        self._history = hashlib.sha256()
        self._sweeps = 0
        self.plan: dict[str, int] = {}  # how the job was cut into tasks when it began
        if folder.exists() and not folder.is_dir():
            raise InputError(f"the checkpoint {folder} is a file; it must be a folder")
        if (folder / _MANIFEST).exists():
            self.plan = self._earlier_plan()
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            if _OWN_DRAFT.fullmatch(path.name):
                path.unlink(missing_ok=True)

    def follow(self, plan: dict[str, int]) -> None:
        self.plan = plan
        with replacing(self._folder / _MANIFEST) as draft:
            draft.write_text(json.dumps({"format": _FORMAT, "job": self._job, "plan": plan}))

    def note(self, value: Any) -> None:
        """Add to the history that a saved sweep must share to be taken up.

        Another backend's rounding can put rows in another order. Those sweeps are then done anew.
        """
        if isinstance(value, np.ndarray):
            self._history.update(repr(value.shape).encode())
            self._history.update(np.ascontiguousarray(value).data)
        elif isinstance(value, partial):
            self.note(value.args)
        elif is_dataclass(value):
            self.note([type(value).__name__, *vars(value).values()])
        elif isinstance(value, Sequence) and not isinstance(value, str):
            self._history.update(b"[%d" % len(value))
            for item in value:
                self.note(item)
        else:
            self._history.update(repr(value).encode())

    def resumed(self, run: Callable[[int], Iterable[Any]], state: State) -> Iterator[Any]:
        """The next sweep's results that `state` does not yet hold. `run` starts at a task."""
        self._sweeps += 1
        path = self._folder / f"gpudpc-sweep-{self._sweeps:03}.npz"
        history = self._history.hexdigest()
        done = saved = _restore(path, history, state)
        due = time.monotonic() + LEAST_SECONDS_APART
        for result in run(done):
            yield result
            # The caller is back for more, so it has merged this one.
            done += 1
            if (now := time.monotonic()) >= due:
                _save(path, history, done, state)
                took = time.monotonic() - now
                saved, due = done, now + max(LEAST_SECONDS_APART, _WORK_TO_SAVING * took)
        if done > saved:
            _save(path, history, done, state)

    def _earlier_plan(self) -> dict[str, int]:
        advice = "remove it, or name another folder"
        try:
            manifest = json.loads((self._folder / _MANIFEST).read_text())
            known, earlier = manifest["format"] == _FORMAT, dict(manifest["job"])
            plan = {name: int(manifest["plan"][name]) for name in ("memory", "tile_rows", "seed")}
        except (ValueError, LookupError, TypeError):
            known = False
        if not known:
            raise InputError(
                f"the checkpoint in {self._folder} is damaged or from another version; {advice}"
            )
        for name, value in self._job.items():
            if earlier.get(name) != value:
                other = f"other settings ({name} was {earlier.get(name)!r})"
                cause = f"other {name}" if name in ("data", "neighbors") else other
                raise InputError(
                    f"the checkpoint in {self._folder} was made from {cause}; {advice}"
                )
        return plan


@dataclass(frozen=True, eq=False)
class CheckpointedSpace(Space):
    checkpoint: Checkpoint

    def select(self, index: Ints) -> Space:
        self.checkpoint.note(index)
        return super().select(index)

    def local(self) -> Space:
        return Space(**{k: v for k, v in vars(self).items() if k != "checkpoint"}).local()

    def map(
        self, work: Callable[..., Any], tasks: Sequence[Any], into: Sequence[Any] = ()
    ) -> Iterable[Any]:
        if not into:
            return super().map(work, tasks)
        self.checkpoint.note([work, tasks, [(array.shape, array.dtype.str) for array in into]])
        return self.checkpoint.resumed(lambda done: Space.map(self, work, tasks[done:]), into)


def _save(path: Path, history: str, done: int, state: State) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *state, history=history, done=done, allow_pickle=False)


def _restore(path: Path, history: str, state: State) -> int:
    """Fill `state`, and say how many tasks it holds. A file that cannot be used holds none."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive["history"].item() != history:
                return 0
            done, saved = int(archive["done"]), [archive[f"arr_{i}"] for i in range(len(state))]
    except (OSError, EOFError, ValueError, LookupError, RuntimeError, zipfile.BadZipFile):
        return 0
    for array, values in zip(state, saved, strict=True):
        array[...] = values
    return done
