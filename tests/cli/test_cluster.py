"""`gpudpc cluster`, from a file to a result folder."""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import cdist, pdist

from gpudpc import DensityPeaks, load
from gpudpc.cli import cluster


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_a_table_becomes_labels_a_model_and_a_report(gpudpc, table, columns):
    printed = gpudpc("cluster points.csv -o out")
    assert names("out") == {"labels.csv", "clusters.csv", "model.npz", "report.html", "gpudpc.json"}
    labels, model = columns("out/labels.csv"), load("out/model.npz")
    assert list(labels)[:6] == ["id", "label", "halo", "rho", "delta", "parent"]
    assert labels["id"] == table.ids
    assert labels["label"] == labels["input_label"] == table.labels
    assert labels["note"] == [f"'{note}" for note in table.notes]
    assert labels["parent"] == [table.ids[row] if row >= 0 else "" for row in model.parent_]
    assert labels["halo"] == [str(int(flag)) for flag in model.halo_]
    np.testing.assert_array_equal(np.array(labels["rho"], model.rho_.dtype), model.rho_)
    scores = np.array(labels["outlier_score"], float)
    np.testing.assert_allclose(scores, model.outlier_score_, rtol=1e-6)
    assert "Read 120 rows of 2 features (a, b) from points.csv" in printed
    for label, centre in enumerate(model.centers_):
        halo = model.halo_[model.labels_ == label].sum()
        assert re.search(rf"{label} +doc-{centre} +40 +{40 - halo} +{halo} ", printed)


def test_an_array_is_known_by_row_numbers(gpudpc, table):
    gpudpc("cluster points.npy -o out -k 3 --format parquet --no-report")
    assert names("out") == {"labels.parquet", "clusters.csv", "model.npz", "gpudpc.json"}
    labels = pq.read_table("out/labels.parquet").to_pydict()
    assert labels["id"] == list(range(120))
    assert labels["parent"].count(None) == 1


def test_shards_give_the_whole_files_result(gpudpc, table, columns):
    Path("parts").mkdir()
    np.save("parts/9.npy", table.points[:50])
    np.save("parts/10.npy", table.points[50:])
    gpudpc("cluster parts -o sharded --no-report")
    gpudpc("cluster points.npy -o whole --no-report")
    files = ["9.npy"] * 50 + ["10.npy"] * 70
    assert columns("sharded/labels.csv") == {**columns("whole/labels.csv"), "file": files}


def test_every_parameter_has_an_option():
    parser = argparse.ArgumentParser()
    cluster.add_arguments(parser)
    options = vars(parser.parse_args(["x", "-o", "y"]))
    assert set(DensityPeaks().get_params()) - set(options) == {"client"}


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ("-k 4 --kernel cutoff --dc 1.5", {"n_clusters": 4, "kernel": "cutoff", "dc": 1.5}),
        ("--method graph --n-neighbors 8 --exact", {"method": "graph", "n_neighbors": 8}),
        ("-k 2 --scale 1,100 --memory 1GB", {"n_clusters": 2, "scale": [1, 100]}),
        ("--metric manhattan --scale standard", {"metric": "manhattan", "scale": "standard"}),
    ],
)
def test_options_give_the_estimators_result(gpudpc, table, columns, options, parameters):
    gpudpc(f"cluster points.npy -o out --no-report {options}")
    labels, model = columns("out/labels.csv"), DensityPeaks(**parameters).fit(table.points)
    np.testing.assert_array_equal(np.array(labels["label"], int), model.labels_)
    np.testing.assert_allclose(np.array(labels["rho"], float), model.rho_, rtol=1e-6)


def test_principal_components_are_written_with_the_features_names(gpudpc, table):
    gpudpc("cluster points.csv -o out --pca 0.99 --no-report")
    assert re.search(r"\na,.*\nb,", Path("out/pca-loadings.csv").read_text())


