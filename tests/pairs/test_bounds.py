"""The two bounds that let the sweep take short cuts: on rounding, and on the distance to a list."""

import numpy as np
import pytest

from gpudpc.backends.arrays import to_host
from gpudpc.backends.choose import choose
from gpudpc.pairs.ivf.bounds import list_gaps, row_bounds
from gpudpc.pairs.ivf.lists import build_lists
from gpudpc.samples import blobs
from tests.pairs.spaces import space_of

KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "pixels": lambda rng, shape: rng.integers(256, size=shape) * (rng.random(shape) < 0.5),
    "signs": lambda rng, shape: 0.3 * rng.choice([-1, 1], size=shape),
    "two far groups": lambda rng, shape: (
        rng.normal(size=shape) + 77.7 * rng.choice(2, (shape[0], 1))
    ),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
}


def exact_values(space):
    rows, columns = np.indices((len(space), len(space))).reshape(2, -1)
    return space.pair_values(rows, columns).reshape(len(space), -1)


@pytest.mark.parametrize("d", [1, 3, 40, 1536])
@pytest.mark.parametrize("kind", KINDS)
def test_tiles_keep_within_their_error_bound(engine, kind, d):
    X = KINDS[kind](np.random.default_rng(d), (40, d)).astype(np.float32)
    with space_of(X, engine(400)) as space:
        exact, everything = exact_values(space), slice(0, len(X))
        operand = space.geometry.reference_operand(space.backend, everything)
        for precision in space.geometry.precisions[:-1]:
            values = to_host(space.backend.kernels.values(operand.tile(everything, precision)))
            absolute, relative = operand.error(precision)
            assert np.all(np.abs(values - exact) <= float(absolute) + relative * exact)


@pytest.mark.parametrize("d", [2, 50])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_no_pair_is_below_its_bound(metric, d):
    X, _ = blobs(400, d, clusters=6)
    with space_of(X + 3, choose("numpy", 0, 0), metric) as space:
        lists = build_lists(space, 12, np.random.default_rng(0))
        space = space.select(lists.order)
        exact, gaps = exact_values(space), list_gaps(space, lists)
        bounds = row_bounds(space, lists, space, lists)
    for list_id, span in enumerate(lists.spans):
        least = exact[span].min(axis=0, initial=np.inf)
        assert np.all(bounds[list_id] <= least)
        assert np.all(np.repeat(gaps[list_id], lists.sizes) <= least)
    assert np.mean(gaps > 0) > 0.5
