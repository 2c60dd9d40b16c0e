"""A result folder holds whole runs, and loses nothing that is not the command's own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpudpc.errors import InputError
from gpudpc.files.folder import MANIFEST, result_folder

WAITING_RUN = """
import pathlib, sys, time
from gpudpc.files.folder import result_folder
with result_folder(pathlib.Path(sys.argv[1]), writes="z") as draft:
    (draft / "z").write_text("the training rows")
    print(flush=True)
    time.sleep(60)
"""


def write(folder, files, writes="abc", **options):
    with result_folder(folder, writes=writes, **options) as draft:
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
            result_folder(folder, writes="a", force=True) as draft,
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


def test_commands_with_different_files_share_a_folder(tmp_path):
    write(tmp_path, {"a": "old", "b": "old"})
    write(tmp_path, {"x": "old"}, writes="xy")
    write(tmp_path, {"y": "new"}, writes="xy", force=True)
    with pytest.raises(InputError, match=r"another command \(a, b\).*replace a;"):
        write(tmp_path, {"a": "third"}, writes="az", force=True)
    write(tmp_path, {"c": "new"}, force=True)
    assert contents(tmp_path) == {"c": "new", "y": "new"}


def test_compare_does_not_replace_a_clustering(gpudpc, table):
    gpudpc("cluster points.npy -o out --no-report")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert "another command" in gpudpc("compare points.npy -o out --force", 2)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.fixture
def waiting_run(tmp_path):
    """A process that is half way through writing to `out`."""
    line = [sys.executable, "-c", WAITING_RUN, tmp_path / "out"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGTERM")
def test_a_terminated_run_leaves_nothing(waiting_run, tmp_path):
    waiting_run.terminate()
    assert waiting_run.wait() == 128 + signal.SIGTERM
    assert not (tmp_path / "out").exists()


def test_the_next_run_removes_a_killed_runs_draft_and_no_other(waiting_run, tmp_path):
    folder = tmp_path / "out"
    (folder / ".draft-chapter1").mkdir()
    write(folder, {"a": "beside a live run"})
    assert len(list(folder.rglob("z"))) == 1
    waiting_run.kill()
    waiting_run.wait()
    write(folder, {"a": "after it"}, force=True)
    assert {path.name for path in folder.iterdir()} == {"a", MANIFEST, ".draft-chapter1"}
