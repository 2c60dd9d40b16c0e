import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine

from gpudpc.analysis import PCA_FILES, loadings_plot, scree_plot, write_pca
from gpudpc.errors import InputError
from gpudpc.features import fit_preparation

WINE = load_wine()


@pytest.mark.slow
def test_tables_and_picture(tmp_path):
    preparation = fit_preparation(WINE.data, "standard", 0.6)
    names = ["=1+1", r"$\nosuch$", "酒精", *WINE.feature_names[3:]]
    write_pca(preparation, names, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(PCA_FILES)

    spectrum = pd.read_csv(tmp_path / "pca-eigenvalues.csv")
    assert_allclose(spectrum["eigenvalue"], preparation.eigenvalues)
    assert spectrum["kept"].tolist() == [True] * 3 + [False] * 10
    assert spectrum["cumulative"].iloc[-1] == pytest.approx(1)
    loadings = pd.read_csv(tmp_path / "pca-loadings.csv", index_col="feature")
    assert loadings.index.tolist() == ["'=1+1", *names[1:]]
    assert_allclose(loadings[["PC1", "PC2", "PC3"]], preparation.loadings)
    assert imread(tmp_path / "pca.png").std() > 0


def test_many_features_show_the_strongest():
    X = np.random.default_rng(0).normal(size=(300, 100))
    X[:, 77] *= 50
    ax = loadings_plot(fit_preparation(X, None, 40), None, Figure().add_subplot())
    shown = [label.get_text() for label in ax.get_yticklabels()]
    assert len(shown) == 25
    assert "x77" in shown


def test_without_components(tmp_path):
    scaling = fit_preparation(WINE.data, "standard")
    write_pca(scaling, None, tmp_path)
    write_pca(None, None, tmp_path)
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="fit with `pca`"):
        scree_plot(scaling)
