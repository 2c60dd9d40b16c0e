import math
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpudpc.errors import InputError
from gpudpc.topics import keywords, name_clusters
from gpudpc.topics.keywords import WordCounts, sample_rows
from gpudpc.topics.texts import cells, longest_texts


def words_of(text):
    return WordCounts([text], np.zeros(1, int)).keywords(np.zeros(1, int))[0]


@pytest.mark.parametrize("seed", range(3))
def test_keywords_are_ranked_by_class_based_tf_idf(seed):
    rng = np.random.default_rng(seed)
    rows = [[f"w{n}" for n in rng.zipf(1.5, 8) % 40] for _ in range(60)]
    labels = rng.choice([0, 3, 7], len(rows))
    overall = Counter(word for row in rows for word in set(row))
    found = WordCounts(list(map(" ".join, rows)), labels).keywords(labels)
    for label, words in zip([0, 3, 7], found, strict=True):
        within = Counter(word for i in np.flatnonzero(labels == label) for word in set(rows[i]))
        score = {word: n * math.log(61 / (1 + overall[word] - n)) for word, n in within.items()}
        assert words == sorted(score, key=lambda word: (-score[word], word))[:10]


def test_clusters_are_named_by_what_sets_them_apart(graph):
    fruits = ["apple", "pear", "plum", "cherry", "fig"]
    texts = [f"How to peel a {fruits[label]}" for label in graph.labels_]
    table = name_clusters(graph, texts)
    assert table["label"] == [0, 1, 2, 3, 4]
    assert table["name"] == [f"{fruit}, peel" for fruit in fruits]
    assert table["keywords"] == [[fruit, "peel"] for fruit in fruits]
    with pytest.raises(InputError, match="2 values for 600 rows"):
        name_clusters(graph, texts[:2])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Why doesn't C++ or C# read Qt's 2008 files, or a file?", "c# c++ file qt read"),
        ("हिन्दी भाषा", "भाषा हिन्दी"),
        ("東京都 in utf8", "utf8 京都 東京"),
        ("", ""),
        ("the 12 -", ""),
    ],
)
def test_words(text, words):
    assert words_of(text) == words.split()


def test_a_sample_names_the_smallest_cluster(monkeypatch):
    monkeypatch.setattr(keywords, "_MAX_ROWS", 30)
    labels = np.zeros(5000, int)
    labels[[7, 4000]] = 9
    texts = ["rare" if label else "usual" for label in labels]
    assert WordCounts(texts, labels).keywords(labels) == [["usual"], ["rare"]]
    assert np.bincount(labels[sample_rows(labels, 30, 20)])[[0, 9]].tolist() == [30, 2]
    assert len(sample_rows(np.arange(5000), 30, 20)) == 60


@pytest.mark.parametrize(
    "column",
    [
        pa.chunked_array([["a"], [None, "c"]]),
        pd.Series(["a", None, "c"], index=[2, 1, 0], dtype="string"),
        ["a", math.nan, "c"],
    ],
)
def test_rows_are_found_by_position_in_any_kind_of_column(column):
    assert cells(column, np.array([2, 1, 0])) == ["c", "", "a"]


def test_the_text_column_is_the_longest_that_holds_no_identifiers():
    others = {
        "uuid": ["123e4567-e89b-12d3-a456-426614174000"] * 2,
        "email": ["a.very.long.address@example.org", None],
        "count": [10**30, 10**30],
    }
    assert longest_texts(others) is None
    assert longest_texts({**others, "kind": ["cat", "dog"]}) == "kind"
    assert longest_texts({"kind": ["cat", "dog"], "title": ["A cat", "No. 2"], **others}) == "title"
