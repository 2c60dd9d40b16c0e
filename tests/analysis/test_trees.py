from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from gpudpc.analysis import LINKAGES, cut, linkage, schedule
from gpudpc.errors import InputError

LINE = np.array([[0.0], [1], [3], [7], [11.5]])


def test_within_on_a_worked_case():
    # {0, 1} at 1; with 3, (1 + 3 + 2) / 3; then 7 joins at (6 + 7 + 6 + 4) / 6, which beats the
    # pair {7, 11.5} at 4.5 although 7 lies 17 / 3 from the group on average.
    expected = [[0, 1, 1, 2], [2, 5, 2, 3], [3, 6, 23 / 6, 4], [4, 7, 58 / 10, 5]]
    assert_allclose(linkage(pdist(LINE), "within"), expected)
    assert_array_equal(linkage(pdist(LINE), "average")[2, :2], [3, 4])


@pytest.mark.parametrize("seed", range(12))
def test_every_within_merge_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    tied = seed % 2
    X = rng.integers(0, 3, (22, 2)) if tied else rng.normal(size=(22, 1 + seed))
    square = squareform(pdist(X))
    tree = linkage(pdist(X), "within")
    assert hierarchy.is_valid_linkage(tree)

    def mean_within(rows):
        return square[np.ix_(rows, rows)].sum() / (len(rows) * (len(rows) - 1))

    groups = {row: [row] for row in range(len(X))}
    for node, (left, right, height, size) in enumerate(tree, len(X)):
        best = min(mean_within(a + b) for a, b in combinations(groups.values(), 2))
        groups[node] = groups.pop(left) + groups.pop(right)
        assert (height, mean_within(groups[node])) == pytest.approx((best, best))
        assert size == len(groups[node])


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_cuts_match_scikit_learn(method):
    X = np.random.default_rng(0).normal(size=(80, 3))
    expected = AgglomerativeClustering(6, linkage=method).fit_predict(X)
    assert adjusted_rand_score(cut(linkage(pdist(X), method), 6), expected) == 1


@pytest.mark.parametrize("method", LINKAGES)
def test_ties_give_the_count_and_copies_stay_together(method):
    tree = linkage(pdist(np.repeat(np.arange(8.0), 2)[:, None]), method)
    for count in range(1, 11):
        labels = cut(tree, count)
        assert set(labels) == set(range(min(count, 8)))
        assert_array_equal(labels[::2], labels[1::2])


def test_the_schedule_names_groups_by_their_first_row():
    merges = schedule(linkage(pdist(LINE), "average"), np.array([10, 20, 30, 40, 50]))
    assert merges["first"].tolist() == [10, 10, 40, 10]
    assert merges["second"].tolist() == [20, 30, 50, 40]
    assert merges["clusters"].tolist() == [4, 3, 2, 1]
    assert merges["size"].tolist() == [2, 3, 2, 5]


@pytest.mark.parametrize(
    ("distances", "method", "cause"),
    [
        ([1.0], "median", "not 'median'"),
        (np.ones((3, 3)), "within", "condensed"),
        ([], "within", "condensed"),
        ([1, np.nan, 1], "within", "finite"),
        ([1, -1, 1], "single", "negative"),
    ],
)
def test_bad_input_is_named(distances, method, cause):
    with pytest.raises(InputError, match=cause):
        linkage(distances, method)
