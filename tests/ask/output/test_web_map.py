"""The HTML map, in a real browser with no network."""

import re

import pytest
from playwright.sync_api import expect

from gtfsbench.ask.output.files import save_rows
from gtfsbench.errors import InputError

pytestmark = pytest.mark.slow

MARKUP = '</script><img class=planted src=x onerror="document.title=1">'


@pytest.fixture
def show(browser, talk, tmp_path):
    """Open the map of a query. At the end, the page must have asked for nothing and reported no error."""
    page, faults = browser.new_page(offline=True), []
    page.on("request", lambda request: request.url.endswith("map.html") or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def opened(query, question=None, colour=None, width=1280):
        page.set_viewport_size({"width": width, "height": 720})
        answer = talk.sql(query).model_copy(update={"question": question})
        save_rows(talk.index, answer, tmp_path / "map.html", colour=colour)
        page.goto((tmp_path / "map.html").as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


def colours(page, selector, style):
    return page.locator(selector).evaluate_all(f"all => all.map(each => getComputedStyle(each).{style})")


def test_stops_are_coloured_as_the_legend_says_and_the_map_pans_and_zooms(show):
    counts = "(VALUES ('301', 5), ('304', 2.5), ('401', NULL), ('none', 1)) t(stop_id, riders)"
    page = show(f"FROM {counts}", "Where do riders board?")
    assert page.title() == page.locator("h1").inner_text() == "Where do riders board?"
    expect(page.locator("#note")).to_contain_text("1 of 4 rows have no position")
    expect(page.locator("#legend li")).to_have_text(["2.5", "5", "no value"])
    low, high, none = colours(page, "#legend i", "backgroundColor")
    assert colours(page, "path.leaflet-interactive", "fill") == [none, low, high]
    assert len({low, high, none}) == 3
    hillcrest = page.locator("path.leaflet-interactive").last
    hillcrest.hover()
    expect(page.locator(".leaflet-tooltip")).to_have_text("Hillcrest · Riders: 5")
    before = hillcrest.bounding_box()["x"]
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(360, 300, steps=3)
    page.mouse.up()
    assert hillcrest.bounding_box()["x"] >= before + 50
    scale = page.locator(".leaflet-control-scale").inner_text()
    page.get_by_role("button", name="Zoom in").click()
    expect(page.locator(".leaflet-control-scale")).not_to_have_text(scale, use_inner_text=True)
    expect(page.get_by_label("Base map")).not_to_be_checked()


def test_lines_are_coloured_by_a_chosen_column(show):
    page = show("SELECT route_id, 1 AS n, agency_id FROM routes ORDER BY agency_id", colour="agency_id")
    expect(page.locator("#legend li")).to_have_text(["GF", "LT"])
    ferry, bus = colours(page, "#legend i", "backgroundColor")
    assert colours(page, "path.leaflet-interactive", "stroke") == [ferry, *[bus] * 6]


def test_the_result_lies_in_the_middle_of_the_map(show):
    page = show("SELECT '301' AS stop_id, 5 AS riders")
    boxes = (page.locator(selector).bounding_box() for selector in ("#map", "path.leaflet-interactive"))
    whole, stop = (box["y"] + box["height"] / 2 for box in boxes)
    assert stop == pytest.approx(whole, abs=2)


def test_routes_have_the_feeds_colours_and_a_legend_entry_picks_one_out(show):
    page = show("SELECT DISTINCT shape_id FROM trips WHERE route_id IN ('1', 'T')")
    expect(page.locator("#legend li")).to_have_text(["1 Hillcrest - General Hospital", "T Town Hall - Stadium"])
    red, brown = "rgb(198, 40, 40)", "rgb(191, 54, 12)"
    assert set(colours(page, "path.leaflet-interactive", "stroke")) == {red, brown}
    entry = page.get_by_role("button", name="1 Hillcrest")
    entry.click()
    expect(entry).to_have_attribute("aria-pressed", "true")
    lines = list(
        zip(*(colours(page, "path.leaflet-interactive", name) for name in ("stroke", "strokeOpacity")), strict=True)
    )
    assert (set(lines), lines[-1][0]) == ({(red, "1"), (brown, "0.08")}, red)
    entry.click()
    assert set(colours(page, "path.leaflet-interactive", "strokeOpacity")) == {"1"}


def test_a_route_under_another_is_drawn_wider(show):
    page = show("SELECT 'LINESTRING (-5.3 53.6, -5.2 53.6)' AS line, unnest(['1', '2']) AS route_id")
    assert colours(page, "path.leaflet-interactive", "strokeWidth") == ["7px", "3px"]


def test_a_reach_marks_its_origin_and_names_its_feed_and_day(show):
    page = show("FROM reachable('Hillcrest', 'saturday', '08:00', 60)")
    expect(page.locator("#source")).to_contain_text(re.compile("Larkhaven Transit.*Saturday 2026-01-10"))
    page.locator("path.leaflet-interactive").last.click()
    expect(page.locator(".leaflet-popup tr", has_text="Hillcrest").locator("th")).to_have_text("Station or stop")
    star, stop = (page.locator(selector).last.bounding_box() for selector in (".origin", "path.leaflet-interactive"))
    assert star["x"] + star["width"] / 2 == pytest.approx(stop["x"] + stop["width"] / 2, abs=2)


def test_at_phone_width_the_legend_folds_and_nothing_covers_a_pop_up(show):
    page = show("FROM stop_frequency('weekday', '07:00', '19:00')", width=360)
    expect(page.locator("#legend li").first).to_be_hidden()
    page.get_by_text("Legend").click()
    expect(page.locator("#legend li").first).to_be_visible()
    page.get_by_text("Legend").click()
    uncovered = """() => {
        const popup = document.querySelector(".leaflet-popup-content-wrapper"), box = popup.getBoundingClientRect();
        return [box.left + 8, box.right - 8].every((x) => [box.top + 8, box.bottom - 8].every(
            (y) => document.elementFromPoint(x, y)?.closest(".leaflet-popup")))
    }"""
    for stop in page.locator("path.leaflet-interactive").all()[::8]:
        stop.press("Enter")
        expect(page.locator(".leaflet-popup")).to_have_count(1)
        for _ in range(100):  # the map pans to make room
            if page.evaluate(uncovered):
                break
            page.wait_for_timeout(50)
        assert page.evaluate(uncovered)


def test_the_controls_come_first_by_keyboard_and_escape_closes_a_pop_up(show):
    page = show("SELECT '301' AS stop_id, 5 AS riders")
    order = []
    while not order or order[-1] != "path":
        page.keyboard.press("Tab")
        order.append(page.evaluate("document.activeElement.tagName").lower())
        assert len(order) < 20
    assert order[:7] == ["summary", "input", "input", "button", "div", "a", "a"]  # the legend, the map, then its zoom
    page.keyboard.press("Enter")
    expect(page.locator(".leaflet-popup")).to_contain_text("Riders")
    page.keyboard.press("Escape")
    expect(page.locator(".leaflet-popup")).to_have_count(0)


def test_text_stays_text(show):
    quoted = MARKUP.replace('"', '""')
    page = show(f"""SELECT '{MARKUP}' AS name, name AS "{quoted}", 53.6 AS lat, -5.3 AS lon""", MARKUP, MARKUP)
    page.locator("path.leaflet-interactive").click()
    expect(page.locator(".leaflet-popup td").first).to_have_text(MARKUP)
    assert (page.title(), page.locator(".planted").count()) == (MARKUP, 0)


def test_a_column_that_is_not_there_is_named(talk, tmp_path):
    with pytest.raises(InputError, match="no column 'riders'"):
        save_rows(talk.index, talk.sql("SELECT route_id FROM routes"), tmp_path / "a.html", colour="riders")
