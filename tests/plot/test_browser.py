"""The report in Chromium, driven with the mouse."""

import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from gpudpc import DensityPeaks, load
from gpudpc.cli import main
from gpudpc.plot import decision
from gpudpc.plot.report import write_report

playwright = pytest.importorskip("playwright.sync_api")

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"> <b>&amp; %{x} $a'
ON_SCREEN = """([name, x, y]) => {
    const { xaxis, yaxis } = byId(name)._fullLayout;
    const area = byId(name).querySelector(".nsewdrag").getBoundingClientRect();
    return [area.x + xaxis.d2p(x), area.y + yaxis.d2p(y)];
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            args=["--disable-background-networking"],
        )
        yield browser
        browser.close()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report. The page must ask for nothing but itself, and raise no error."""
    page = browser.new_page(viewport={"width": 1300, "height": 1100}, offline=True)
    page.set_default_timeout(120_000)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    report = tmp_path / "report.html"

    def open_report(model, **options):
        write_report(model, report, **options)
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert requests == [report.as_uri()]
    assert not errors


def draw_box(page, start, end):
    """Returns the command that the page then shows."""
    page.evaluate("byId('box-note').textContent = ''")
    page.mouse.move(*page.evaluate(ON_SCREEN, ["decision", *start]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(ON_SCREEN, ["decision", *end]), steps=3)
    page.mouse.up()
    page.wait_for_function("byId('box-note').textContent")
    return page.text_content("#box-command")


def chosen_by(command):
    words = shlex.split(command)
    assert main([*words[1:], "--no-report", "--force"]) == 0
    return load(f"{words[-1]}/model.npz").centers_.tolist()


def highlighted(page, name="decision"):
    rows = "name => dotsOf(byId(name)).flatMap(t => t.selectedpoints.map(i => t.customdata[i]))"
    return sorted(set(page.evaluate(rows, name)))


def test_users_words_stay_words_and_the_tables_are_right(opened, graph):
    rows = range(len(graph.rho_))
    ids = [f"<i>{row}</i>" for row in rows]
    text = {MARKUP: pa.array([f"{row} {MARKUP}" for row in rows])}
    page = opened(graph, ids=ids, text=text, model_path="<b>/model.npz")

    for name in ("map", "decision", "tree", "gamma"):
        dots = page.evaluate("name => dotsOf(byId(name)).at(-1)", name)
        row = dots["customdata"][0]
        page.mouse.move(*page.evaluate(ON_SCREEN, [name, dots["x"][0], dots["y"][0]]), steps=2)
        playwright.expect(page.locator("#hover")).to_contain_text(
            f"{MARKUP}: {row} {MARKUP}", timeout=30_000
        )
        assert page.inner_text("#hover").startswith(f"{ids[row]} (cluster {graph.labels_[row]}")
        page.mouse.move(0, 0)
        page.wait_for_selector("#hover", state="hidden")
    assert page.evaluate("window.ran") is None
    assert page.locator("img, b").count() == 0

    for label, center in enumerate(graph.centers_):
        members = graph.labels_ == label
        counts = [label, members.sum(), (~graph.halo_[members]).sum(), graph.halo_[members].sum()]
        cells = page.locator(f"#cluster-{label} td").all_text_contents()
        assert cells[:6] == [*map(str, counts), ids[center], f"{center} {MARKUP}"]
        densest = [row for row in np.argsort(-graph.rho_) if members[row] and row != center]
        assert cells[6::2] == [ids[row] for row in densest[:4]]
    assert "graph" in page.inner_text("#settings")
    assert not page.locator("#box").is_visible()


def test_a_cluster_can_be_singled_out_on_the_map(opened, classic):
    page = opened(classic)
    centres = page.evaluate("byId('map').data.at(-1)")
    page.mouse.move(*page.evaluate(ON_SCREEN, ["map", centres["x"][1], centres["y"][1]]))
    page.wait_for_selector("#hover")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_selector("#single-link[href='#cluster-1']")
    assert highlighted(page, "map") == np.flatnonzero(classic.labels_ == 1).tolist()
    page.click("#cluster-3 a")
    assert highlighted(page, "map") == np.flatnonzero(classic.labels_ == 3).tolist()
    page.click("#show-all")
    assert page.evaluate("byId('map').data.every(trace => !trace.selectedpoints)")


@pytest.mark.skipif(os.name == "nt", reason="runs the line in a POSIX shell")
def test_the_command_for_a_box_chooses_the_rows_in_it(opened, classic, tmp_path):
    saved = tmp_path / """it's "a" $HOME; `b`  c""" / "model.npz"
    saved.parent.mkdir()
    classic.recut(2).save(saved)
    page = opened(load(saved), model_path=saved)
    rho, delta = classic.rho_, classic.delta_

    # The second box stops short of the densest row, and the third starts left of zero.
    boxes = [((3, 2.5), (rho.max(), delta.max())), ((12, 5), (8, 0.3)), ((9, 9), (-0.5, 1))]
    for start, end in boxes:
        command = draw_box(page, start, end)
        shape = page.evaluate("byId('decision').layout.shapes[0]")
        assert [shape["x0"], shape["y0"]] == pytest.approx(np.minimum(start, end), abs=0.1)
        across = (shape["x0"] < rho) & (rho < shape["x1"])
        boxed = np.flatnonzero(across & (shape["y0"] < delta) & (delta < shape["y1"])).tolist()
        assert chosen_by(command) == highlighted(page) == boxed
        assert page.inner_text("#box-note").startswith(f"{len(boxed)} centres")

    shell = f'gpudpc() {{ {shlex.quote(sys.executable)} -m gpudpc "$@"; }}; {command} --force'
    subprocess.run(["sh", "-c", shell], check=True, cwd=tmp_path)
    assert load(saved.parent / f"recut-box{len(boxed)}" / "model.npz").centers_.tolist() == boxed

    other = next(count for count in load(saved).supported_counts_ if count != 2)
    assert len(chosen_by(page.locator("#counts code").first.text_content())) == other

    draw_box(page, (5, 1.01 * delta.max()), (10, 1.04 * delta.max()))
    assert not page.locator("#box-command").is_visible()


def test_a_box_on_a_thinned_logarithmic_graph(opened, points, tmp_path, monkeypatch):
    for name, value in [("_ALL_ROWS", 0), ("_CANDIDATES", 20), ("_GRID", 20)]:
        monkeypatch.setattr(decision, name, value)
    model = DensityPeaks(5, method="classic").fit(np.vstack([points, [1e4, 0]]).astype("f4"))
    model.save(tmp_path / "model.npz")
    page = opened(model, model_path=tmp_path / "model.npz")
    assert page.evaluate("byId('decision').layout.yaxis.type") == "log"

    centers = chosen_by(draw_box(page, (3, 2.5), (15, 5000)))
    assert centers == highlighted(page) == model.centers_.tolist()
    assert page.inner_text("#box-note").startswith("5 centres")

    centers = chosen_by(draw_box(page, (3, 0.2), (15, 5000)))
    assert set(centers) > set(highlighted(page))
    assert page.inner_text("#box-note").startswith("At least")
