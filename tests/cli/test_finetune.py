import json

import pytest
from small_models import tiny_llama
from typer.testing import CliRunner

from gtfsbench.cli.main import build_app

pytestmark = pytest.mark.slow


def in_process(*arguments):
    """A new process would spend most of its time importing torch."""
    done = CliRunner().invoke(build_app(), [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout), done.stderr


def test_train_on_a_file_then_evaluate_the_adapter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_llama(tmp_path / "tiny")
    rows = [
        {"question": f"Is {n} a tram?", "options": {"a": f"No {n}", "b": f"Yes {n}"}, "answer": "b"} for n in range(8)
    ]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    quick = ("--steps", 12, "--batch-size", 2, "--accumulate", 1, "--learning-rate", 0.01)
    trained, notices = in_process("finetune", "--model", "tiny", "--set", "set.jsonl", "--out", "adapter", *quick)
    assert trained["loss_after"]["answer"] < trained["loss_before"]["answer"] / 2
    assert trained["overlap"] == 8
    assert "8 of the 8 questions" in notices

    run, notices = in_process("run", "--mode", "mcq", "--set", "set.jsonl", "--model", "hf:adapter")
    assert run["correct"] == 8
    assert "was trained on" in notices


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--set", "stbench"), "stbench/DD"),
        (("--set", "gtfs-spec", "--split", "valid"), "--split"),
        (("--set", "gtfs-spec", "--learning-rate", "nan"), "--learning-rate"),
    ],
)
def test_bad_usage_is_refused_before_any_model_is_opened(cli, arguments, message):
    assert message in cli("finetune", "--model", "./absent", "--out", "out", *arguments, status=2).stderr
