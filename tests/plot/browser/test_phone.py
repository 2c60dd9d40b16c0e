"""The report at 390 px, under fingers."""

import pytest

from tests.plot.browser.actions import dot, listed_ids, painted

pytestmark = pytest.mark.slow


def slide(page, *fingers):
    """Moves each finger from its first point to its second."""
    device = page.context.new_cdp_session(page)
    for step in range(11):
        points = [
            {"x": x + (to_x - x) * step / 10, "y": y + (to_y - y) * step / 10, "id": n}
            for n, ((x, y), (to_x, to_y)) in enumerate(fingers)
        ]
        kind = "touchMove" if step else "touchStart"
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    painted(page)


def test_map_clusters_and_rows_fit_the_screen_and_answer_taps(visit, shop):
    page = visit(shop.path, "phone")
    page.locator("#clusters button", has_text="pears").tap()
    assert page.evaluate("[document.documentElement.scrollWidth, innerWidth]") == [390, 390]
    for part in ("#map", "#clusters", "#rows .text >> nth=0"):
        box = page.locator(part).bounding_box()
        assert box["width"] > 340 and box["y"] >= 0 and box["y"] + box["height"] < 844

    peak = shop.model.centers_[shop.label_of["pears"]]
    assert listed_ids(page)[0] == shop.ids[peak]
    page.touchscreen.tap(*dot(page, peak))
    text = page.wait_for_selector("#row > p .text")
    assert text.text_content() == shop.texts[peak]
    box = page.locator("#map").bounding_box()
    assert box["y"] + box["height"] < text.bounding_box()["y"] < 800
    page.tap("#row .bar button")
    page.wait_for_selector("#row", state="hidden")


def test_two_fingers_zoom_the_map_and_one_scrolls_the_page(visit, shop):
    page = visit(shop.path, "phone")
    box = page.locator("#map").bounding_box()
    y = box["y"] + box["height"] / 2
    slide(page, [(170, y), (90, y)], [(220, y), (300, y)])
    zoom = page.evaluate("map.zoom()")
    assert zoom > 3
    assert page.evaluate("[scrollY, visualViewport.scale]") == [0, 1]
    slide(page, [(100, y + 60), (100, y - 120)])
    page.wait_for_function("scrollY > 100")
    assert page.evaluate("map.zoom()") == pytest.approx(zoom)
    assert "#" not in page.url
