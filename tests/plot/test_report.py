import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from plotly.offline import get_plotlyjs

from gpudpc import DensityPeaks
from gpudpc.errors import InputError
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.report import tables, write_report
from gpudpc.plot.report.words import RowWords


def test_the_report_needs_neither_matplotlib_nor_plotlys_figure_classes(classic, tmp_path):
    classic.save(tmp_path / "model.npz")
    script = (
        "import sys, gpudpc; from gpudpc.plot.report import write_report;"
        "write_report(gpudpc.load('model.npz'), 'report.html');"
        "print({'matplotlib', 'plotly.basedatatypes'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "set()"


def test_long_text_in_many_columns_leaves_the_report_small(classic, tmp_path):
    text = {f"page {i}": pa.array(["語" * 5000] * len(classic.rho_)) for i in range(10)}
    write_report(classic, tmp_path / "report.html", text=text)
    assert (tmp_path / "report.html").stat().st_size - len(get_plotlyjs()) < 2_000_000


def test_rows_are_found_by_position_in_any_kind_of_column():
    text = {
        "chunked": pa.chunked_array([["a"], [None, "c"]]),
        "series": pd.Series(["x", "y", "z"], index=[2, 1, 0]),
        "list": [0.5, "é" * 999, None],
    }
    words, rows = RowWords(3, np.array([2**62 + 1, 5, 6]), text), np.array([0, 1])
    assert words.ids(rows) == ["4611686018427387905", "5"]
    assert words.text(rows) == {
        "chunked": ["a", ""],
        "series": ["x", "y"],
        "list": ["0.5", "é" * 200 + "…"],
    }


def test_a_column_of_the_wrong_length_is_refused(classic, tmp_path):
    with pytest.raises(InputError, match="'note' has 2 values for 600 rows"):
        write_report(classic, tmp_path / "report.html", text={"note": ["a", "b"]})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["classic", "graph"])
def test_equal_rows_get_a_report(method, tmp_path):
    write_report(DensityPeaks(method=method).fit(np.ones((4, 2))), tmp_path / "report.html")
    assert "<h1>1 cluster in 4 rows</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_halo_rows_count_for_their_cluster_when_labelled_as_noise(points, classic):
    models = classic, DensityPeaks(5, method="classic", label_halo=True).fit(points)
    assert (models[1].labels_ == -1).any()
    plain, labelled = (tables.clusters(Fitted(m), RowWords(len(points), None, {})) for m in models)
    assert plain == labelled
