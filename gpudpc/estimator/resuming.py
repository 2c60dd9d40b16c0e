"""What a checkpoint must match, and what a resumed fit takes over from it."""

from dataclasses import asdict, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.data.validation import fingerprint
from gpudpc.estimator.settings import Settings, choice_of
from gpudpc.pairs.sweep.checkpoint import Checkpoint, CheckpointedSpace
from gpudpc.pairs.sweep.space import Space


def resumable(
    space: Space,
    settings: Settings,
    parameters: dict[str, Any],
    hashes: Ints,
    given: Any,
    shrunk: bool,
) -> tuple[Space, Settings]:
    """The space and settings for a fit that saves its progress, if it has a folder for that.

    The first run's budget, tile and seed hold for later runs, whatever memory and threads they
    find. Only running out of memory (`shrunk`) changes them.
    """
    if parameters["checkpoint"] is None:
        return space, settings
    job = {
        "data": fingerprint(hashes),
        "neighbors or weights": joblib.hash(given),
        **asdict(settings),
        **asdict(choice_of(parameters)),
    }
    if not isinstance(parameters["random_state"], Integral):
        job["seed"] = None
    job = {name: np.asarray(value).item() for name, value in job.items()}
    checkpoint = Checkpoint(Path(parameters["checkpoint"]), job)
    found = {"memory": space.memory, "tile_rows": space.tile_rows}
    plan = {**found, "seed": settings.seed, **checkpoint.plan, **(found if shrunk else {})}
    checkpoint.follow(plan)
    space = replace(space, memory=plan["memory"], tile_rows=plan["tile_rows"])
    saving = CheckpointedSpace(**vars(space), checkpoint=checkpoint)
    return saving, replace(settings, seed=plan["seed"])
