"""The report: how true its map and names are, what it costs, and how soon its page is usable."""

import re
import shutil
import time
from functools import partial

from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from bench.commands import command, workspace, write_parquet
from bench.datasets import load, shared_folder
from bench.parts import run_parts
from gpudpc import DensityPeaks, plot
from gpudpc.benchmark.inputs import generated
from gpudpc.benchmark.timing import timed
from gpudpc.plot.report import write_report
from gpudpc.topics import name_clusters

# stackoverflow's tags, each with its plain synonyms.
TAGS = (
    "ajax apache bash cocoa drupal excel haskell hibernate linq magento matlab oracle osx|mac qt "
    "scala sharepoint spring svn|subversion visual.*studio|studio.*visual wordpress"
)


def texts_of(name):
    return (
        (shared_folder() / "texts" / f"{name}.txt")
        .read_text("utf-8")
        .removesuffix("\n")
        .split("\n")
    )


def maps():
    print("Of a dot's 10 nearest dots, the share in its cluster, and among its true 10 neighbours")
    for name in ("banking77", "stackoverflow", "agnews"):
        X, y = load(name, shared_folder())
        true = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(return_distance=False)
        unaided = DensityPeaks().fit(X)
        for model in (unaided, unaided.recut(y.max() + 1)):
            seconds, layout = timed(partial(plot.model_layout, model))
            xy, labels = layout.whole().xy, model.labels_
            near = KDTree(xy).query(xy, 11)[1][:, 1:]
            purity = (labels[near] == labels[:, None]).mean()
            recall = (near[:, :, None] == true[:, None]).any(axis=2).mean()
            print(
                f"{name}, {model.n_clusters_} clusters: {purity:.1%}, {recall:.1%}, {seconds:.2f} s"
            )


def names():
    model = DensityPeaks(20).fit(load("stackoverflow", shared_folder())[0])
    found = name_clusters(model, texts_of("stackoverflow"))["name"]
    missed = [t for t in TAGS.split() if not any(re.search(rf"\b({t})\b", name) for name in found)]
    print(f"{20 - len(missed)} of stackoverflow's 20 tags are in a name at -k 20; missed: {missed}")


def page():
    from playwright.sync_api import sync_playwright

    with workspace() as folder, sync_playwright() as driver:
        X = load("stackoverflow", shared_folder())[0]
        write_parquet(X, folder / "stackoverflow.parquet", text=texts_of("stackoverflow"))
        for option in ("--no-report", ""):
            command(folder, f"cluster stackoverflow.parquet -o out --force {option}", 2)
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        tab, path = browser.new_page(), folder / "out" / "report.html"
        start = time.perf_counter()
        tab.goto(path.as_uri())
        tab.click("#clusters button")
        tab.wait_for_selector("#cluster h2")
        seconds = time.perf_counter() - start
        print(f"{path.stat().st_size / 1e6:.1f} MB; opened and a cluster chosen in {seconds:.2f} s")


def large():
    for features in (5, 384):
        X = generated(10**6, features, seed=3)
        fitting, model = timed(partial(DensityPeaks().fit, X))
        with workspace() as folder:
            seconds, _ = timed(partial(write_report, model, folder / "report.html"))
        print(f"1M x {features}: the fit takes {fitting:.1f} s, and the report {seconds:.1f} s")


if __name__ == "__main__":
    run_parts(__doc__, [maps, names, page, large])
