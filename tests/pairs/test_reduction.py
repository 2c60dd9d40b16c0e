"""The loop over tiles: accumulators, batches, doubtful rows, workers' states and checkpoints."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpudpc.backends.arrays import to_host
from gpudpc.backends.indexing import put, take
from gpudpc.pairs.sweep import checkpoint, tasks
from gpudpc.pairs.sweep.reduction import Reduction
from gpudpc.pairs.sweep.space import split
from tests import naive
from tests.engines import ENGINES
from tests.pairs.spaces import space_of

RNG = np.random.default_rng(0)
BASE = RNG.normal(size=(60, 9))
# Near-duplicates, whose distances only the finer precisions can tell.
X = np.r_[BASE, BASE[:20] + 1e-3 * BASE[20:40], BASE[40:] * (1 + 3e-7)].astype(np.float32)
NEAREST = np.where(np.eye(len(X)), np.inf, naive.distances(X)).min(axis=1)


@dataclass(frozen=True, eq=False)
class Least(Reduction):
    count: int

    def start(self, backend):
        xp = backend.xp
        return (xp.full(self.count, xp.inf, dtype=xp.float64, device=backend.device),)

    def accepts(self, error):
        return True

    def reduce(self, context, tile, symmetric):
        values = context.backend.kernels.values(tile)
        return [(context.backend.xp.min(values, axis=axis),) for axis in (1, 0)[: 1 + symmetric]]

    def doubtful(self, context, side):
        return side[0] < 1e4 * context.error.absolute

    def update(self, backend, state, partial):
        xp, (rows, least) = backend.xp, partial
        put(state[0], rows, xp.minimum(take(state[0], rows), xp.astype(least, xp.float64)))
        return state

    def merge(self, backend, state, other):
        return (backend.xp.minimum(state[0], other[0]),)


def all_pairs(space):
    blocks = split(0, len(space), space.tile_rows)
    return tasks.diagonal(blocks) + tasks.triangle(blocks)


def nearest(space):
    (least,) = space.fold(Least(len(space)), all_pairs(space))
    return space.geometry.distance(to_host(least))


@pytest.mark.parametrize("tile_rows", [13, 50, 1000])
def test_doubtful_rows_are_settled(engine, tile_rows):
    with space_of(X, engine(tile_rows)) as space:
        assert_allclose(nearest(space), NEAREST, rtol=1e-4)


def test_a_batch_changes_no_bit():
    with space_of(X, ENGINES["numpy-generic"](13)) as space:
        alone, plan = nearest(space), all_pairs(space)
        space.backend.library.asynchronous = True
        assert len(Least(0).batches(space.geometry, space.backend, 1000, plan)) == 1
        (least,) = replace(space, tile_rows=1000).fold(Least(len(X)), plan)
    assert_array_equal(space.geometry.distance(least), alone)


def test_workers_fold_their_own_tasks():
    with space_of(X, ENGINES["numpy-generic"](13)) as space:

        class Workers:
            def fold(self, fold, geometry, plan):
                for part in split(0, len(plan), 4):
                    yield part.stop - part.start, space.of(geometry).fold(fold, plan[part])

        assert_array_equal(nearest(replace(space, executor=Workers())), nearest(space))


def test_a_fold_resumes_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "MIN_SECONDS_APART", 0)
    monkeypatch.setattr(checkpoint, "_WORK_TO_SAVING", 0)
    with space_of(X, ENGINES["strict"](13)) as space:

        def steps():
            saving = checkpoint.Checkpoint(tmp_path, {})
            resumable = checkpoint.CheckpointedSpace(**vars(space), checkpoint=saving)
            return resumable.steps(Least(len(X)), all_pairs(space), None)

        next(done for done, _ in steps() if done == 5)
        resumed = list(steps())
        assert resumed[0][0] == 5
        assert_array_equal(space.geometry.distance(to_host(resumed[-1][1][0])), nearest(space))
