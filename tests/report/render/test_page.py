import pytest
from playwright.sync_api import expect
from reported import result, results, stored

from gtfsbench.execute.program import Execution, Program
from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report.render.page import as_page
from gtfsbench.report.report import Report

MARKUP = '</script><img class=planted src=x onerror="document.title=1"><b class=planted>bold</b>'
PROGRAM = f"SELECT '{MARKUP}', 7"
VARIANT = {
    "options": {"a": "stops", "b": "None of these"},
    "answer": "b",
    "variant": {"kind": "none", "removed_answer": True},
}
CHOICE = result("which", "-", VARIANT, answer="a")


def marked_up():
    messages = (Message(role="system", content="Shared instructions"), Message(role="user", content=MARKUP))
    attempt = Attempt(
        request=Request(messages=messages, shared=1),
        reply=Reply(text=f"needle {MARKUP}"),
        program=Program(language="sql", text=PROGRAM),
        execution=Execution(status="ok", columns=[MARKUP, "id"], rows=[[MARKUP, 12345678901234567891]], truncated=True),
    )
    failed = attempt.model_copy(update={"execution": Execution(status="error", error="No such table")})
    question = {"question": MARKUP, "category": MARKUP, "answer": "the answer"}
    return result("odd", "-", question, answer=MARKUP, attempts=(failed, attempt))


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    runs = [
        stored(
            folder / "a",
            [*results("+" * 440 + "?" * 10)[::-1], marked_up(), CHOICE],
            {"notices": (MARKUP,)},
            model=MARKUP,
        ),
        stored(folder / "b", [*results("-" * 3 + "+" * 447), CHOICE], {"planned": 452}),
    ]
    (folder / "page.html").write_bytes(as_page(Report(runs)))
    return browser.new_page(offline=True), (folder / "page.html").as_uri()


@pytest.fixture
def page(opened):
    """Whatever a test does, the page must raise no error and ask for nothing outside itself."""
    page, address = opened
    troubles = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith((address, "data:")) or troubles.append(request.url))
    page.set_default_timeout(60_000)
    page.goto(address)
    expect(page.locator("#found")).to_have_text("452 of 452 questions")
    yield page
    assert troubles == []


def test_the_result_comes_first_and_charts_are_drawn(page):
    assert page.locator("h2").all_inner_texts() == ["Charts", "Tables", "Methods", "Questions"]
    widths = page.locator(".charts img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == 1
    assert all(widths)
    expect(page.locator(".warning").first).to_contain_text("m: Unfinished: 451 of 452")
    expect(page.locator("#headline")).to_contain_text(f"{MARKUP} got 440 of 452 right")


def test_the_list_pages_filters_and_searches(page):
    found = page.locator("#found")
    page.click("#next")
    expect(page.locator(".question")).to_have_count(50)
    expect(page.locator(".question").first).to_contain_text("Question q49?")  # in natural order, after "odd"
    page.select_option("#flip", label=f"{MARKUP} right, m not: 3")
    expect(found).to_have_text("3 of 452 questions")
    page.select_option("#flip", index=0)
    page.select_option("#outcome", label="not correct")
    expect(found).to_have_text("15 of 452 questions")
    page.select_option("#run", label=MARKUP)
    expect(found).to_have_text("12 of 452 questions")
    page.fill("#search", "QUESTION q44")
    expect(found).to_have_text("10 of 452 questions")
    page.fill("#search", "needle")
    expect(found).to_have_text("0 of 452 questions")
    page.check("#deep")
    expect(found).to_have_text("1 of 452 questions")


def test_a_question_opens_and_its_markup_stays_text(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.select_option("#category", label=MARKUP)
    page.click(".question > summary")
    expect(page.locator(".program").last).to_have_text(PROGRAM)
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert page.locator(".program").last.locator("span").all_inner_texts() == ["SELECT", f"'{MARKUP}'", "7"]
    assert page.locator(".reply").last.inner_text() == f"needle {MARKUP}"
    assert page.locator(".rows td").all_inner_texts() == [MARKUP, "12345678901234567891"]
    text = page.inner_text(".answers")
    assert all(part in text for part in ("Shared instructions", "No such table", '"the answer"', "Attempt 2 of 2"))
    assert "and more that was cut off" in text
    assert page.locator(".planted").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_filters_survive_back_and_can_be_cleared(page):
    found = page.locator("#found")
    page.click("nav a[href='#questions']")
    page.select_option("#outcome", "unreadable")
    page.fill("#search", "q44")
    for leave, come_back in ((page.go_back, page.reload), (lambda: page.goto("about:blank"), page.go_back)):
        leave()
        come_back()
        expect(found).to_have_text("10 of 452 questions")
        expect(page.locator("#search")).to_have_value("q44")
    page.click("#clear")
    expect(found).to_have_text("452 of 452 questions")
    assert "?" not in page.url


def test_a_variant_shows_its_right_and_chosen_options(page):
    page.select_option("#variant", '"None of these", answer removed')
    page.click(".question > summary")
    expect(page.locator(".option")).to_have_text([f"stopschosen by {MARKUP}chosen by m", "None of theseright answer"])
