"""STBench (Institute of Computing Technology, Chinese Academy of Sciences), read from its official files."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath
from statistics import fmean
from typing import Any, Literal

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.grading.metrics import metres, series_errors
from gtfsbench.sets.official.fetch import find_official, official_file
from gtfsbench.sets.official.rows import read_rows
from gtfsbench.sets.official.stbench_tasks import DIMENSIONS, NEAR_MAE, NEAR_METRES, TASKS, Task, task_names
from gtfsbench.sets.question import ModeName, Question, QuestionSet, constant_floors

_MARK = re.compile(r"[ ,\"]+\(?(\d)\):? ")
_UNLISTED = "options that its text does not list"


def read_stbench(task: str | None = None, mode: ModeName | None = None) -> QuestionSet:
    """Read one task, several joined by commas, or all that are available. `ps` keeps those that a program can solve."""
    names = task_names(task)
    computable = [name for name in TASKS if TASKS[name].computable]
    notices = []
    if mode == "ps" and (others := ", ".join(name for name in names if name not in computable)):
        if task:
            raise InputError(f"No program can compute {others}. Use --mode mcq, or one of {', '.join(computable)}.")
        notices.append(f"Left out the tasks that no program can compute: {others}.")
        names = computable

    questions: list[Question] = []
    failure: GtfsbenchError | None = None
    for name in names:
        # After one failed download the rest would fail too, and each could take long to time out.
        if failure and not all(find_official("stbench", path) for path in TASKS[name].paths()):
            continue
        try:
            for file in [official_file("stbench", path) for path in TASKS[name].paths()]:
                questions += read_rows(file, partial(_question, name, file.stem))
        except GtfsbenchError as error:
            if task or isinstance(error, InputError):
                raise
            failure = error
    found = list(dict.fromkeys(question.category for question in questions))
    if failure:
        if not found:
            raise failure
        missing, names = ", ".join(name for name in names if name not in found), found
        notices.append(f"This is not all of STBench: {missing} could not be downloaded. {failure}")
    if untried := [name for name in names if TASKS[name].untried]:
        notices.append(f"The reader of {', '.join(untried)} was never tried on the official files: check a few rows.")
    if unsplit := sum(bool(TASKS[q.category].opens) and q.fixed_options == _UNLISTED for q in questions):
        notices.append(f"The options of {unsplit:,} questions could not be told apart, so only their numbers are read.")
    return QuestionSet(
        name=f"stbench/{','.join(names)}" if task else "stbench",
        questions=questions,
        modes=("mcq", "ps") if set(names) <= set(computable) else ("mcq",),
        uses_feed=False,
        prompts="stbench",
        examples=partial(_examples, names),
        notices=tuple(notices),
        caveats={name: TASKS[name].caveat for name in names if TASKS[name].caveat},
        floors=constant_floors(questions) | _prediction_floors(questions),
    )


def training_texts(task: str, split: Literal["train", "valid"]) -> list[tuple[str, str]]:
    """Read a task's fine-tuning file as pairs of a prompt and its continuation, split as the authors split them."""
    name = task_names(task)[0]
    if "sft" not in TASKS[name].extras:
        trained = ", ".join(other for other in TASKS if "sft" in TASKS[other].extras)
        raise InputError(f"STBench has no training file for {name}, only for {trained}.")

    def pair(_: int, row: dict[str, Any]) -> tuple[str, str]:
        answer = row["Answer"] if isinstance(row["Answer"], str) else json.dumps(row["Answer"])
        if name == "FP":
            return row["Question"].removesuffix("["), answer
        return row["Question"], {"TRRD": "(", "TAD": " ", "TP": " "}.get(name, "") + answer

    return read_rows(official_file("stbench", f"datasets/sft/{TASKS[name].key}_{split}.jsonl"), pair)


