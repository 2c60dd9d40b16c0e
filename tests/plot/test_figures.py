import copy

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import cut_tree
from scipy.spatial.distance import cdist, pdist
from sklearn.exceptions import NotFittedError

from gpudpc import DensityPeaks, plot
from gpudpc.plot import decision
from gpudpc.plot.branches import tree_scene
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.scene import colors

PICTURES = [plot.decision_graph, plot.gamma, plot.tree, plot.cluster_map]


def draw_all(model):
    figure = Figure(dpi=30)
    axes = [picture(model, ax) for picture, ax in zip(PICTURES, figure.subplots(4), strict=True)]
    figure.draw_without_rendering()
    return axes


@pytest.mark.parametrize("picture", PICTURES)
def test_pictures_take_and_return_axes(picture, model):
    ax = Figure().subplots()
    assert picture(model, ax) is ax
    assert not pyplot.get_fignums()
    assert picture(model).figure is pyplot.gcf()
    with pytest.raises(NotFittedError):
        picture(DensityPeaks())


def test_the_decision_graph_shows_every_row_and_marks_the_centres(model, layer):
    ax = plot.decision_graph(model)
    rows = np.column_stack([model.rho_, model.delta_])
    np.testing.assert_array_equal(layer(ax, "centres").get_offsets(), rows[model.centers_])
    np.testing.assert_array_equal(
        layer(ax, "rows").get_offsets(), np.delete(rows, model.centers_, axis=0)
    )


def test_the_decision_graph_shows_the_thresholds(classic, layer):
    ax = plot.decision_graph(classic.recut(rho_min=9, delta_min=3))
    assert layer(ax, "thresholds").get_segments()[0][1].tolist() == [9, 3]


def test_thinning_leaves_a_dot_beside_every_row(classic, monkeypatch):
    monkeypatch.setattr(decision, "_CANDIDATES", 10)
    rng = np.random.default_rng(0)
    large = copy.copy(classic)
    large.rho_, large.delta_ = rng.normal(10, 1, 200_000), rng.lognormal(0, 0.3, 200_000)
    scene = decision.decision_scene(Fitted(large))
    rows = np.column_stack([large.rho_, large.delta_])
    rows /= np.ptp(rows, axis=0)
    drawn = np.concatenate([dots.rows for dots in scene.dots])
    assert len(drawn) < 20_000
    outermost = np.argsort(-np.linalg.norm(rows - rows.mean(axis=0), axis=1))[:200]
    assert cdist(rows[[*outermost, *range(200)]], rows[drawn]).min(axis=1).max() < 0.01


def test_a_far_outlier_does_not_flatten_the_pictures(points, classic):
    assert plot.decision_graph(classic).get_yscale() == "linear"
    model = DensityPeaks(5, method="classic").fit(np.vstack([points, [1e7, 0]]))
    assert plot.decision_graph(model).get_yscale() == "log"
    ax = plot.cluster_map(model)
    assert ax.dataLim.size.max() < 50
    assert "600 of 601 rows" in ax.get_title()


def test_gamma_is_sorted_and_shows_every_centre(model, layer):
    ax = plot.gamma(model)
    gamma = model.rho_ * model.delta_
    centres = layer(ax, "centres").get_offsets()
    rank, value = np.vstack([centres, layer(ax, "rows").get_offsets()]).T
    np.testing.assert_allclose(value, np.sort(gamma)[::-1][rank.astype(int) - 1])
    np.testing.assert_allclose(centres[:, 1], gamma[model.centers_])


def groups_under_cut(scene, count):
    """Read the picture as a person would: which leaves hang together below a line at `count`."""
    paths = np.concatenate([lines.paths for lines in scene.lines if lines.name == "branches"])
    above = {tuple(foot): tuple(top) for foot, _, top in paths.tolist() if top[1] > count}
    groups = []
    for node in zip(scene.dots[0].x, scene.dots[0].y, strict=True):
        while node in above:
            node = above[node]
        groups.append(node)
    return np.unique(groups, axis=0, return_inverse=True)[1]


@pytest.mark.parametrize("count", [1, 2, 3, 5, 9, 14])
def test_a_line_across_the_tree_parts_the_peaks_as_a_recut_does(model, count):
    scene = tree_scene(Fitted(model))
    leaves = scene.dots[0]
    if model.method_ == "classic":
        expected = model.recut(count).labels_[leaves.rows]
    else:
        merges = model.linkage_.copy()
        merges[:, 2] = np.arange(len(merges))  # ties are cut in the order of the merges
        of_peak = dict(zip(model.peaks_, cut_tree(merges, count)[:, 0], strict=True))
        expected = np.array([of_peak[row] for row in leaves.rows])
    groups = groups_under_cut(scene, count)
    np.testing.assert_array_equal(groups[:, None] == groups, expected[:, None] == expected)
    assert np.count_nonzero(np.diff(groups[np.argsort(leaves.x)])) == count - 1  # none crosses


def test_the_map_has_coloured_cores_and_a_black_halo(classic, points, layer):
    ax = plot.cluster_map(classic, layout="mds")
    halo, cores, centres = (layer(ax, name) for name in ("halo", "cores", "centres"))
    assert classic.halo_.any()
    np.testing.assert_allclose(
        pdist(halo.get_offsets().data), pdist(points[classic.halo_]), atol=1e-4
    )
    assert halo.get_facecolors().tolist() == [[0, 0, 0, 1]]
    sizes = [(cores.get_facecolors() == c).all(axis=1).sum() for c in centres.get_facecolors()]
    assert sizes == np.bincount(classic.labels_[~classic.halo_]).tolist()
    assert "stress 0.00" in ax.get_title()


def test_precomputed_distances_give_the_same_map(points, classic, layer):
    precomputed = DensityPeaks(5, method="classic", metric="precomputed").fit(pdist(points))
    maps = [
        layer(plot.cluster_map(m, layout="mds"), "centres").get_offsets()
        for m in (classic, precomputed)
    ]
    np.testing.assert_allclose(*maps, atol=1e-4)


def test_no_cluster_is_black_and_a_hundred_differ():
    assert len(set(colors(np.arange(100)))) == 100
    assert colors(np.array([-1]))[0] not in colors(np.arange(1000))


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize("column", [[0, 1], [3] * 6, [0, 0, 0, 5, 5, 5], [0] * 50 + [1, 2, 4]])
def test_tiny_and_repeated_inputs_show_their_centres(method, column, layer):
    model = DensityPeaks(method=method).fit(np.array(column, dtype=float)[:, None])
    decision_graph, gamma, _, cluster_map = draw_all(model)
    for ax in (decision_graph, gamma, cluster_map):
        spots = ax.transData.transform(layer(ax, "centres").get_offsets())
        assert sum(ax.bbox.contains(*spot) for spot in spots) == model.n_clusters_


def test_results_on_another_backend_are_drawn(points, layer):
    torch = pytest.importorskip("torch")
    model = DensityPeaks(5, method="classic").fit(torch.from_numpy(points))
    assert len(layer(draw_all(model)[-1], "centres").get_offsets()) == 5
