"""Names, coordinates and the page's columns, through the commands."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import pdist

from gpudpc import DensityPeaks
from gpudpc.files import write_table
from tests.plot.reports import unpacked

GOODS = ["apples", "hammers", "shoes"]


@pytest.fixture
def shop(table, tmp_path):
    """shop.parquet: three groups, with a short text, a longer key and an address."""
    rows = range(120)
    shop = {
        "id": table.ids,
        "key": [f"{row:08x}-e89b-12d3-a456-426614174000" for row in rows],
        "email": [f"customer{row}@example.org" for row in rows],
        "title": [f"Some {GOODS[row // 40]}" for row in rows],
        "aisle": ["left"] * 120,
        "u": np.arange(120) / 7,
        "v": np.arange(120) % 5,
        "vector": np.c_[table.points, np.zeros(120)].tolist(),
    }
    write_table(shop, tmp_path / "shop.parquet")
    return shop


def coordinates(labels):
    return np.array([labels["map_x"], labels["map_y"]], float).T


def test_the_text_names_the_clusters_and_no_other_column_is_in_the_page(gpudpc, shop, columns):
    printed = gpudpc(f"cluster {Path('shop.parquet').absolute()} -k 3 -o out")
    clusters, page = columns("out/clusters.csv"), unpacked("out/report.html")
    assert clusters["name"] == clusters["keywords"] == GOODS
    assert all(re.search(rf" {good} +Some {good}\n", printed) for good in GOODS)
    assert page["columns"] == [["title", shop["title"]]]
    assert (page["ids"], page["source"]) == (shop["id"], "shop.parquet")
    assert "example.org" not in str(page)
    assert str(Path.cwd()) not in str(page) + Path("out/report.html").read_text("utf-8")


def test_the_labels_have_the_pages_coordinates(gpudpc, shop, columns):
    gpudpc("cluster shop.parquet -o out")
    rows = unpacked("out/report.html")["rows"]
    written, drawn = (
        pdist(coordinates(columns("out/labels.csv"))),
        pdist(np.c_[rows["x"], rows["y"]]),
    )
    np.testing.assert_allclose(written / written.max(), drawn / drawn.max(), atol=1e-5)
    gpudpc("cluster shop.parquet -o bare --no-report")
    assert "map_x" not in columns("bare/labels.csv")


def test_a_saved_model_keeps_the_options_until_others_are_given(gpudpc, shop, columns):
    gpudpc("cluster shop.parquet -o out --text-column AISLE --report-columns email,v --map u,v")
    gpudpc("recut out -k 2 -o second")
    assert [name for name, _ in unpacked("second/report.html")["columns"]] == [
        "aisle",
        "email",
        "v",
    ]
    assert columns("second/clusters.csv")["name"] == ["left"] * 2
    xy = coordinates(columns("second/labels.csv"))
    np.testing.assert_array_equal(xy, np.c_[shop["u"], shop["v"]])

    gpudpc("recut second -k 3 -o third --text-column '' --report-columns '' --map mds")
    page = unpacked("third/report.html")
    assert (page["columns"], page["map"]["kind"]) == ([], "mds")
    assert page["map"]["stress"] < 1e-3
    assert "name" not in columns("third/clusters.csv")


def test_coordinates_from_a_file_and_from_two_features(gpudpc, table, columns):
    np.save("mine.npy", -table.points)
    for option, expected in [("--map mine.npy", -table.points), ("", table.points)]:
        gpudpc(f"cluster points.csv -o out --force {option}")
        np.testing.assert_array_equal(coordinates(columns("out/labels.csv")), expected)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--text-column body", "no column 'body'"),
        ("--report-columns title,age", "no column 'age'"),
        ("--map umap", "not one of auto, neighbors, mds"),
        ("--map u,title", "'title' must hold numbers"),
        ("--map short.npy", "each of 120 rows"),
    ],
)
def test_a_wrong_option_is_refused_before_the_fit(gpudpc, shop, monkeypatch, option, cause):
    np.save("short.npy", np.ones((5, 2)))
    monkeypatch.setattr(DensityPeaks, "fit", lambda *_, **__: pytest.fail("the fit started"))
    assert cause in gpudpc(f"cluster shop.parquet -o out {option}", 2)


@pytest.mark.parametrize("command", ["cluster odd.parquet", "predict first odd.parquet"])
def test_ids_that_csv_escapes_are_written_to_parquet_too(gpudpc, shop, columns, command):
    assert "formulas" not in gpudpc("cluster shop.parquet -o first --no-report")
    assert not Path("first/labels.parquet").exists()
    ids = ["-Xy0", "-5", *shop["id"][2:]]
    write_table(shop | {"id": ids}, Path("odd.parquet"))
    assert "(1, such as '-Xy0')" in gpudpc(f"{command} -o out")
    assert columns("out/labels.csv")["id"] == ["'-Xy0", *ids[1:]]
    assert pq.read_table("out/labels.parquet")["id"].to_pylist() == ids
