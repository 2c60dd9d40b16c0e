import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from gpudpc.analysis import dendrogram, icicle, linkage, schedule_plot
from gpudpc.errors import InputError

# Merges: a-b at 1, c-d at 2, those two at 4, and e at 20.
TREE = linkage(pdist([[0], [1], [5], [7], [27]]), "single")
CHAIN = linkage(pdist(np.arange(1500.0)[:, None] ** 2), "single")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def ticks(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def test_icicles_hang_as_long_as_neighbours_stay_joined(ax):
    icicle(TREE, 2, "abcde", ax)
    assert ticks(ax) == list("eabcd")
    assert [bar.get_height() for bar in ax.containers[1]] == [1, 4, 2, 3]


def test_the_dendrogram_shows_each_merge_and_the_cut(ax):
    *links, cut = dendrogram(TREE, 3, "abcde", ax).lines
    assert ticks(ax) == list("eabcd")
    assert sorted(link.get_ydata().max() for link in links) == [1, 2, 4, 20]
    assert_allclose(cut.get_ydata(), 3)


def test_the_schedule_gives_the_merge_that_leaves_each_count(ax):
    assert_allclose(
        schedule_plot(TREE, 2, ax).lines[0].get_xydata().T, [[1, 2, 3, 4], [20, 4, 2, 1]]
    )


def test_a_large_tree_shows_its_top(ax):
    assert dendrogram(CHAIN, 700, ax=ax).get_title() == "Dendrogram, top 300 branches"
    with pytest.raises(InputError, match="up to 200 rows"):
        icicle(CHAIN, 2, ax=ax)