def _question(name: str, file: str, line: int, row: dict[str, Any]) -> Question:
    task = TASKS[name]
    text, cue = _cut(row["Question"], "Answer:")
    fields: dict[str, Any] = {"id": f"stbench/{file}/{line}", "category": name, "question": text, "cue": cue}
    fields["tags"] = {"dimension": DIMENSIONS[task.folder], "file": file}
    if task.predicts:
        values = row["Answer"]
        if isinstance(values, str):
            values = json.loads(values.strip(" ."))
        length, bar = (2, NEAR_METRES) if task.predicts == "point" else (6, NEAR_MAE)
        if len(values) != length:
            raise ValueError(f"its answer is not {length} numbers")
        return Question(**fields, answer=[*map(float, values)], type=task.predicts, tolerance=bar)

    answer = str(row["Answer"]).strip(" (.'")
    if task.words:
        options = {word: word for word in task.words}
    else:
        options, fields["fixed_options"] = _options(task, text)
        answer = answer[:1] if answer[:1] in options else answer
    if answer not in options:
        answer = next((label for label, text in options.items() if text.lower() == answer.lower()), "")
    if not answer:
        raise ValueError(f"its answer {row['Answer']!r} is none of {', '.join(options)}")
    if name == "TRRD":
        fields["fixed_options"] = "TRRD, where the true sequence is often none of the options"
    if line in task.tied.get(file, ()):
        fields["fixed_options"] = "a second right option"
    return Question(**fields, options=options, answer=answer, type="option")


def _cut(text: str, word: str) -> tuple[str, str]:
    """Split the text before the last `word`. The white space there goes with the second part."""
    head = text[: text.rindex(word)].rstrip() if word in text else text
    return head, text[len(head) :]


def _options(task: Task, text: str) -> tuple[dict[str, str], str | None]:
    """Return the options by label, and any reason why they can have no variants."""
    labels = list(task.labels)
    if task.noun:
        numbered = [label for label in labels if f"{task.noun} {label}" in text] or labels
        return {label: f"{task.noun} {label}" for label in numbered}, _UNLISTED
    listing = text.rpartition(task.opens)[2]
    end = re.search(r'"\s*\}' if task.opens.startswith('"') else r"\.(?:\s|$)", listing)
    _, *parts = _MARK.split(listing[: end.start()] if end else listing)
    if task.opens in text and parts[::2] == labels:
        return dict(zip(labels, parts[1::2], strict=True)), None
    return {label: f"Option {label}" for label in labels}, _UNLISTED


def _examples(names: Sequence[str]) -> list[Question]:
    """Read the authors' two examples for each task and recipe that has some."""
    examples = []
    for name in names:
        for folder, recipe in (("icl", "plain"), ("cot", "cot")):
            if folder in TASKS[name].extras:
                path = f"datasets/{folder}/{TASKS[name].key}.jsonl"
                examples += read_rows(official_file("stbench", path), partial(_example, name, recipe, path))
    return examples


def _example(name: str, recipe: str, path: str, line: int, row: dict[str, Any]) -> Question:
    example = _question(name, PurePosixPath(path).stem, line, row)
    changes = {"id": f"stbench/{path}/{line}", "worked": row["Answer"], "tags": {"recipe": recipe}}
    if recipe == "cot":  # the files keep the reasoning inside the question
        text, reasoning = _cut(row["Question"], "Reasoning:" if "Reasoning:" in row["Question"] else "Reason:")
        changes |= {"question": text, "cue": "", "worked": reasoning + row["Answer"]}
    return example.model_copy(update=changes)


def _prediction_floors(questions: Sequence[Question]) -> dict[str, float]:
    """Score the trivial predictions: taking the last step again, and repeating the last value."""
    errors: dict[str, list[float]] = {}
    for question in questions:
        if question.options or not isinstance(question.answer, list):
            continue
        gold = [float(str(value)) for value in question.answer]
        if question.type == "point":
            points = re.findall(r"\((-?[\d.]+), ?(-?[\d.]+),", question.question[-250:])[-2:]
            if len(points) == 2:
                ahead = [2 * float(last) - float(before) for before, last in zip(*points, strict=True)]
                errors.setdefault(question.category, []).append(metres(ahead, gold))
        else:
            flow = "outflows" if "outflow" in (question.cue or "") else "inflows"
            if last := re.search(rf"{flow}: \[[^\]]*?([\d.]+)\]", question.question):
                errors.setdefault(question.category, []).append(series_errors([float(last[1])] * 6, gold)["mae"])
    return {category: fmean(values) for category, values in errors.items()}
