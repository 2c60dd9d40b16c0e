"""Tables that are safe to open."""

import csv

import pytest

from gpudpc.files import write_table


def cells(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", '=A("x,y")'])
def test_a_formula_stays_text(tmp_path, text):
    write_table({text: [text], "n": [-1.5]}, tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv") == [[f"'{text}", "n"], [f"'{text}", "-1.5"]]


def test_other_cells_are_unchanged(tmp_path):
    texts = ["-5", "+1.5e-3", "007", "doc-1", "a=b", 'say "hi", then\nleave', "a;=1", "é東京"]
    write_table({"text": texts, "n": [0.1 + 0.2, *[None] * 7]}, tmp_path / "t.csv")
    rows = cells(tmp_path / "t.csv")[1:]
    assert [row[0] for row in rows] == texts
    assert [row[1] for row in rows[:2]] == [repr(0.1 + 0.2), ""]
    assert b"\n007,\ndoc-1,\n" in (tmp_path / "t.csv").read_bytes()
