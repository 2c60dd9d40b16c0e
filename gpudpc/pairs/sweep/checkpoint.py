"""A fit that can be killed and run again.

A fit is a fixed series of sweeps. Each long one folds its results into a state, in task
order, so that state and a count of tasks are all its progress. A resumed fit does the short
passes again, and takes each long sweep up where it stopped.
"""

import hashlib
import json
import re
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from array_api_compat import is_array_api_obj

from gpudpc.atomic import replacing
from gpudpc.backends.arrays import Array, to_host
from gpudpc.errors import InputError
from gpudpc.pairs.sweep.fold import Fold, State, on_device
from gpudpc.pairs.sweep.space import Space

MIN_SECONDS_APART = 10.0
_WORK_TO_SAVING = 20  # so that saving takes at most a twentieth of the time
_FORMAT = "gpudpc checkpoint 2"
_MANIFEST = "gpudpc-checkpoint.json"
_OWN_DRAFT = re.compile(r"\.[0-9a-f]{8}\.gpudpc-(checkpoint\.json|sweep-\d+\.npz)")

type Steps = Iterator[tuple[int, State]]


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
        if is_array_api_obj(value):
            self._history.update(repr(tuple(value.shape)).encode())
            self._history.update(np.ascontiguousarray(to_host(value)).data)
        elif is_dataclass(value):
            self.note([type(value).__name__, *vars(value).values()])
        elif isinstance(value, Sequence) and not isinstance(value, str):
            self._history.update(b"[%d" % len(value))
            for item in value:
                self.note(item)
        else:
            self._history.update(repr(value).encode())

    def resumed(self, run: Callable[[int, State | None], Steps]) -> Steps:
        """The next sweep's steps, saved now and then. `run` starts at a task and a state."""
        self._sweeps += 1
        path = self._folder / f"gpudpc-sweep-{self._sweeps:03}.npz"
        history = self._history.hexdigest()
        first, state = _restore(path, history)
        done = saved = first
        due = time.monotonic() + MIN_SECONDS_APART
        for count, latest in run(first, state):
            done, state = first + count, latest
            if done > saved and (now := time.monotonic()) >= due:
                _save(path, history, done, state)
                took = time.monotonic() - now
                saved, due = done, now + max(MIN_SECONDS_APART, _WORK_TO_SAVING * took)
            yield done, state
        if done > saved and state is not None:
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

    def select(self, index: Array) -> Space:
        self.checkpoint.note(index)
        return super().select(index)

    def local(self) -> Space:
        return Space(**{k: v for k, v in vars(self).items() if k != "checkpoint"}).local()

    def steps(self, fold: Fold, tasks: Sequence[Any], state: State | None) -> Steps:
        if not fold.resumable:
            return super().steps(fold, tasks, state)
        self.checkpoint.note([fold, tasks])

        def run(done: int, saved: State | None) -> Steps:
            start = state if saved is None else on_device(self.backend, saved)
            return Space.steps(self, fold, tasks[done:], start)

        return self.checkpoint.resumed(run)


def _save(path: Path, history: str, done: int, state: State) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *map(to_host, state), history=history, done=done, allow_pickle=False)


def _restore(path: Path, history: str) -> tuple[int, State | None]:
    """How many tasks the saved state holds, and that state. A file of no use holds none."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive["history"].item() != history:
                return 0, None
            state = tuple(archive[f"arr_{place}"] for place in range(len(archive) - 2))
            return int(archive["done"]), state
    except (OSError, EOFError, ValueError, LookupError, RuntimeError, zipfile.BadZipFile):
        return 0, None
