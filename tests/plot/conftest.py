import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.datasets import make_blobs

from gpudpc import DensityPeaks


@pytest.fixture(autouse=True)
def no_screen():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def points():
    """Five blobs of unequal size. The first two touch, so that there is a halo."""
    places = np.array([[0, 0], [4.5, 0], [20, 3], [9, 14], [-6, 12]])
    return make_blobs([160, 140, 120, 100, 80], centers=places, random_state=0)[0]


@pytest.fixture(scope="session")
def classic(points):
    return DensityPeaks(5, method="classic").fit(points)


@pytest.fixture(scope="session")
def graph(points):
    return DensityPeaks(5, method="graph").fit(points)


@pytest.fixture(params=["classic", "graph"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def layer():
    """Finds what a picture drew under a name."""

    def find(ax, name):
        (artist,) = (artist for artist in ax.collections if artist.get_gid() == name)
        return artist

    return find
