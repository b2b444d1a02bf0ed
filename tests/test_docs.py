import re
import runpy
import shlex

import pytest
from needs import ROOT

README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
# The examples of the other pages need a model, or are not commands.
WITH_EXAMPLES = ("feeds", "models", "planning", "runs", "sandbox", "scoring", "sets", "views")
WITH_THE_PAPERS_FILES = ("annotation", "paper", "reports")
RUN_PROGRAMS = ("annotate", "exec", "run", "verify")


def test_the_commands_page_is_current():
    written = runpy.run_path(ROOT / "docs" / "write_commands.py")
    assert written["PAGE"].read_text(encoding="utf-8") == written["page"](), "run `make docs`"


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    readme = README.read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in readme] == []


def test_the_files_that_the_contributors_guide_names_exist():
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    paths = set(re.findall(r"`(\w+/[\w/.]*)`", guide)) - {"cli/commands/feed/stops.py"}  # that one is an example
    homes = (ROOT, ROOT / "gtfsbench", ROOT / "gtfsbench" / "cli")
    assert len(paths) > 30
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [*WITH_EXAMPLES, *WITH_THE_PAPERS_FILES])
def test_the_examples_print_what_the_page_says(cli, tmp_path, request, name):
    """Run the page's commands in order. A code block with a file's name is written first, and `...` is any text."""
    if name in WITH_THE_PAPERS_FILES:
        request.getfixturevalue("data")
    page = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8").replace("\\\n", "")
    for file, text in re.findall(r"(?ms)^```\w+ (\S+)\n(.*?)^```", page):
        (tmp_path / file).write_text(text, encoding="utf-8")
    examples = re.findall(r"(?m)^\$ gtfsbench (.*)\n((?:(?!\$ |```).*\n)*)", page)
    assert len(examples) == page.count("$ gtfsbench") > 0
    for command, promised in examples:
        arguments = shlex.split(command)
        done = cli(*arguments, *(("--sandbox", "local") if arguments[0] in RUN_PROGRAMS else ()))
        pattern = ".*".join(re.escape(" ".join(piece.split())) for piece in promised.split("..."))
        # A page may leave out the notices, which come before the result.
        notices = done.stderr.splitlines()
        shown = (" ".join(" ".join([*notices[at:], done.stdout]).split()) for at in range(len(notices) + 1))
        assert any(re.fullmatch(pattern, text) for text in shown), f"{command}\n{done.stderr}{done.stdout}"


@pytest.mark.slow
def test_the_commands_of_the_runs_page_work(cli):
    page = (ROOT / "docs" / "runs.md").read_text(encoding="utf-8")
    commands = [command for command in re.findall(r"(?m)^gtfsbench (.*)", page) if "MODEL" not in command]
    assert len(commands) > 5
    for command in commands:
        assert cli(*shlex.split(command, comments=True), env={"GTFSBENCH_CACHE": "cache"}).stdout
