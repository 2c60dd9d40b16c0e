"""Tables that are safe to open, and a folder that holds one run's results."""

import csv
import json

import pytest

from gpudpc.errors import InputError
from gpudpc.files import write_table
from gpudpc.files.folder import MANIFEST, result_folder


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


def write(folder, files, **options):
    with result_folder(folder, writes=files, **options) as draft:
        for name, content in files.items():
            (draft / name).write_text(content)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_force_replaces_all_earlier_results_and_nothing_else(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, {"a": "old", "b": "old"})
    with pytest.raises(InputError, match=r"already holds a, b.*--force"):
        write(tmp_path, {"c": "new"})
    write(tmp_path, {"a": "new"}, force=True)
    assert contents(tmp_path) == {"a": "new", "notes": "mine"}


def test_a_users_file_with_a_results_name_needs_force(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        write(tmp_path, {"a": "new"})


def test_an_input_is_never_replaced(tmp_path):
    write(tmp_path / "out", {"a": "old"})
    (tmp_path / "link").symlink_to(tmp_path / "out" / "a")
    with pytest.raises(InputError, match="is an input"):
        write(tmp_path / "out", {"b": "new"}, inputs=[tmp_path / "link"], force=True)


def test_an_interrupted_run_changes_nothing(tmp_path):
    write(tmp_path, {"a": "old"})
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with (
            pytest.raises(KeyboardInterrupt),
            result_folder(folder, writes=[], force=True) as draft,
        ):
            (draft / "a").write_text("half")
            raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}


def test_an_unwritable_folder_is_found_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(InputError, match="cannot write"), result_folder(folder, writes=[]):
            pytest.fail("the work started")


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "precious").touch()
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"files": ["../precious"]}))
    write(tmp_path / "out", {"a": "new"}, force=True)
    assert (tmp_path / "precious").exists()
