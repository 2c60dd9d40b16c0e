"""Each stage of the graph method against a naive version of it."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from gpudpc.backends import compiled, scatter
from gpudpc.backends.arrays import to_host
from gpudpc.backends.votes import WHOLE, Leanings, vote
from gpudpc.neighbors import Neighbors
from gpudpc.peaks.graph.basins import climb, decision_graph
from gpudpc.peaks.graph.forest import Hierarchy, join
from gpudpc.peaks.graph.links import STEPS, weigh
from gpudpc.peaks.graph.merges import agglomerate
from gpudpc.peaks.graph.terrain import survey
from tests.pairs.spaces import space_of


@pytest.fixture(params=["interpreted", "compiled"])
def loops(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(compiled, "_LONG", 0)


def lists_of(X, count):
    distances = cdist(X, X)
    indices = np.argsort(distances, axis=1)[:, 1 : count + 1]
    found = np.take_along_axis(distances, indices, axis=1)
    return Neighbors(indices.astype(np.int32), found.astype(np.float32))


def test_scatter(engine):
    backend, rng = engine(), np.random.default_rng(0)
    slots, values = rng.integers(7, size=200), rng.integers(-(2**40), 2**40, size=200)
    given = backend.asarray(slots), backend.asarray(values), 8
    assert to_host(scatter.sums(*given)).tolist() == [values[slots == s].sum() for s in range(8)]
    least = [values[slots == slot].min() for slot in range(7)]
    assert to_host(scatter.minima(*given))[:7].tolist() == least


@pytest.mark.parametrize("labels", [1, 3, 40])
def test_votes(engine, labels):
    backend, rng = engine(), np.random.default_rng(labels)
    voters = rng.integers(80, size=(80, 6), dtype=np.int32)
    weights = rng.integers(3, size=(80, 6), dtype=np.int16)  # few values, so that votes tie
    weights[:, 0] = 2
    label, rival = rng.integers(labels, size=(2, 80), dtype=np.int32)
    share = rng.choice([WHOLE // 2, WHOLE], 80).astype(np.int32)
    given = Leanings(*map(backend.asarray, (label, rival, share, share)))
    found = vote(backend, backend.asarray(voters), backend.asarray(weights), given, labels)
    for row, result in enumerate(zip(*map(to_host, found), strict=True)):
        listed, weight = voters[row], weights[row].astype(int)
        tally = np.bincount(label[listed], weight * share[listed], labels + 1)
        tally += np.bincount(rival[listed], weight * (WHOLE - share[listed]), labels + 1)
        first, second = np.argsort(-tally, kind="stable")[:2]
        assert result == (
            first,
            second if tally[second] else first,
            WHOLE * tally[first] // (tally[first] + tally[second]),
            tally[first] // weight.sum(),
        )


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_dimension_and_noise_of_random_rows(dimension):
    X = np.random.default_rng(0).random((1500, dimension))
    terrain = survey(lists_of(X, 30).distances, 1.0)
    assert terrain.dimension == pytest.approx(dimension, rel=0.2)
    assert terrain.noise * dimension == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize("count", [1, 5])
def test_climbing(count):
    rng = np.random.default_rng(count)
    indices, rank = lists_of(rng.normal(size=(120, 3)), count).indices, rng.permutation(120)
    ties = np.zeros((120, 120))
    for place, listed in enumerate(indices.T[:2]):
        ties[np.arange(120), listed] = 1 / (place + 1)
    ties = (ties + ties.T) * (rank < rank[:, None])
    expected = np.where(ties.any(axis=1), np.argmax(ties - 1e-6 * rank, axis=1), -1)
    assert np.array_equal(climb(indices, rank), expected)


def test_decision_graph(engine):
    rng = np.random.default_rng(0)
    X, rank = rng.normal(size=(150, 3)), rng.permutation(150)
    lists = lists_of(X, 5)
    with space_of(X, engine(32)) as space:
        delta, parent = decision_graph(space, lists, rank)
    is_top = (rank[lists.indices] > rank[:, None]).all(axis=1)
    allowed = (rank < rank[:, None]) & (is_top | ~is_top[:, None])
    distances = np.where(allowed, cdist(X, X), np.inf)
    assert is_top.sum() > 5
    assert np.array_equal(parent, np.where(rank == 0, -1, distances.argmin(axis=1)))
    np.testing.assert_allclose(delta[rank > 0], distances.min(axis=1)[rank > 0], rtol=1e-6)
    assert delta[rank == 0] == delta[rank > 0].max()


def test_borders(engine):
    rng = np.random.default_rng(0)
    X, basin = rng.normal(size=(150, 2)), rng.integers(9, size=150)
    lists = lists_of(X, 20)
    terrain = survey(lists.distances, 1.0)
    with space_of(X, engine(32)) as space:
        votes, borders = weigh(space, lists, terrain, basin, 9)

    lengths = lists.distances.astype(float) / terrain.unit
    radius = lengths[:, :10].mean(axis=1)
    fade = np.exp(1 - np.maximum(lengths / radius[:, None], 1) ** 2)
    weights = np.maximum(np.round(STEPS * fade / np.arange(1, 21)), 1)
    tilt = (radius[lists.indices] / radius[:, None]) ** (terrain.dimension / 4)
    np.testing.assert_allclose(votes, weights * tilt, rtol=1e-3, atol=2)
    reach = STEPS * np.log(np.maximum(np.maximum(radius[:, None], radius[lists.indices]), lengths))
    ends = np.broadcast_arrays(basin[:, None], basin[lists.indices])
    totals, saddles, found = np.zeros((9, 9), complex), *np.full((2, 9, 9), np.inf)
    np.add.at(totals, ends, weights * (1 + 1j * reach))
    np.minimum.at(saddles, ends, reach)
    np.minimum.at(found, tuple(borders.pairs), borders.saddles[0])
    totals += totals.T
    np.testing.assert_allclose(borders.totals.toarray().real, totals.real, rtol=1e-3)
    assert np.all(np.abs(borders.totals.toarray().imag - totals.imag) <= 2 * totals.real)
    np.testing.assert_allclose(borders.volume, totals.real.sum(axis=1), rtol=1e-3)
    np.testing.assert_allclose(found, saddles, atol=1)


@pytest.mark.parametrize("groups", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_merges_are_those_of_the_greedy_rule(loops, groups, seed):
    rng = np.random.default_rng(seed)
    group = np.arange(24) % groups
    # Links along each group keep it in one piece.
    weights = rng.integers(1, 9999, (24, 24)) * (
        (rng.random((24, 24)) < 0.1) | np.eye(24, k=groups, dtype=bool)
    )
    weights = weights + weights.T + np.diag(rng.integers(1, 9999, 24))
    totals = csr_array((weights * (1 + 2j)).astype(np.complex64))
    merges = agglomerate(totals, weights.sum(axis=1).astype(float), group)

    def price(pair):
        weight = weights[np.ix_(*pair)].sum()
        small, large = sorted(float(weights[side].sum()) for side in pair)
        cost = small**2 * large / weight if weight else np.inf
        return not weight, len({*group[pair[0] + pair[1]]}) > 1, cost, weight

    sets = [[basin] for basin in range(24)]
    for first, second, weight, reach, cost in zip(*merges, strict=True):
        one, other = pair = min(itertools.combinations(sets, 2), key=price)
        assert {first in one, second in one} == {first in other, second in other} == {True, False}
        assert weights[first, second] > 0
        assert (cost, weight, reach / 2) == pytest.approx((*price(pair)[2:], weight))
        sets = [*(found for found in sets if found not in pair), one + other]
    assert len(sets) == 1


def test_joining_stops_at_shared_marks(loops):
    first, second = np.array([[0, 2, 1, 3, 0], [1, 3, 2, 4, 1]])
    sets, ended = join(5, first, second, np.array([1, 0, 0, 3, 0]))
    assert sets.tolist() == [0, 0, 2, 2, 2]
    assert ended.tolist() == [1, 3, -1, 4, -1]
    assert not join(5, first, second, np.array([1, 0, 0, 2, 0]))[0].any()


def test_hierarchy(loops):
    tree = Hierarchy.of(np.array([0, 3, 1]), np.array([1, 2, 2]))
    assert (tree.left.tolist(), tree.right.tolist()) == ([0, 2, 4], [1, 3, 5])
    assert tree.totals(np.array([1, 2, 4, 8]), 16).tolist() == [1, 2, 4, 8, 19, 28, 63]
    assert tree.highest_above(np.array([1.0, 5.0, 3.0])).tolist() == [3, 5, 3]
