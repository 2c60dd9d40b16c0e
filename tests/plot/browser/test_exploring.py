"""Clusters, rows, search and levels, with the mouse and the keyboard."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpudpc import DensityPeaks
from gpudpc.plot.scene import colors
from tests.plot.browser.actions import (
    choose_cluster,
    color_at,
    dot,
    downloaded,
    listed_ids,
    on_screen,
    painted,
)

pytestmark = pytest.mark.slow

MARKUP = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1"> <b>&amp; $data'


def test_the_page_names_its_data_its_contents_and_its_clusters(visit, shop):
    page = visit(shop.path)
    assert page.inner_text("h1") == "4 clusters in 420 rows shop.csv"
    assert "“text”" in page.inner_text("#holds")
    painted(page)
    for place in ("#clusters", "#map"):
        starts = [name.split(",")[0] for name in page.locator(f"{place} bdi").all_text_contents()]
        assert starts == ["apples", "pears", "hammers", "nails"]
    assert all(word in page.inner_text(".more dl >> nth=0") for word in ("Peak", "Core", "Halo"))


def test_a_clusters_rows_start_at_its_peak_and_all_can_be_reached(visit, shop):
    page, label = visit(shop.path), shop.label_of["apples"]
    choose_cluster(page, "apples")
    assert listed_ids(page)[0] == shop.ids[shop.model.centers_[label]]
    members = [shop.ids[row] for row in np.flatnonzero(shop.model.labels_ == label)]
    page.hover("#rows")
    while len(listed_ids(page)) < len(members):
        before = len(listed_ids(page))
        page.mouse.wheel(0, 10_000)
        page.wait_for_function("n => byId('rows').children.length > n", arg=before)
    assert sorted(listed_ids(page)) == sorted(members)
    assert [row["id"] for row in downloaded(page)] == members


def test_the_first_rows_span_a_cluster_whose_densest_part_is_small(opened):
    rng = np.random.default_rng(0)
    parts = np.repeat([0, 1, 2, 3], [24, 125, 125, 126])
    spread = np.where(parts == 0, 0.01, 1)[:, None]
    points = 8 * np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[parts]
    page = opened(
        DensityPeaks(1, method="classic").fit(points + spread * rng.normal(size=(400, 2)))
    )
    choose_cluster(page, "Cluster 0")
    assert set(parts[np.array(listed_ids(page)[:6], int)]) == {0, 1, 2, 3}


def test_only_the_chosen_clusters_dots_answer_where_clusters_overlap(opened, shop):
    mixed = np.random.default_rng(0).random((420, 2))
    page, label = opened(shop.model, layout=mixed), shop.label_of["nails"]
    choose_cluster(page, f"Cluster {label}")
    members = np.flatnonzero(shop.model.labels_ == label)
    for row in [*members[:8], *np.setdiff1d(range(30), members)[:8]]:
        x, y = dot(page, row)
        page.mouse.move(x + 2, y)
        if page.is_visible("#hover") or row in members:
            assert int(page.inner_text("#hover small bdi >> nth=0")) in members
        page.mouse.click(x + 2, y)
        assert f"cluster={label}" in page.url


def test_zooming_narrows_the_rows_and_never_hides_or_changes_the_choice(visit, shop):
    page, centers = visit(shop.path), shop.model.centers_
    apples, nails = shop.label_of["apples"], shop.label_of["nails"]
    page.mouse.move(*dot(page, centers[apples]))
    for _ in range(4):
        page.mouse.wheel(0, -150)
    page.wait_for_selector("#count:has-text('zoomed')")
    box = page.locator("#map").bounding_box()
    inside = downloaded(page)
    assert {row["label"] for row in inside} == {str(apples)}
    for row in inside[:20]:
        x, y = dot(page, shop.ids.index(row["id"]))
        assert 0 <= x - box["x"] <= box["width"] and 0 <= y - box["y"] <= box["height"]

    page.mouse.dblclick(*dot(page, centers[apples]))
    page.wait_for_selector("#count:text-is('420 rows')")
    assert page.inner_text("#cluster") == ""

    for _ in range(4):
        page.mouse.wheel(0, -150)
    page.wait_for_selector("#count:has-text('zoomed')")
    choose_cluster(page, "nails")
    assert color_at(page, dot(page, centers[nails])) == colors(np.array([nails]))[0]
    assert page.inner_text("#count") == "60 rows"


def test_a_row_is_found_by_id_or_text_and_shows_its_true_neighbours(visit, shop):
    page = visit(shop.path)
    choose_cluster(page, "nails")
    page.fill("#search", "DOC-1")
    assert listed_ids(page)[0] == "doc-1"
    page.fill("#search", "end NEEDLE")
    assert listed_ids(page) == ["doc-7"]
    assert "needle" in page.locator("#rows mark").all_text_contents()
    page.click("#rows button")
    assert page.text_content("#row > p .text") == shop.texts[7]
    assert shop.texts[7].split()[3] in page.inner_text("#row > p button")
    nearest = np.argsort(cdist(shop.points[[7]], shop.points)[0])[1:11]
    assert listed_ids(page, "#row") == [shop.ids[row] for row in nearest]
    page.click("#row .item")
    assert page.inner_text("#row h2") == shop.ids[nearest[0]]
    page.fill("#search", "(nothing")
    assert (page.inner_text("#count"), page.is_disabled("#download")) == ("0 rows found", True)


def test_levels_lead_to_parents_and_children(visit, shop):
    page = visit(shop.path)
    choose_cluster(page, "pears")
    page.click("#levels button:text-is('2')")
    assert page.locator("#clusters button > :last-child").all_text_contents() == ["270", "150"]
    choose_cluster(page, "apples")
    assert page.locator("#children small").all_text_contents()[1:] == [" 150", " 120"]
    page.locator("#children button", has_text="pears").click()
    assert page.inner_text("#levels [aria-current=true]") == "4"
    assert page.inner_text("#count") == "120 rows"
    page.click("#parent button")
    assert page.inner_text("#count") == "270 rows"


def test_the_keyboard_reaches_a_row_and_the_choice_outlives_a_reload(visit, shop):
    page = visit(shop.path)

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("s => document.activeElement.matches(s)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#clusters button")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    tab_to("#rows button")
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    chosen = page.inner_text("#row")
    assert chosen.startswith(listed_ids(page)[119])
    tab_to(".command button")
    page.keyboard.press("Enter")
    command = page.text_content(".command code >> nth=0")

    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert page.inner_text("#row") == chosen
    assert "pears" in page.inner_text("#clusters [aria-current=true]")
    page.go_back()
    page.wait_for_selector("#row", state="hidden")
    for key in ("/", "Control+v"):
        page.keyboard.press(key)
    assert page.input_value("#search") == command


def test_the_smallest_of_many_clusters_can_be_chosen_on_the_map(opened):
    grid = np.indices((36, 36)).reshape(2, -1).T * 10.0
    model = DensityPeaks(len(grid), dc=1).fit(np.vstack([grid, grid + 0.1, grid[:-1] - 0.1]))
    page = opened(model)
    page.mouse.click(*dot(page, len(grid) - 1))
    button = page.locator("#clusters [aria-current=true]")
    assert button.inner_text().split() == ["Cluster", str(model.labels_[len(grid) - 1]), "2"]
    assert button.bounding_box()["y"] < 768


def test_users_words_stay_words_on_the_page_and_in_its_download(opened, model):
    ids = [f"-<i>{row}</i>" for row in range(600)]
    texts = [f'=HYPERLINK("x");\n{MARKUP}' for _ in ids]
    page = opened(model, ids=ids, text={f"={MARKUP}": texts, "id": range(600)}, source=MARKUP)
    row = model.centers_[0]
    page.mouse.move(*dot(page, row))
    assert page.text_content("#hover .text") == texts[row]
    page.mouse.click(*dot(page, row))
    assert page.text_content("#row h2") == ids[row]
    assert page.text_content("#source") == MARKUP
    page.fill("#search", "<img")
    first = downloaded(page)[0]
    assert (first["id"], first["input_id"]) == (f"'{ids[0]}", "0")
    assert first[f"'={MARKUP}"] == f"'{texts[0]}"
    page.locator("#decision").scroll_into_view_if_needed()
    painted(page)
    page.mouse.move(*on_screen(page, "decision", (model.rho_[row], model.delta_[row])))
    assert page.inner_text("#hover small").startswith(f"{ids[row]} · peak")
    assert page.evaluate("window.ran") is None
    assert page.locator("img, b, i").count() == 0


def test_a_right_to_left_text_with_a_latin_word_starts_on_the_right(opened, classic):
    page = opened(classic, text={"text": ["שלום iPhone עולם"] * 600})
    page.mouse.click(*dot(page, classic.centers_[0]))
    page.mouse.move(*dot(page, classic.centers_[0]))
    lefts = """text => [0, 5, 12].map(at => {
        const range = new Range();
        range.setStart(text.firstChild, at);
        range.setEnd(text.firstChild, at + 1);
        return range.getBoundingClientRect().x;
    })"""
    for place in ("#hover", "#rows", "#row"):
        first, latin, last = page.eval_on_selector(f"{place} .text", lefts)
        assert first > latin > last


@pytest.mark.parametrize("method", ["classic", "graph"])
@pytest.mark.parametrize("rows", [np.ones((4, 3)), np.eye(2, 1)], ids=["equal", "two"])
def test_the_smallest_inputs_get_a_working_page(opened, method, rows):
    page = opened(DensityPeaks(1, method=method).fit(rows))
    assert page.inner_text("h1").startswith(f"1 cluster in {len(rows)} rows")
    page.mouse.click(*dot(page, 0))
    assert page.inner_text("#row h2") in listed_ids(page)
