"""Draws overview.png and picker.png from generated data: `python docs/images/make.py`.

Given the report.html of the example in docs/topics.md, it takes report.png of that instead.
"""

import shutil
import sys
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_blobs, make_moons

from gpudpc import DensityPeaks, plot
from gpudpc.plot.picker import Picker

HERE = Path(__file__).parent


def shapes() -> np.ndarray:
    """Two moons, a ring around a blob, and three more blobs of unequal spread."""
    rng = np.random.default_rng(0)
    moons = 3 * make_moons(1600, noise=0.075, random_state=0)[0] + [-2, 3.5]
    angle, radius = rng.uniform(0, 2 * np.pi, 1200), rng.normal(2.5, 0.17, 1200)
    ring = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) + [-3, -2.5]
    places = [[-3, -2.5], [3.6, -2.6], [7.4, -0.2], [7, 4.6]]
    blobs = make_blobs(
        [300, 800, 300, 400], centers=places, cluster_std=[0.45, 0.95, 0.45, 0.65], random_state=0
    )[0]
    return np.vstack([moons, ring, blobs])


def save(figure: Figure, name: str) -> None:
    figure.savefig(HERE / name, dpi=110)
    shrink(name)


def shrink(name: str) -> None:
    with Image.open(HERE / name) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    small.save(HERE / name, optimize=True)


def overview() -> None:
    model = DensityPeaks(n_clusters=7).fit(shapes())
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    axes = figure.subplots(1, 3, width_ratios=[1, 1, 1.1])
    for picture, ax in zip([plot.decision_graph, plot.tree, plot.cluster_map], axes, strict=True):
        picture(model, ax)
    save(figure, "overview.png")


def picker() -> None:
    places = [[0, 0], [4.6, 0.5], [9, 5], [3, 7], [-3.5, 5]]
    points = make_blobs([600, 400, 300, 500, 200], centers=places, random_state=0)[0]
    model = DensityPeaks(rho_min=15, delta_min=2).fit(points)
    save(Picker(model).figure, "picker.png")
    pyplot.close()


def report(path: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.goto(path.absolute().as_uri())
        page.click("#rows button")
        page.mouse.move(0, 0)
        page.locator("main").screenshot(path=HERE / "report.png")
    shrink("report.png")


if __name__ == "__main__":
    matplotlib.use("agg")
    if len(sys.argv) > 1:
        report(Path(sys.argv[1]))
    else:
        overview()
        picker()
