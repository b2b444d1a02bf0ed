import re
import runpy
import shlex

import pytest
from needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_commands_page_is_current():
    written = runpy.run_path(ROOT / "docs" / "write_commands.py")
    assert written["PAGE"].read_text(encoding="utf-8") == written["page"](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.slow
def test_the_commands_of_the_runs_page_work(cli):
    commands = re.findall(r"(?m)^gtfsbench (.*)", (ROOT / "docs" / "runs.md").read_text(encoding="utf-8"))
    assert len(commands) > 5
    for command in commands:
        assert cli(*shlex.split(command, comments=True)).stdout
