import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_classic_model_finds_its_neighbour_graph_when_asked(metric):
    X = np.random.default_rng(0).normal(size=(60, 4))[[0, *range(60)]]
    model = DensityPeaks(method="classic", metric=metric)
    model.fit(cdist(X, X) if metric == "precomputed" else X)
    assert model.neighbor_graph() is None
    distances, indices = model.neighbor_graph(search=True)
    distinct = np.delete(np.arange(61), 1)
    true = cdist(X, X[distinct])
    np.testing.assert_array_equal(indices, distinct[np.argsort(true)[:, 1:11]])
    np.testing.assert_allclose(distances, np.sort(true)[:, 1:11], rtol=1e-5)


def test_training_rows_are_given_back_unscaled():
    X = np.random.default_rng(0).normal(size=(30, 2))
    model = DensityPeaks(scale="standard").fit(X)
    np.testing.assert_array_equal(model.training_rows([7, 2, 7]), X[[7, 2, 7]])
