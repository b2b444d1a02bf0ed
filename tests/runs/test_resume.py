"""Which stored run a planned one may go on with."""

from needs import ROOT

from gtfsbench.runs.folder import Run
from gtfsbench.runs.resume import differences

OLD = Run(ROOT / "tests" / "stored" / "1" / "ps").info  # made with `--model local`


def changed(info, *, title=OLD.model_title, fingerprints=None, **settings):
    update = {"settings": info.settings.model_copy(update=settings), "model_title": title}
    return info.model_copy(update=update | {"fingerprints": info.fingerprints | (fingerprints or {})})


def test_a_run_of_the_default_model_does_not_go_on_with_a_new_default():
    (found,) = differences(OLD, changed(OLD, title="Newer", fingerprints={"model": "other weights"}))
    assert "was SmolLM2-1.7B-Instruct Q4_0 and is now Newer" in found
    assert differences(OLD, changed(OLD, model="local:HuggingFaceTB/SmolLM2-1.7B-Instruct")) == []


def test_a_recipe_file_may_move_but_not_change():
    own = changed(OLD, recipe="own.toml")
    assert differences(own, changed(own, recipe="prompts/own.toml")) == []
    assert differences(own, changed(own, fingerprints={"prompts": "edited"})) == ["the prompts changed"]