def test_a_ready_neighbour_graph_is_used(gpudpc, table, columns):
    np.save("near.npy", np.argsort(cdist(table.points, table.points))[:, 1:16])
    gpudpc("cluster points.npy -o out --neighbors near.npy -k 3 --no-report")
    assert columns("out/labels.csv")["label"] == table.labels
    np.save("near.npy", np.full((120, 15), 999))
    assert "neighbo" in gpudpc("cluster points.npy -o other --neighbors near.npy", 2)


def test_halo_rows_labelled_minus_one_still_count_in_their_cluster(gpudpc, table, columns):
    options = "-k 5 --percent 10 --matlab-files --no-report"
    gpudpc(f"cluster points.npy -o plain {options}")
    gpudpc(f"cluster points.npy -o marked {options} --label-halo")
    labels = columns("marked/labels.csv")
    assert "1" in labels["halo"]
    assert [label == "-1" for label in labels["label"]] == [h == "1" for h in labels["halo"]]
    for name in ("clusters.csv", "CLUSTER_ASSIGNATION"):
        assert Path("marked", name).read_text() == Path("plain", name).read_text()


def test_a_pairs_file_gives_the_authors_two_files(gpudpc, shared, columns):
    case = json.loads((shared / "reference/cases.json").read_text())["flame"]
    flame = np.genfromtxt(shared / "reference/flame.csv", delimiter=",", names=True)
    i, j = np.triu_indices(len(flame), 1)
    distances = pdist(np.c_[flame["x"], flame["y"]])
    np.savetxt("flame.dat", np.c_[i + 1, j + 1, distances], fmt="%d %d %.17g")
    assert "--distances pairs" in gpudpc("cluster flame.dat -o out", 2)
    box = f"--rho-min {case['rho_min']} --delta-min {case['delta_min']}"
    gpudpc(f"cluster flame.dat --distances pairs {box} --matlab-files -o out")
    assert Path("out/DECISION_GRAPH").read_text().splitlines() == [
        f"{row['rho']:6.2f} {row['delta']:6.2f}" for row in flame
    ]
    assert Path("out/CLUSTER_ASSIGNATION").read_text().splitlines() == [
        f"{n} {row['cl']:.0f} {row['halo']:.0f}" for n, row in enumerate(flame, 1)
    ]
    assert columns("out/labels.csv")["id"] == [str(n + 1) for n in range(len(flame))]


def test_a_folder_never_mixes_two_runs(gpudpc, table):
    gpudpc("cluster points.npy -o out --matlab-files --no-report")
    assert "--force" in gpudpc("cluster points.npy -o out", 2)
    gpudpc("cluster points.npy -o out --format parquet --no-report --force")
    assert names("out") == {"labels.parquet", "clusters.csv", "model.npz", "gpudpc.json"}
    assert "is an input" in gpudpc("cluster out/labels.parquet -o out --force", 2)


def test_an_unwritable_folder_is_found_before_the_fit(gpudpc, table, monkeypatch):
    monkeypatch.setattr(DensityPeaks, "fit", lambda *_, **__: pytest.fail("the fit started"))
    assert "cannot write" in gpudpc("cluster points.npy -o points.csv/out", 2)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ([[1, 2], [3, np.nan], [5, 6]], "", "row 1"),
        ([[1, 2], [0, 0], [5, 6]], "--metric cosine", "row 1"),
        ([[1, 2]], "", "1 sample"),
        ([[1, 2], [3, 4]], "-k 5", "5"),
        ([[1, 2], [3, 4]], "--memory plenty", "plenty"),
        ([[1, 2], [3, 4]], "--scale 1,2,3", "scale"),
        ([[0, 1], [2, 0]], "--distances matrix", "symmetric"),
    ],
)
def test_what_the_estimator_refuses_is_one_message(gpudpc, content, options, cause):
    np.save("bad.npy", content)
    message = gpudpc(f"cluster bad.npy -o out {options}", 2)
    assert re.match(rf"gpudpc: error: bad\.npy: .*{cause}", message)
    assert not Path("out").exists()


@pytest.mark.slow
def test_local_workers_give_the_same_labels(gpudpc, table, columns):
    pytest.importorskip("distributed")
    gpudpc("cluster points.csv -o out -k 3 --workers 1 --no-report")
    assert columns("out/labels.csv")["label"] == table.labels
