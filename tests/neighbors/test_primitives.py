import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gpudpc.backends.arrays import to_host
from gpudpc.backends.search import search_kernels
from gpudpc.backends.search.keys import EMPTY, keys_of, rows_of, values_of
from gpudpc.backends.search.members import Lists, Members
from gpudpc.backends.tiles import Frame
from tests.neighbors.truth import rng

SHAPES = [(1, 70), (40, 1), (2, 2), (9, 33), (140, 130)]  # each list's queries and references
METRICS = {"sqeuclidean": (False, True), "cosine": (True, True), "cityblock": (False, False)}


def searched(backend, X, metric, count, bound=np.inf):
    """For each member of each side: the keys found, and the true values to its list's others."""
    unit, squared = METRICS[metric]
    ids = [[rng(i).choice(len(X), n, False) for i, n in enumerate(s)] for s in np.transpose(SHAPES)]

    def members(lists):
        flat = backend.asarray(np.concatenate(lists).astype(np.int32))
        bounds = backend.asarray(np.full(flat.shape[0], bound))
        return Members(backend.asarray(X), flat, flat, np.cumsum([0, *map(len, lists)]), bounds)

    lists = Lists(*map(members, ids), Frame(1.0, unit, unit), squared, skip_own=True)
    with backend.library.running():
        found = [
            to_host(keys) for keys in search_kernels(backend.kernels).search(lists, count, 100)
        ]
    D = cdist(X, X, metric) * (1 + unit)
    np.fill_diagonal(D, np.inf)
    for keys, ours, theirs in zip(found, ids, ids[::-1], strict=True):
        wanted = [(row, others) for rows, others in zip(ours, theirs, strict=True) for row in rows]
        for held, (row, others) in zip(keys[:, :count], wanted, strict=True):
            yield held[held != EMPTY], D[row], np.sort(D[row, others])[:count]


@pytest.mark.parametrize(("features", "count"), [(1, 1), (5, 30), (67, 7), (8, 70)])
@pytest.mark.parametrize("metric", METRICS)
def test_each_member_gets_the_nearest_of_its_list(engine, metric, features, count):
    X = rng().normal(3, size=(200, features + (metric == "cosine"))).astype(np.float32)
    for keys, values, nearest in searched(engine(), X, metric, count):
        assert_allclose(values_of(keys), nearest[nearest < np.inf], rtol=5e-3, atol=1e-12)
        assert_allclose(values_of(keys), values[rows_of(keys)], rtol=5e-3, atol=1e-12)


def test_nothing_under_a_bound_is_left_out(engine):
    X = rng().normal(size=(200, 3)).astype(np.float32)
    for keys, _, nearest in searched(engine(), X, "sqeuclidean", 10, bound=1.0):
        wanted = nearest[nearest < 0.999]
        assert_allclose(values_of(keys)[: len(wanted)], wanted, rtol=5e-3)


@pytest.mark.parametrize("spread", [1e-1, 1e-3, 1e-5])
def test_tight_groups_far_apart_keep_their_digits(engine, spread):
    X = 100 + rng().normal(size=(4, 20)).repeat(50, axis=0) + rng(1).normal(0, spread, (200, 20))
    for keys, _, nearest in searched(engine(), X, "sqeuclidean", 5):
        assert_allclose(values_of(keys), nearest[nearest < np.inf], rtol=5e-3)


@pytest.mark.parametrize("count", [1, 8, 30, 100])
def test_merging_keeps_each_rows_least_key_in_any_order(engine, count):
    backend, draw = engine(), rng()
    kernels, slots = search_kernels(backend.kernels), draw.choice([0, 0, 0, 2, 3, 5], 60)
    rows = np.array([draw.choice(90, 6, False) for _ in slots])
    keys = np.sort(keys_of(draw.choice([0, 1e-300, 0.5, 0.6, 7, np.inf], rows.shape), rows))
    expected = np.full((6, count), EMPTY)
    for slot in set(slots):
        every = np.sort(keys[slots == slot], axis=None)
        least = np.sort(every[np.unique(rows_of(every), return_index=True)[1]])[:count]
        expected[slot, : len(least)] = least
    for order in (np.arange(60), draw.permutation(60)):
        buffers = kernels.empty(6, count)
        for part in np.split(order, [1, 25]):
            kernels.merge(buffers, *map(backend.asarray, (slots[part], keys[part])), count)
        assert_array_equal(to_host(buffers)[:, :count], expected)
