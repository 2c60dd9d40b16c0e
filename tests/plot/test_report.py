"""What the report's file holds. `browser/` covers what it does."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import radius_neighbors_graph

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.files.results import cluster_table
from gpudpc.plot.report import packing, rows, write_report
from gpudpc.topics import name_clusters
from tests.plot.reports import unpacked


@pytest.fixture
def report(tmp_path):
    def write(model, **options):
        write_report(model, tmp_path / "report.html", **options)
        return unpacked(tmp_path / "report.html")

    return write


@pytest.mark.slow
def test_a_small_report_needs_neither_matplotlib_nor_a_compiler(classic, tmp_path):
    classic.save(tmp_path / "model.npz")
    script = (
        "import sys, gpudpc; from gpudpc.plot.report import write_report;"
        "write_report(gpudpc.load('model.npz'), 'report.html', layout='neighbors');"
        "print({'matplotlib', 'numba'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "set()"


def test_each_level_is_its_recut_with_names_and_parents(model, points, report):
    texts = [f"x{x:.0f} y{y:.0f}" for x, y in abs(points)]
    levels = report(model, text={"place": texts})["levels"]
    counts = [len(level["labels"]) for level in levels]
    assert counts == sorted({5, *model.supported_counts_[:5]} - {1})
    assert [level["saved"] for level in levels] == [count == 5 for count in counts]
    for level, coarser in zip(levels, [None, *levels], strict=False):
        cut = model.recut(len(level["labels"]))
        assert level["cluster"] == cut.labels_.tolist()
        assert level["peaks"] == cut.centers_.tolist()
        assert level["names"] == name_clusters(cut, texts)["name"]
        for cluster, parent in enumerate(level["parents"] or []):
            above = np.array(coarser["cluster"])[cut.labels_ == cluster]
            assert parent == np.bincount(above).argmax()


def test_texts_are_whole_until_the_page_is_full(classic, report, monkeypatch, tmp_path):
    noise = np.random.default_rng(0).integers(0x4E00, 0x9000, 300 * 500)
    long = ["".join(map(chr, codes)) for codes in noise.reshape(300, -1)]
    texts = [*long, *["short"] * 300]
    whole = report(classic, text={"text": texts}, text_column="")
    assert (whole["columns"], whole["cut"]) == ([["text", texts]], None)
    monkeypatch.setattr(packing, "MAX_BYTES", 200_000)
    page = report(classic, text={"text": texts}, text_column="")
    assert 200_000 < (tmp_path / "report.html").stat().st_size < 270_000
    assert page["columns"][0][1] == [f"{text[: page['cut']]}…" for text in long] + texts[300:]


def test_a_sample_has_true_neighbours_and_counts_all_rows(model, report, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 100)
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 30)
    monkeypatch.setattr("gpudpc.plot.decision._ALL_ROWS", 0)
    monkeypatch.setattr("gpudpc.plot.decision._CANDIDATES", 10)
    monkeypatch.setattr("gpudpc.plot.decision._GRID", 5)
    page = report(model)
    held, drawn = np.array(page["ids"], int), len(page["rows"]["x"])
    assert drawn < len(held) < page["total"] == 600
    true = model.neighbor_graph(search=True)[1][held[:drawn], :4]
    np.testing.assert_array_equal(held[page["rows"]["neighbors"]], true)
    (level,) = (level for level in page["levels"] if level["saved"])
    assert level["sizes"] == np.bincount(model.labels_).tolist()
    assert held[level["peaks"]].tolist() == model.centers_.tolist()


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize(
    ("metric", "made_of"),
    [
        ("euclidean", lambda X: X * 1e-30),
        ("euclidean", lambda X: X * 1e30),
        ("euclidean", lambda X: X[:, :1]),
        ("euclidean", sparse.csr_array),
        ("cosine", lambda X: sparse.csr_array(np.c_[X, X**2])),
        ("hamming", lambda X: X.astype(np.int8).view(np.uint8)),
    ],
)
def test_every_kind_of_input_gets_a_map(points, report, method, metric, made_of):
    page = report(DensityPeaks(method=method, metric=metric).fit(made_of(points[::4])))
    assert len(page["rows"]["x"]) == 150
    assert max(page["rows"]["extent"]) == pytest.approx(1e6)


def test_a_sparse_graph_with_short_lists_gives_its_own_neighbours_first(points, report):
    edges = radius_neighbors_graph(points, 1.5, mode="distance")
    linked = np.flatnonzero(edges.getnnz(axis=1))
    edges = edges[linked][:, linked]
    page = report(DensityPeaks(metric="precomputed").fit(edges))
    for row, neighbors in enumerate(page["rows"]["neighbors"]):
        stored = edges[row].indices[np.argsort(edges[row].data)]
        assert neighbors[: len(stored)] == stored[:10].tolist()


def test_cluster_ids_may_have_gaps(graph, report):
    ids, model = np.array([1, 2, 5, 8, 130]), copy.copy(graph)
    model.assignment_ = ids[graph.assignment_]
    texts = [f"kind{label}" for label in model.assignment_]
    (level,) = (
        each
        for each in report(model, text={"t": texts}, text_column="t")["levels"]
        if each["saved"]
    )
    table = cluster_table(model, name_clusters(model, texts))
    assert level["labels"] == table["label"].tolist() == ids.tolist()
    assert level["names"] == table["name"] == [f"kind{label}" for label in ids]
    assert level["sizes"] == table["size"].tolist() == np.bincount(graph.labels_).tolist()
    assert level["cluster"] == graph.labels_.tolist()


def test_a_column_of_the_wrong_length_is_refused(classic, tmp_path):
    with pytest.raises(InputError, match="'note' has 2 values for 600 rows"):
        write_report(classic, tmp_path / "report.html", text={"note": ["a", "b"]})
    assert not list(tmp_path.iterdir())


def test_halo_rows_count_for_their_cluster_when_labelled_as_noise(points, classic, report):
    labelled = DensityPeaks(5, method="classic", label_halo=True).fit(points)
    assert (labelled.labels_ == -1).any()
    assert report(labelled)["levels"] == report(classic)["levels"]
