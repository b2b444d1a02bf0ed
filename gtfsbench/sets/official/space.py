"""SpaCE2024 (Institute of Computational Linguistics, Peking University), read from the user's own copy."""

import json
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from gtfsbench.formats.atomic import write_atomically
from gtfsbench.sets.official.fetch import official_file
from gtfsbench.sets.official.rows import read_rows
from gtfsbench.sets.question import Question, QuestionSet, constant_floors

FILES = {"train": "data/SpaCE2024_训练集.jsonl", "dev": "data/SpaCE_dev_answer.jsonl", "test": "data/SpaCE_test.jsonl"}
TASKS = ("entity-recognition", "role-recognition", "anomaly-recognition", "spatial-reasoning", "synonym-recognition")
_QID = r"([1-5])-(?:train|dev|test)-([sm])-\d+"  # task, split, single or multiple, number


def read_space(split: str) -> QuestionSet:
    """Read a split. Examples come from the training split. Ids are the official `qid`s."""
    questions = _read(split)
    notices = {
        "train": (),
        "dev": ("The mix of tasks in dev differs from the test split's: its accuracy is not the leaderboard's.",),
        "test": ("The test split has no published answers: replies are read, for a submission file, but not scored.",),
    }
    return QuestionSet(
        name=f"space2024/{split}",
        questions=questions,
        modes=("mcq",),
        uses_feed=False,
        language="zh",
        prompts="space",
        examples=partial(_read, "train"),
        notices=notices[split],
        floors=constant_floors(questions),
        write_submission=write_submission if split == "test" else None,
    )


def write_submission(answers: Mapping[str, JsonValue], path: Path) -> None:
    """Write answers in the organisers' format. An unreadable one is an empty list, which they count as wrong."""
    lines = []
    for qid, answer in answers.items():
        letters = answer if isinstance(answer, list) else [answer] if answer else []
        if re.fullmatch(_QID, qid):  # the organisers know nothing of our variants
            lines.append(json.dumps({"qid": qid, "answer": letters}) + "\n")
    write_atomically(path, "".join(lines).encode())


def _read(split: str) -> list[Question]:
    return read_rows(official_file("space2024", FILES[split]), partial(_question, split != "test", set()))


def _question(labelled: bool, seen: set[str], _: int, row: dict[str, Any]) -> Question:
    if not (qid := re.fullmatch(_QID, row["qid"])):
        raise ValueError(f"{row['qid']!r} is not a qid")
    if qid[0] in seen:
        raise ValueError(f"the qid {qid[0]} is also used on an earlier line")
    seen.add(qid[0])
    multiple = qid[2] == "m"
    # A few options are JSON numbers, saved as 1.0 for 1.
    options = {label: text if isinstance(text, str) else f"{text:g}" for label, text in sorted(row["option"].items())}
    if not (isinstance(row["text"], str) and isinstance(row["question"], str)):
        raise ValueError("its passage or its question is not a text")
    letters = sorted(row["answer"]) if labelled else []
    if labelled and not (letters and set(letters) <= set(options) and (multiple or len(letters) == 1)):
        raise ValueError(f"{row['answer']!r} cannot be the answer of {qid[0]}")
    return Question(
        id=qid[0],
        category=TASKS[int(qid[1]) - 1],
        question=f"材料：{row['text']}\n题目：{row['question']}",
        options=options,
        answer=letters if multiple else next(iter(letters), None),
        type="option",
        labelled=labelled,
        tags={"type": "multiple" if multiple else "single"},
    )
