import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.spatial.distance import pdist
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import scale

from gpudpc.analysis import COMPARISON_FILES, PCA_FILES
from gpudpc.analysis.methods import METHODS
from gpudpc.cli import main

WINE = load_wine(as_frame=True)


@pytest.fixture(autouse=True)
def wine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WINE.frame.to_csv("wine.csv", index=False)
    named = WINE.data.assign(grape=WINE.target, bottle=[f"@{row}" for row in range(178)])
    named.to_csv("named.csv", index=False)
    return named


def run(line):
    return main(line.split())


@pytest.mark.slow
def test_ten_methods_on_wine(tmp_path, capsys):
    assert run("compare wine.csv --truth target --scale standard -k 3 -o out") == 0
    assert "0.790" in capsys.readouterr().out
    scores = pd.read_csv("out/scores.csv", index_col="method")
    labels = pd.read_csv("out/labels.csv")
    assert scores.index.tolist() == list(METHODS)
    assert scores.loc["ward", "ari"] == pytest.approx(0.790, abs=5e-4)
    assert scores.loc["ward"].drop("note").notna().all()
    for method in METHODS:
        expected = adjusted_rand_score(WINE.target, labels[method])
        assert scores.loc[method, "ari"] == pytest.approx(expected)
    assert len(pd.read_csv("out/schedule.csv")) == 5 * 177
    assert len(pd.read_csv("out/classes.csv")) == 10 * 3
    assert {path.name for path in (tmp_path / "out").iterdir()} >= set(COMPARISON_FILES)
    assert imread("out/partitions.png").std() > 0

    assert run("score wine.csv --labels out --label-column ward --scale standard -o again") == 0
    again = pd.read_csv("again/scores.csv").iloc[0]
    assert again["silhouette"] == pytest.approx(scores.loc["ward", "silhouette"])


@pytest.mark.parametrize("truth", ["grape", "./named.csv --truth-column grape"])
@pytest.mark.slow
def test_the_truth_column_is_never_a_feature(tmp_path, truth):
    common = f"named.csv --truth {truth} --id-column bottle --scale standard"
    assert run(f"compare {common} --pca 2 -k 3 --methods kmeans -o out") == 0
    assert pd.read_csv("out/pca-loadings.csv")["feature"].tolist() == WINE.feature_names
    assert pd.read_csv("out/labels.csv")["id"][1] == "'@1"
    assert all((tmp_path / "out" / name).exists() for name in PCA_FILES)

    assert run(f"score {common} --labels out --no-replication") == 0
    assert run(f"score {common} --labels grape --no-replication -o scored") == 0
    scores = pd.read_csv("scored/scores.csv").iloc[0]
    assert scores["silhouette"] == pytest.approx(silhouette_score(scale(WINE.data), WINE.target))
    assert scores["ari"] == scores["purity"] == 1


def test_labels_in_a_sorted_file_are_matched_by_id(wine):
    wine[["bottle", "grape"]].sort_values("bottle").to_csv("mine.csv", index=False)
    options = "--label-column grape --truth grape --id-column bottle --no-replication"
    assert run(f"score named.csv --labels mine.csv {options} -o out") == 0
    assert pd.read_csv("out/scores.csv")["ari"][0] == 1


def test_labels_written_as_decimals_keep_their_noise(wine):
    wine.assign(grape=wine["grape"] - 1.0).to_csv("noisy.csv", index=False)
    assert run("score noisy.csv --labels grape --no-replication -o out") == 0
    assert pd.read_csv("out/scores.csv")["noise"][0] == pytest.approx(59 / 178)


def test_arrays_and_distances(capsys):
    np.save("distances.npy", pdist(WINE.data))
    np.save("y.npy", WINE.target)
    assert run("score distances.npy --distances matrix --labels y.npy --replicate average") == 0
    printed = capsys.readouterr().out.split()
    expected = silhouette_score(WINE.data, WINE.target)
    assert printed[printed.index("silhouette") + 1] == f"{expected:.3f}"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare wine.csv --truth kind", "kind"),
        ("compare wine.csv -k 200", "wine.csv: 178 rows cannot form 200"),
        ("compare wine.csv --methods spectral", "spectral"),
        ("compare wine.csv --truth target --columns hue,target", "target"),
        ("score wine.csv --labels short.npy", "3 labels for 178 rows"),
        ("score gap.csv --labels grape", "gap.csv: the labels have no value in row 0"),
        ("score wine.csv --labels named.csv", "named.csv: it has no column 'label'"),
        ("score named.csv --id-column bottle --labels others.csv", "no row with the id '@0'"),
    ],
)
def test_bad_input_leaves_one_message_and_no_files(tmp_path, capsys, wine, line, cause):
    wine.assign(grape=wine["grape"].shift()).to_csv("gap.csv", index=False)
    np.save("short.npy", np.arange(3))
    pd.DataFrame({"id": ["x", "y"], "label": [0, 1]}).to_csv("others.csv", index=False)
    assert run(f"{line} -o out") == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not (tmp_path / "out").exists()
