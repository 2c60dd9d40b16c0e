"""pandas and Polars frames that hold more than numbers."""

import numpy as np
import pytest

from gpudpc import DensityPeaks
from gpudpc.errors import InputError

X = np.random.default_rng(0).normal(size=(30, 2))
WORDS = ["a", "b", "c"] * 10


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    return pytest.importorskip(request.param).DataFrame


def assert_clusters(data, points):
    model, expected = (DensityPeaks(2, method="classic").fit(x) for x in (data, points))
    np.testing.assert_array_equal(model.rho_, expected.rho_)


@pytest.mark.parametrize("vectors", [X.tolist(), list(X)], ids=["lists", "arrays"])
def test_a_vector_column_is_the_only_feature(frame, vectors):
    assert_clusters(frame({"text": WORDS, "year": list(range(30)), "embedding": vectors}), X)


def test_text_ids_and_labels_are_not_features(frame):
    flags = X[:, 0] > 0
    data = {"id": list(range(30)), "text": WORDS, "a": X[:, 0], "b": X[:, 1], "flag": flags}
    assert_clusters(frame(data), np.c_[X, flags])


def test_a_stray_word_does_not_drop_a_feature(frame):
    with pytest.raises(InputError, match=r"column 'b' holds numbers as text.* row 29 is 'oops'"):
        DensityPeaks().fit(frame({"a": X[:, 0], "b": [*map(str, X[:29, 1]), "oops"]}))


def test_predict_takes_the_same_frame(frame):
    data = frame({"text": WORDS, "year": list(range(30)), "embedding": X.tolist()})
    model = DensityPeaks(2, method="classic").fit(data)
    np.testing.assert_array_equal(model.predict(data), model.labels_)
