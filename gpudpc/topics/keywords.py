"""Class-based TF-IDF (Grootendorst 2022): a cluster's keywords are common in it, rare elsewhere.

A word counts once in a row, so that one long or repetitive text cannot name a cluster.
"""

import re
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import check_is_fitted

from gpudpc.backends.arrays import Ints, to_host
from gpudpc.topics.texts import cells, check_length

if TYPE_CHECKING:
    from gpudpc.estimator import DensityPeaks

_NAME_WORDS = 3
_KEYWORDS = 10
_MAX_ROWS = 50_000  # of more, a sample is read
_MIN_CLUSTER_ROWS = 20  # in that sample
_MAX_CHARACTERS = 5_000_000  # shared by the rows read, each from its start

# Python's \w lacks the combining marks, without which Arabic, Hebrew and Indic words fall apart.
_IN_WORD = r"[\w\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0966-\u0e4e]"
_WORD = (
    rf"(?<!{_IN_WORD})(?<!\w['\u2019])"  # not what follows an apostrophe
    rf"[^\W\d_](?:{_IN_WORD}{{1,29}}|\+\+|#)"  # a letter and more, as in C++ too
    rf"(?!{_IN_WORD}|(?<=n)['\u2019]t)"  # whole, and not the start of "doesn't"
)
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])(?=([\u3040-\u30ff\u3400-\u9fff])?)")


def name_clusters(model: "DensityPeaks", texts: Any) -> dict[str, list[Any]]:
    """A table with the `label`, `name` and `keywords` of each cluster, from a text for each row.

    Keywords are a list, best first, and the name joins the first three.
    """
    check_is_fitted(model)
    labels = to_host(model.assignment_)
    keywords = WordCounts(texts, labels).keywords(labels)
    names = list(map(name_of, keywords))
    return {"label": np.unique(labels).tolist(), "name": names, "keywords": keywords}


def name_of(keywords: list[str]) -> str:
    return ", ".join(keywords[:_NAME_WORDS])


class WordCounts:
    """Which words each row holds. Read once, they name any clustering of the rows."""

    def __init__(self, texts: Any, labels: Ints) -> None:
        """No cluster of `labels` is missed if the rows are sampled."""
        check_length("texts", texts, len(labels))
        self._rows = sample_rows(labels, _MAX_ROWS, _MIN_CLUSTER_ROWS)
        length = _MAX_CHARACTERS // len(self._rows)
        # Chinese and Japanese have no spaces, and are read as overlapping pairs of characters.
        starts = [_UNSPACED.sub(r" \1\2 ", text[:length]) for text in cells(texts, self._rows)]
        vectorizer = CountVectorizer(token_pattern=_WORD, stop_words="english", binary=True)
        # The vectoriser refuses texts without any word, so it gets a last row that has one.
        self._holds = sparse.csr_array(vectorizer.fit_transform([*starts, "word"]))[:-1]
        self._words = vectorizer.get_feature_names_out()

    def keywords(self, labels: Ints) -> list[list[str]]:
        """For each cluster, in rising order of label, its keywords from the best down."""
        ids = np.unique(labels)
        places = np.searchsorted(ids, labels[self._rows]), np.arange(len(self._rows))
        members = sparse.csr_array((np.ones(len(self._rows)), places), (len(ids), len(self._rows)))
        counts = members @ self._holds
        elsewhere = counts.sum(axis=0)[counts.indices] - counts.data
        scores = counts.data * np.log((1 + len(self._rows)) / (1 + elsewhere))
        cluster = np.arange(len(ids)).repeat(np.diff(counts.indptr))
        ranked = self._words[counts.indices[np.lexsort((counts.indices, -scores, cluster))]]
        return [
            _without_plurals(ranked[start:end][: 2 * _KEYWORDS].tolist())[:_KEYWORDS]
            for start, end in pairwise(counts.indptr)
        ]


def sample_rows(labels: Ints, count: int, per_cluster: int) -> Ints:
    """A seeded sample of `count` rows, ascending.

    Up to as many again are added, to bring each cluster to `per_cluster` rows.
    """
    if len(labels) <= count:
        return np.arange(len(labels))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    sample, others = shuffled[:count], shuffled[count:]
    found = np.bincount(labels[sample], minlength=labels.max() + 1)
    others = others[found[labels[others]] < per_cluster]
    others = others[np.argsort(labels[others], kind="stable")]
    rank = np.arange(len(others)) - np.searchsorted(labels[others], labels[others])
    rank += found[labels[others]]
    added = others[np.argsort(rank, kind="stable")][: min(count, (rank < per_cluster).sum())]
    return np.sort(np.concatenate([sample, added]))


def _without_plurals(words: list[str]) -> list[str]:
    """Of "file" and "files", the one that comes first."""
    first: dict[str, str] = {}
    for word in words:
        first.setdefault(word.removesuffix("s"), word)
    return list(first.values())
