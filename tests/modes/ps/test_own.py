import pytest

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.query import Query
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import first_request
from gtfsbench.modes.ps.recipe import RecipeOptions
from gtfsbench.modes.recipe_files import BASES


def messages(name):
    recipe = open_recipe(RecipeOptions(str(name), load_feed(), shots=0))
    return first_request(recipe, Query("How many routes are there?")).messages


@pytest.mark.parametrize("base", BASES["ps"])
def test_an_export_sends_what_its_base_does(cli, tmp_path, base):
    cli("recipe", "export", base, "--out", "mine.toml")
    assert messages(tmp_path / "mine.toml") == messages(base)
    assert "exists" in cli("recipe", "export", base, "--out", "mine.toml", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_may_have_braces_and_be_saved_by_any_editor(tmp_path, encoding):
    text = "base = 'assisted'\nsql = 'Réponds en {JSON} {}. {card}'\n"
    (tmp_path / "mine.toml").write_text(text, encoding=encoding, newline="\r\n")
    system = messages(tmp_path / "mine.toml")[0].content
    assert system.startswith("Réponds en {JSON} {}. ")
    assert "stop_times" in system


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sql = 'x'", "must start with a line such as base"),
        ("base = 'assisted'\nsystem = 'x'", "system is not a prompt of this recipe"),
        ("base = 'paper'\n[paper.sql]\nsytem = 'x'", "paper.sql.sytem is not a prompt"),
        ("base = 'assisted'\nsql = 3", "sql must be text"),
        ("base = 'agent'\nsteps = 0", "steps must be from 1 to 100"),
        ("base = 'assisted'\nsql = 'x", "line 2|end of document"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"mine.toml.*({message})"):
        messages(tmp_path / "mine.toml")


def test_an_edited_prompt_does_not_resume_the_old_run(cli, tmp_path):
    run = ("run", "--mode", "ps", "--model", "baseline:reference", "--limit", 1, "--sandbox", "local", "--out", "run")
    for words, status in (("Be brief.", 0), ("Be careful.", 2)):
        (tmp_path / "mine.toml").write_text(f"base = 'paper'\npaper.python.system = '{words}'", encoding="utf-8")
        done = cli(*run, "--recipe", "mine.toml", status=status)
    assert "prompt" in done.stderr
