"""Which stored run a planned one may go on with."""

from needs import ROOT

from gtfsbench.runs.asking.resume import differences
from gtfsbench.runs.folder import Run

OLD = Run(ROOT / "tests" / "stored" / "1" / "ps").info  # made with `--model local`


def changed(info, *, fingerprints=None, **settings):
    update = {"settings": info.settings.model_copy(update=settings)}
    return info.model_copy(update=update | {"fingerprints": info.fingerprints | (fingerprints or {})})


def test_a_model_may_have_another_name_but_not_other_weights():
    assert differences(OLD, changed(OLD, model="local:HuggingFaceTB/SmolLM2-1.7B-Instruct")) == []
    (found,) = differences(OLD, changed(OLD, fingerprints={"model": "other weights"}))
    assert "weights" in found


def test_a_recipe_file_may_move_but_not_change():
    own = changed(OLD, recipe="own.toml")
    assert differences(own, changed(own, recipe="prompts/own.toml")) == []
    assert differences(own, changed(own, fingerprints={"prompts": "edited"})) == ["the prompts changed"]
