"""The box on the decision graph, and the commands that the page gives."""

import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from gpudpc import DensityPeaks, load
from gpudpc.cli import main
from gpudpc.plot import decision
from gpudpc.plot.report import rows
from tests.plot.browser.actions import downloaded, on_screen

pytestmark = pytest.mark.slow


def draw_box(page, start, end):
    page.locator("#decision").scroll_into_view_if_needed()
    page.mouse.move(*on_screen(page, "decision", start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, "decision", end), steps=3)
    page.mouse.up()


def run(command):
    """The model that a command of the page writes."""
    words = shlex.split(command)
    assert main([*words[1:], "--no-report"]) == 0
    return load(f"{words[-1]}/model.npz")


def test_a_box_previews_what_its_command_writes(opened, classic, tmp_path):
    classic.recut(2).save(tmp_path / "model.npz")
    page = opened(classic.recut(2))
    rho, delta = classic.rho_, classic.delta_

    # The first two hold the same centres, the third stops short of the densest row, and the last
    # starts left of zero.
    boxes = [((3, 2.5), (rho.max(), delta.max())), ((4, 2.6), (12, 9)), ((12, 5), (8, 0.3))]
    for start, end in [*boxes, ((9, 9), (-0.5, 1))]:
        draw_box(page, start, end)
        corner = [float(page.input_value(field)) for field in ("#rho-min", "#delta-min")]
        assert corner == pytest.approx(np.minimum(start, end), abs=0.1)
        model = run(page.text_content("#box-command code"))
        assert page.inner_text("#box-note").startswith(f"{model.n_clusters_} centres")
        assert [int(row["label"]) for row in downloaded(page)] == model.labels_.tolist()

    page.fill("#delta-min", str(2 * delta.max()))
    page.keyboard.press("Enter")
    assert page.inner_text("#box-note") == "No row lies in the box."
    assert page.locator("#box-command code").count() == 0


def test_a_box_on_a_sampled_logarithmic_graph(opened, points, tmp_path, monkeypatch):
    for name, value in [("_ALL_ROWS", 0), ("_CANDIDATES", 20), ("_GRID", 20)]:
        monkeypatch.setattr(decision, name, value)
    for name, value in [("MAX_ROWS", 100), ("SAMPLE_ROWS", 30)]:
        monkeypatch.setattr(rows, name, value)
    model = DensityPeaks(2, method="classic").fit(np.vstack([points, [1e4, 0]]).astype("f4"))
    model.save(tmp_path / "model.npz")
    page = opened(model)
    assert page.evaluate("data.decision.y.log")
    assert "a sample of" in page.inner_text("#holds")

    draw_box(page, (3, 2.5), (15, 5000))
    labels = run(page.text_content("#box-command code")).labels_
    assert page.inner_text("#box-note").startswith("5 centres")
    sizes = page.locator("#clusters button > :last-child").all_text_contents()
    assert sorted(map(int, sizes)) == sorted(np.bincount(labels))
    assert all(labels[int(row["id"])] == int(row["label"]) for row in downloaded(page))

    draw_box(page, (3, 0.1), (15, 5000))
    assert page.inner_text("#box-note").startswith("At least")


@pytest.mark.skipif(os.name == "nt", reason="runs the line in a POSIX shell")
def test_a_command_follows_a_renamed_folder_and_refuses_other_data(visit, points, tmp_path, capsys):
    np.save(tmp_path / "first.npy", points)
    np.save(tmp_path / "other.npy", points[::2])
    old, new = tmp_path / "out", tmp_path / """it's "a" $HOME; `b` 5%  #é"""
    assert main(["cluster", str(tmp_path / "first.npy"), "-k", "7", "-o", str(old)]) == 0
    stale = visit(old / "report.html").text_content("#commands code >> nth=0")
    old.rename(new)

    page = visit(new / "report.html")
    assert page.inner_text("#source") == "first.npy"
    command = page.text_content("#commands code >> nth=0")
    program = f'gpudpc() {{ {shlex.quote(sys.executable)} -m gpudpc "$@"; }}'
    subprocess.run(["sh", "-c", f"{program}; {command} --no-report"], check=True, cwd=tmp_path)
    count = int(page.inner_text("#levels button:not([aria-current=true]) >> nth=0"))
    assert load(new / f"recut-k{count}" / "model.npz").n_clusters_ == count

    assert main(["cluster", str(tmp_path / "other.npy"), "--no-report", "-o", str(old)]) == 0
    assert main(shlex.split(stale)[1:]) == 2
    assert "another fit (of other.npy)" in capsys.readouterr().err
