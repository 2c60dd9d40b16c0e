"""What a person does on the page, and reads off it."""

import csv

_ON_SCREEN = """([id, values]) => {
    const plot = id === "map" ? map : figures[id];
    const { x, y } = plot.canvas.getBoundingClientRect();
    const [across, up] = plot.projection();
    return [x + across(values[0]), y + up(values[1])];
}"""


def on_screen(page, plot, values):
    return page.evaluate(_ON_SCREEN, [plot, list(map(float, values))])


def dot(page, row):
    """Where a row's dot is on the map."""
    return on_screen(page, "map", page.evaluate("r => [data.rows.x[r], data.rows.y[r]]", int(row)))


def painted(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def color_at(page, spot):
    """The colour that the map has painted at a place on the screen."""
    painted(page)
    pixel = """([x, y]) => {
        const box = map.canvas.getBoundingClientRect();
        return [...map.canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
    }"""
    return "#" + bytes(page.evaluate(pixel, spot)[:3]).hex()


def choose_cluster(page, name):
    page.locator("#clusters button", has_text=name).click()


def listed_ids(page, within="#rows"):
    return page.locator(f"{within} .item small > bdi:first-of-type").all_text_contents()


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))
