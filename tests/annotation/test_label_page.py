"""The annotation page in a real browser, by keyboard alone."""

import base64
import gzip
import re
import shutil

import pytest
from asking import lines
from failures import answered, run_of
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.locations import bundled
from gtfsbench.runs.folder import write_info

MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def tab(browser, tmp_path):
    """Open a page in one browser profile. It must raise no error, and ask for nothing outside itself."""
    context, troubles = browser.new_context(offline=True), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: troubles.append(error.error))
    context.on("console", lambda message: troubles.append(message.text))
    context.on("request", lambda request: re.match(r"file:.*\.html|data:", request.url) or troubles.append(request.url))

    def opened(name, script=""):
        page = context.new_page()
        page.add_init_script(script)
        page.goto((tmp_path / name).as_uri())
        page.wait_for_selector("#failure h1")
        return page

    yield opened
    context.close()
    assert troubles == []


def saved(page, path):
    with page.expect_download() as download:
        page.keyboard.press("q")
    download.value.save_as(path)
    return path


def test_two_annotators_label_a_sample_and_settle_their_disputes(cli, tab, tmp_path):
    run_of(tmp_path / "run", *(answered(f"q{n}", "Who knows?", category="ab"[n % 2]) for n in range(20)))
    cli("annotate", "run", "--sample", 8, "--blind", "--export", "labels.html")
    page = tab("labels.html")
    page.keyboard.type("Ana\n11223344")
    expect(page.locator("h1")).to_have_text("All are done.")
    page.keyboard.type("5\nu")  # too many keys change nothing
    cli("annotate", "run", "--import", saved(page, tmp_path / "ana.json"))

    page = tab("labels.html")
    page.keyboard.type("Ben\nnA note; with 1 digit\n1123")
    page.reload()
    expect(page.locator("#progress")).to_have_text("4 of 8 labelled")
    page.keyboard.type("3341")
    printed = cli("annotate", "run", "--import", saved(page, tmp_path / "ben.json"), "--json").json
    assert (printed["imported"], sum(label["disputed"] for label in printed["questions"].values())) == (8, 2)
    assert [label["note"] for label in printed["questions"].values() if label["note"]] == ["A note; with 1 digit"]

    cli("annotate", "run", "--sample", 8, "--disagreements", "--author", "Ana", "--export", "disputes.html")
    page = tab("disputes.html")
    expect(page.locator(".opinion")).to_have_text(["Ana: missed-row", "Ben: miscount"])
    page.keyboard.press("Enter")  # the rules suggest answer-format, which neither chose
    expect(page.locator("#progress")).to_have_text("0 of 2 settled")
    page.keyboard.type("345")
    cli("annotate", "run", "--import", saved(page, tmp_path / "settled.json"))

    again = cli("annotate", "run", "--disagreements", "--author", "Ana", "--export", "disputes.html", "--json").json
    assert again["exported"] == 2  # so that a settlement can be corrected

    counted = cli("report", "run", "--html", "report.html", "--json").json["runs"][0]["annotation"]
    assert counted["errors"] == {"person": {"invented-value": 2, "missed-row": 1, "miscount": 3, "failed-join": 2}}
    assert (counted["disputed"], counted["sample"], counted["failures"]) == (0, 8, 20)
    kappa = cohen_kappa_score(list("11223344"), list("11233341"))
    assert counted["agreement"][0]["kappa"] == pytest.approx(kappa)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in ("Errors in a sample of the failures", "3/8", f"Ana and Ben agree on 6 of 8: kappa {kappa:.2f}"):
        assert text in report


def test_the_page_has_the_terminals_keys(cli, tab, tmp_path):
    run = run_of(tmp_path / "run", answered("q1", "Who knows?"), answered("q2"), answered("q3"), answered("q4"))
    cli("annotate", "run", "--author", "first", "--export", "labels.html")
    page = tab("labels.html")
    page.keyboard.type("\nocIt is five\ncOwn kind\n1bu")
    page.keyboard.press("Control+1")
    page.keyboard.type("/q3\nh")
    expect(page.locator("#progress")).to_have_text("3 of 4 labelled")
    expect(page.locator("#failure h4")).to_contain_text(["History"])
    page.keyboard.press("v")
    expect(page.locator("#failure h4")).to_contain_text(["Reply 1"])
    command = ("annotate", "run", "--import", saved(page, tmp_path / "labels.json"), "--json")
    assert "add it with --category" in cli(*command, status=2).json["error"]
    labels = cli(*command, "--category", "own-kind").json["questions"]
    assert {id: (each["category"], each["grade"], each["reason"]) for id, each in labels.items()} == {
        "q1": ("answer-format", None, None),
        "q2": (None, "correct", "It is five"),
        "q3": ("own-kind", None, None),
    }
    assert {line["author"] for line in lines(run.path, "annotations.jsonl") if line["kind"] == "label"} == {"first"}


