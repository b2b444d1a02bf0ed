"""The rows here are invented: SpaCE2024's licence does not let its own be shared."""

import json

import pytest
from needs import need_extra
from scripted import ScriptedServer

from gtfsbench.errors import InputError
from gtfsbench.models.baselines import Baseline
from gtfsbench.modes.mcq.mode import McqMode, grade_text
from gtfsbench.sets.official.space import FILES, read_space


def row(qid, answer=None, text="猫趴在桌子下面，狗站在门口。", **options):
    options = {"A": "桌子下面", "B": "门口", "C": "屋顶", "D": "以上选项都不是"} | options
    fields = {"qid": qid, "text": text, "question": f"{qid}：动物在()。", "option": options}
    return fields | ({"answer": list(answer)} if answer else {})


SPLITS = {
    "train": [
        row("1-train-s-1", "A", "小猫趴在桌子下面。"),
        row("1-train-s-2", "A", "小狗趴在椅子下面。"),
        row("1-train-s-3", "D", "央行昨天宣布降低利率，股市随后上涨。"),
        row("4-train-s-4", "B", A=1.0, B=2.0, C=3.0),
        row("5-train-s-5", "A"),
        row("5-train-s-6", "B", "第一行\n第二行\u2028第三行"),
        row("5-train-m-7", "AB"),
    ],
    "dev": [row("1-dev-s-1", "A"), row("1-dev-s-2", "B"), row("5-dev-m-3", "AB")],
    "test": [row("1-test-s-1"), row("2-test-s-2"), row("5-test-m-3")],
}


def save(folder, split, rows):
    path = folder / "space2024" / FILES[split]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\r\n".join(json.dumps(each, ensure_ascii=False) for each in rows).encode())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for split, rows in SPLITS.items():
        save(tmp_path / "data", split, rows)
    monkeypatch.setenv("GTFSBENCH_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def test_task_and_type_come_from_the_qid():
    questions = read_space("train").questions
    assert [(q.category, q.tags["type"], q.answer) for q in questions[3:]] == [
        ("spatial-reasoning", "single", "B"),
        ("synonym-recognition", "single", "A"),
        ("synonym-recognition", "single", "B"),
        ("synonym-recognition", "multiple", ["A", "B"]),
    ]
    assert list(questions[3].options.values()) == ["1", "2", "3", "以上选项都不是"]


@pytest.mark.parametrize(
    ("reply", "outcome"), [("B、A", "correct"), ("A", "wrong"), ("ABC", "wrong"), ("嗯", "unreadable")]
)
def test_only_the_exact_set_is_right(reply, outcome):
    assert grade_text(read_space("dev").questions[2], reply).outcome == outcome


@pytest.mark.parametrize(
    "bad",
    [
        row("1-dev-s-2", "A", None),
        row("1-dev-s-2", "AB"),
        row("1-dev-s-2", "E"),
        row("1-dev-s-2"),
        row("x", "A"),
        row("1-dev-s-1", "A"),
        [1],
    ],
)
def test_a_bad_row_is_named_by_its_line(folder, bad):
    save(folder, "dev", [row("1-dev-s-1", "A"), bad])
    with pytest.raises(InputError, match=r"SpaCE_dev_answer.jsonl, line 2"):
        read_space("dev")


def test_the_order_of_keys_does_not_matter(folder):
    before = read_space("dev").questions
    save(folder, "dev", [each | {"option": dict(reversed(each["option"].items()))} for each in SPLITS["dev"]])
    assert [list(q.options.items()) for q in read_space("dev").questions] == [list(q.options.items()) for q in before]


@pytest.mark.parametrize("recipe", ["plain", "workflow"])
@pytest.mark.parametrize("shots", [0, 1, 3])
def test_examples_are_of_the_same_type_and_then_of_the_same_task(recipe, shots):
    dev = read_space("dev")
    mode = McqMode(dev, Baseline("baseline:random"), recipe=recipe, shots=shots, selector="random")
    request = mode.request(dev.questions[2])
    asked = [message.content for message in request.messages[1::2]]
    assert (request.temperature, len(asked)) == (0.1, shots + 1)
    assert all("5-train" in text for text in asked[:-1])
    assert ["多选题" in text for text in asked] == [*[True, False, False][:shots], True]
    assert [message.content for message in request.messages[2:3]] == ["A、B"][:shots]


@pytest.mark.slow
def test_examples_are_those_nearest_to_the_centroid():
    need_extra("sentence_transformers", "torch")
    dev = read_space("dev")
    request = McqMode(dev, Baseline("baseline:random"), shots=3).request(dev.questions[0])
    assert ["利率" in message.content for message in request.messages[1:6:2]] == [False, False, True]


def test_the_test_split_gives_a_submission(cli, tmp_path):
    def script(body):
        asked = body["messages"][-1]["content"]
        return "答案：C、A" if "多选题" in asked else "B" if "1-test" in asked else "不知道"

    with ScriptedServer(script) as server:
        arguments = ("--set", "space2024/test", "--model", "m", "--base-url", server.url, "--out", "run", "--json")
        done = cli("run", "--mode", "mcq", *arguments)
    assert {name: count for name, count in done.json["outcomes"].items() if count} == {"unscored": 2, "unreadable": 1}
    assert done.json["accuracy"] is None
    lines = (tmp_path / "run" / "submission.jsonl").read_text(encoding="utf-8").splitlines()
    assert {each["qid"]: each["answer"] for each in map(json.loads, lines)} == {
        "1-test-s-1": ["B"],
        "2-test-s-2": [],
        "5-test-m-3": ["A", "C"],
    }
