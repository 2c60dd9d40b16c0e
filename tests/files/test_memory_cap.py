"""A small file that unpacks, or claims to, past the memory cap ends the command with status 2."""

import gzip
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA")]

CAPPED = """
import resource, sys, psutil, gpudpc.cli.steps
cap = psutil.Process().memory_info().data + (400 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
sys.exit(gpudpc.cli.main(sys.argv[1:]))
"""


def expands(line, start=b""):
    def write(path):
        member = gzip.compress(line * ((16 << 20) // len(line)))
        path.write_bytes(gzip.compress(start) + member * 200)

    return write


def write_workbook(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(40):
            member.write(bytes(16 << 20))


def write_matlab(path):
    scipy.io.savemat(path, {"X": np.ones((123, 7))})
    sizes = np.int32([123, 7]).tobytes(), np.int32([2**30, 7]).tobytes()
    path.write_bytes(path.read_bytes().replace(*sizes))


def write_cells(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("obs/_index", (10**10,), "S8", chunks=(1000,))
        file["obs"].attrs.update({"_index": "_index", "column-order": []})


FILES = {
    "rows.jsonl.gz": expands(b'{"v": [%s0.5]}\n' % (b"0.5, " * 500)),
    "line.jsonl.gz": expands(b"0,", b'{"v": ['),
    "rows.csv.gz": expands(b"1,2,3\n"),
    "zeros.npy.gz": expands(b"\0"),
    "book.xlsx": write_workbook,
    "claims.mat": write_matlab,
    "claims.h5ad": write_cells,
}


@pytest.mark.parametrize("name", FILES)
def test_exit_2(tmp_path, name):
    FILES[name](tmp_path / name)
    command = [sys.executable, "-c", CAPPED, "cluster", tmp_path / name, "-o", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2
    assert "more than fits in memory" in result.stderr
