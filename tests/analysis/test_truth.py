import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn import metrics

from gpudpc.analysis import truth as module
from gpudpc.analysis.labels import classes_of, clusters_of
from gpudpc.errors import InputError


def truth_scores(truth, labels):
    return module.truth_scores(classes_of(truth, len(labels)), clusters_of(labels, len(labels)))


def test_a_worked_case_with_noise():
    truth = list("aaaabbbbcc")
    scores = truth_scores(truth, [7, 7, 7, 9, 9, 9, 9, -1, -1, -1])
    assert scores.classes["class"].tolist() == ["a", "b", "c"]
    assert scores.classes["cluster"].tolist() == [7, 9, None]
    assert_allclose(scores.classes["precision"], [1, 3 / 4, 0])
    assert_allclose(scores.classes["recall"], [3 / 4, 3 / 4, 0])
    assert_allclose(scores.classes["f_measure"], [6 / 7, 3 / 4, 0])
    assert (scores.precision, scores.recall) == pytest.approx((0.7, 0.6))
    assert scores.f_measure == pytest.approx(0.4 * 6 / 7 + 0.4 * 3 / 4)
    assert scores.purity == pytest.approx(0.6)
    mixed = 0.4 * entropy([1, 3], base=2) + 0.3 * entropy([1, 2], base=2)
    assert scores.entropy == pytest.approx(mixed)


@pytest.mark.parametrize("seed", range(5))
def test_scores_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 4, 200)
    labels = np.where(rng.random(200) < 0.5, truth, rng.integers(-1, 6, 200))
    scores = truth_scores(truth, labels)
    assert scores.ari == pytest.approx(metrics.adjusted_rand_score(truth, labels))
    assert scores.ami == pytest.approx(metrics.adjusted_mutual_info_score(truth, labels))
    best = [max(metrics.f1_score(truth == c, labels == k) for k in range(6)) for c in range(4)]
    assert_allclose(scores.classes["f_measure"], best)


def test_nothing_but_noise_finds_nothing():
    scores = truth_scores([0, 0, 1, 1], [-1] * 4)
    assert (scores.f_measure, scores.purity, scores.ari) == (0, 0, 0)
    assert scores.entropy == pytest.approx(1)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("labels", [["x", "x", "y", "-1"], [0.5, 0.5, 2.0, -1.0]])
def test_labels_of_any_type(column, labels):
    scores = truth_scores(column([True, True, False, False]), column(labels))
    assert (scores.precision, scores.purity) == (1, 0.75)


def test_ami_is_left_out_where_it_would_take_hours():
    scores = truth_scores(np.arange(100_000) // 2, np.arange(100_000) // 2)
    assert np.isnan(scores.ami)
    assert scores.ari == scores.f_measure == 1


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ([0, 1], "2 true classes for 3 rows"),
        ([0, np.nan, 1], "no value in row 1"),
        (["a", "b", None], "no value in row 2"),
        ([[0, 1]] * 3, "one value for each row"),
        (np.array([0, "a", 1], dtype=object), "all numbers or all text"),
    ],
)
def test_bad_classes_are_named(truth, cause):
    with pytest.raises(InputError, match=cause):
        truth_scores(truth, [0, 0, 1])