def test_a_stale_cut_off_or_foreign_file_is_refused_and_nothing_is_lost(cli, tab, tmp_path):
    results = [answered("q1"), answered("q2")]
    run, _ = run_of(tmp_path / "run", *results), run_of(tmp_path / "other", *results, model="other")
    cli("annotate", "run", "--author", "first", "--export", "labels.html")
    page = tab("labels.html")
    page.keyboard.type("12")
    saved(page, tmp_path / "earlier.json")
    page.keyboard.type("b3")
    whole = saved(page, tmp_path / "later.json").read_bytes()
    cli("annotate", "run", "--import", "later.json")
    before = lines(run.path, "annotations.jsonl")
    for name, content in {"cut": whole[:-30], "empty": b"", "foreign": b'{"rows": []}'}.items():
        (tmp_path / f"{name}.json").write_bytes(content)
    for arguments, cause in {
        "run --import earlier.json": "newer label of 'q2'",
        "run --import cut.json": "cut off",
        "run --import empty.json": "cut off",
        "run --import foreign.json": "not a file of labels",
        "run --import labels.html": "Press q in the page",
        "run --import later.json --author second": "holds the labels of 'first'",
        "other --import later.json": "of another run",
    }.items():
        assert cause in cli("annotate", *arguments.split(), "--json", status=2).json["error"]
    assert lines(run.path, "annotations.jsonl") == before
    assert not (tmp_path / "other" / "annotations.jsonl").exists()

    page.keyboard.type("s4")
    run_of(run.path, answered("q2", "Answer: 6"))
    command = ("annotate", "run", "--import", "last.json", "--json")
    saved(page, tmp_path / "last.json")
    assert "has changed since the export" in cli(*command, status=2).json["error"]
    cli("annotate", "run", "--author", "first", "--export", "labels.html")
    saved(tab("labels.html"), tmp_path / "last.json")
    assert cli(*command).json["errors"] == {"failed-join": 1}


def test_a_browser_that_stores_nothing_says_so_and_still_saves(cli, tab, tmp_path):
    run_of(tmp_path / "run", answered("q1"))
    cli("annotate", "run", "--author", "first", "--export", "labels.html")
    page = tab("labels.html", "Storage.prototype.setItem = () => { throw new Error('full'); }")
    page.keyboard.type("3")
    expect(page.locator("#trouble")).to_contain_text("cannot keep your labels")
    assert cli("annotate", "run", "--import", saved(page, tmp_path / "a.json"), "--json").json["imported"] == 1


def test_markup_stays_text_and_the_page_fits_two_widths(cli, tab, tmp_path):
    feed = shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    with (feed / "stops.txt").open("a", encoding="utf-8") as file:
        header = (feed / "stops.txt").read_text(encoding="utf-8-sig").splitlines()[0].split(",")
        stop = {"stop_id": "ZZ99", "stop_name": MARKUP, "stop_lat": "1", "stop_lon": "1"}
        file.write(",".join(stop.get(name, "") for name in header) + "\n")
    result = answered("q", f"{MARKUP}\nAnswer: {'x' * 300}", question=f"Name stop ZZ99. {MARKUP}", answer=MARKUP)
    run = run_of(tmp_path / "run", result)
    write_info(run.path, run.info.model_copy(update={"fingerprints": {"feed": load_feed(feed).fingerprint}}))
    cli("annotate", "run", "--feed", feed, "--author", MARKUP, "--export", "labels.html")
    page = tab("labels.html")
    for part in ("h1", ".pair pre >> nth=2", ".expected", ".feed", "#author"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator(".suggested")).to_contain_text("occurs nowhere in the feed")
    assert page.locator("img").count() == 0
    for width in (1366, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#codebook button").last).to_be_in_viewport()


def test_a_blind_page_holds_no_model_suggestion_or_other_label(cli, tmp_path):
    for name in ("alpha", "beta"):
        run_of(tmp_path / "sweep" / name, answered("q1", "Who knows?"), model=name)
    (tmp_path / "own.csv").write_text("id,label,note\nq1,logic,secret\n")
    cli("annotate", "sweep/alpha", "--import", "own.csv")

    def content(*options):
        cli("annotate", "sweep", "--export", "labels.html", *options)
        page = (tmp_path / "labels.html").read_text(encoding="utf-8")
        return page + gzip.decompress(base64.b64decode(re.search(r'id="data">(.*?)<', page)[1])).decode()

    telling = "alpha|beta|no answer could be read|secret"
    assert set(re.findall(telling, content())) == {"alpha", "beta", "no answer could be read"}
    assert re.findall(telling, content("--blind")) == []
