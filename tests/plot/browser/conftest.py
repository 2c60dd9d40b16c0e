"""The report in Chromium, used as a person would use it."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from gpudpc import DensityPeaks
from gpudpc.plot.report import write_report

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium,
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            args=["--disable-background-networking", "--disable-gpu"],
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a file. The page must ask for nothing but itself, and raise no error."""
    pages, requests, errors = [], [], []

    def open_file(path, screen="laptop"):
        page = browser.new_page(**SCREENS[screen], offline=True)
        pages.append(page)
        page.set_default_timeout(60_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_file
    for page in pages:
        page.close()
    assert all(url.startswith("file:") and "/report.html" in url for url in requests)
    assert not errors


@pytest.fixture
def opened(visit, tmp_path):
    """Writes a model's report and opens it."""

    def open_report(model, screen="laptop", **options):
        write_report(model, tmp_path / "report.html", **options)
        return visit(tmp_path / "report.html", screen)

    return open_report


class TwoLevels(DensityPeaks):
    supported_counts_ = (4, 2)


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """A report on two far pairs of groups, with an id and a text for each row."""
    places = np.array([[0, 0, 0], [7, 0, 0], [60, 0, 0], [60, 7, 0]])
    points, groups = make_blobs([150, 120, 90, 60], centers=places, random_state=0)
    goods = ["apples", "pears", "hammers", "nails"]
    texts = [f"A box of {goods[group]} #{row}" for row, group in enumerate(groups)]
    texts[7] += " and so on" * 400 + ", to the needle at the end"
    ids = [f"doc-{row}" for row in range(len(points))]
    model = TwoLevels(4, method="classic").fit(points)
    path = tmp_path_factory.mktemp("shop") / "report.html"
    write_report(model, path, ids=ids, text={"text": texts}, source="shop.csv")
    label_of = {good: int(model.labels_[groups == n][0]) for n, good in enumerate(goods)}
    return SimpleNamespace(
        points=points, texts=texts, ids=ids, model=model, path=path, label_of=label_of
    )
