"""`gpudpc recut` and `gpudpc predict` need the model file and nothing else."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks, load
from gpudpc.files import write_table


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_recut_equals_a_fresh_run(gpudpc, table, method):
    gpudpc(f"cluster points.csv -o first --method {method} --no-report")
    gpudpc(f"cluster points.csv -o fresh --method {method} -k 2 --no-report")
    Path("points.csv").unlink()
    gpudpc("recut first/model.npz -k 2 -o second --no-report")
    assert Path("second/labels.csv").read_text() == Path("fresh/labels.csv").read_text()


def test_recut_in_place_needs_force(gpudpc, table):
    gpudpc("cluster points.npy -o out --no-report")
    assert "--force" in gpudpc("recut out -k 2 -o out", 2)
    gpudpc("recut out -k 2 -o out --force --no-report")
    assert load("out/model.npz").n_clusters_ == 2


def test_centres_are_named_by_id(gpudpc, table, columns):
    gpudpc("cluster points.csv -o first --method classic --no-report")
    densest = int(np.argmin(load("first/model.npz").parent_))
    centres = [table.ids[row] for row in sorted([densest, (densest + 40) % 120])]
    gpudpc(f"recut first --centers {','.join(centres)} -o second --no-report")
    assert columns("second/clusters.csv")["centre"] == centres
    assert "no row has the id 'x'" in gpudpc("recut first --centers x -o third", 2)


def test_predict_matches_columns_by_name_and_scales_them(gpudpc, table, columns):
    gpudpc("cluster points.csv -o out --scale minmax -k 3 --no-report")
    a, b = table.points.T
    write_table({"b": b, "age": a * 100, "note": table.ids, "a": a}, Path("new.parquet"))
    gpudpc("predict out new.parquet -o named")
    gpudpc("predict out points.npy -o unnamed")
    assert columns("named/labels.csv")["note"] == table.ids
    for folder in ("named", "unnamed"):
        assert columns(f"{folder}/labels.csv")["label"] == table.labels


def test_predict_from_a_model_that_python_fitted_on_a_frame(gpudpc, table, columns):
    pd = pytest.importorskip("pandas")
    DensityPeaks(3).fit(pd.DataFrame(table.points[:, ::-1], columns=["b", "a"])).save("m.npz")
    gpudpc("predict m.npz points.csv -o new")
    assert columns("new/labels.csv")["label"] == table.labels


def test_predict_one_row(gpudpc, table, columns):
    gpudpc("cluster points.csv -o out -k 3 --no-report")
    Path("one.csv").write_text("id,a,b\nnew,0,30\n")
    gpudpc("predict out one.csv -o new")
    labels = columns("new/labels.csv")
    assert (labels["id"], labels["label"]) == (["new"], ["1"])


def test_predict_from_distances(gpudpc, table, columns):
    np.save("all.npy", cdist(table.points, table.points))
    np.save("some.npy", cdist(table.points[::7], table.points))
    gpudpc("cluster all.npy --distances matrix -k 3 -o out --no-report")
    gpudpc("predict out some.npy --distances matrix -o new")
    assert columns("new/labels.csv")["label"] == table.labels[::7]


def test_predict_refuses_other_columns_and_keeps_the_model(gpudpc, table):
    gpudpc("cluster points.csv -o out --no-report")
    Path("other.csv").write_text("a,c\n1.5,2\n")
    np.save("wide.npy", np.ones((2, 3)))
    assert "other.csv: there is no column 'b'" in gpudpc("predict out other.csv -o new", 2)
    assert "wide.npy: " in gpudpc("predict out wide.npy -o new", 2)
    assert "another command" in gpudpc("predict out points.npy -o out --force", 2)


@pytest.mark.parametrize("source", ["points.npy", "'point?.npy'", "points.parquet"])
def test_a_model_without_rows_reads_them_from_the_input(gpudpc, table, columns, source):
    write_table({"v": table.points.tolist()}, Path("points.parquet"))
    gpudpc(f"cluster {source} -o out -k 3 --no-rows --no-report")
    gpudpc("predict out points.csv --columns a,b -o new")
    assert columns("new/labels.csv")["label"] == table.labels
    np.save("points.npy", table.points + 1)
    write_table({"v": (table.points + 1).tolist()}, Path("points.parquet"))
    gpudpc("predict out points.csv --columns a,b -o stale", 2)


@pytest.mark.parametrize("model", ["absent.npz", "points.npy", "points.csv", "."])
def test_a_file_that_is_no_model(gpudpc, table, model):
    assert model in gpudpc(f"recut {model} -k 2 -o out", 2)
