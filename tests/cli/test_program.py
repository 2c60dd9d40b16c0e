"""The program as a process: help, version, demo, info, Ctrl-C and a closed pipe."""

import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from gpudpc.cli import COMMANDS

PROGRAM = [sys.executable, "-m", "gpudpc"]


def test_version():
    printed = subprocess.run([*PROGRAM, "--version"], capture_output=True, text=True, check=True)
    assert printed.stdout == f"gpudpc {version('gpudpc')}\n"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_does_not_wait_for_numpy(command):
    line = [sys.executable, "-X", "importtime", "-m", "gpudpc", *command.split(), "--help"]
    printed = subprocess.run(line, capture_output=True, text=True, check=True)
    assert printed.stdout.startswith(f"usage: gpudpc {command}")
    assert "numpy" not in printed.stderr


def test_demo_finds_its_groups_and_writes_nothing(gpudpc, tmp_path):
    printed = gpudpc("demo")
    assert "8 clusters" in printed
    assert "index): 1.000" in printed
    assert not any(tmp_path.iterdir())


def test_info_lists_every_backend(gpudpc):
    lines = [line.split() for line in gpudpc("info").splitlines()[2:]]
    assert [line[0] for line in lines] == ["numpy", "cupy", "torch"]
    assert lines[0][1] == "usable"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_is_quiet_and_leaves_nothing(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((200_000, 32), dtype=np.float32))
    with subprocess.Popen(
        [*PROGRAM, "cluster", "x.npy", "--method", "classic", "-o", "out"],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        while process.poll() is None and not any(tmp_path.glob("out/.draft-*")):
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_closed_pipe_does_not_lose_the_results(tmp_path, table):
    line = [*PROGRAM, "cluster", "points.csv", "-o", "out", "--no-report"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (tmp_path / "out" / "labels.csv").exists()


def test_text_cannot_send_escape_codes_to_the_terminal(gpudpc):
    Path("t.csv").write_text(
        "note,x\n" + "".join(f"\x1b[2J{'gone ' * 40},{x}.5\n" for x in range(5))
    )
    printed = gpudpc("cluster t.csv -o out --no-report")
    assert "gone" in printed
    assert "\x1b" not in printed
