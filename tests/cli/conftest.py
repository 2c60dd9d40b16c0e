import csv
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gpudpc.cli import main


@pytest.fixture
def gpudpc(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, checks its exit status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = main(shlex.split(line))
        printed = capsys.readouterr()
        assert result == status, printed.err
        if status == 2:
            assert printed.err.count("\n") == 1
        return printed.err if status else printed.out

    return run


@pytest.fixture
def columns():
    """Reads a CSV file's columns as lists of text."""

    def read(path):
        with Path(path).open(newline="", encoding="utf-8") as stream:
            return {name: cells for name, *cells in zip(*csv.reader(stream), strict=True)}

    return read


@pytest.fixture
def table(tmp_path):
    """Three far groups of 40 rows, saved as points.npy and, with ids and text, as points.csv."""
    groups = np.repeat([0, 1, 2], 40)
    points = np.random.default_rng(0).normal(size=(120, 2)) + 30 * np.eye(3, 2)[groups]
    ids = [f"doc-{row}" for row in range(120)]
    notes = [f"=<b>note {row}" for row in range(120)]
    np.save(tmp_path / "points.npy", points)
    with (tmp_path / "points.csv").open("w", newline="") as stream:
        rows = zip(ids, notes, *points.T.tolist(), groups, strict=True)
        csv.writer(stream).writerows([("id", "note", "a", "b", "label"), *rows])
    return SimpleNamespace(points=points, labels=[str(g) for g in groups], ids=ids, notes=notes)
