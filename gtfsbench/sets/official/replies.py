"""GPT-3.5's replies to `gtfs-retrieval`, as the authors of "ChatGPT for GTFS" published and graded them."""

from typing import NamedTuple

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.formats.sheets import read_sheet
from gtfsbench.sets.official.fetch import find_official, official_file
from gtfsbench.sets.official.retrieval import NAME, read_retrieval
from gtfsbench.sets.question import ModeName

MODEL = "paper-gpt-3.5"  # after `replay:`
_FOLDER, _WORKBOOK = "gtfs-llm", "replies/GTFS Retrieval.xlsx"
# By mode, the workbook's columns for the reply and for its grade.
_COLUMNS = {"ps": ("Code", "Zeroshot Code"), "zs": ("Answer", "ZeroShot")}


class PublishedReply(NamedTuple):
    """One reply, with the authors' grade."""

    question: str
    reply: str
    correct: bool
    explanation: str  # the authors' cause of a program's failure, or empty


def read_replies(mode: ModeName) -> list[PublishedReply]:
    """Read every row of the authors' workbook, which is downloaded on first use."""
    if mode not in _COLUMNS:
        raise Mismatch(f"replay:{MODEL} has replies for --mode ps and zs, on --set {NAME}.")
    path = official_file(_FOLDER, _WORKBOOK)
    sheet = read_sheet(path, ("question",))
    reply_column, grade_column = _COLUMNS[mode]
    if not {"Question", reply_column, grade_column} <= set(sheet.header):
        raise InputError(f"{path} is not the authors' workbook of replies. Remove it, and it will be fetched again.")
    replies = []
    for _, cells in sheet.rows:
        row = dict.fromkeys(sheet.header, "") | dict(zip(sheet.header, cells, strict=False))
        reply = row[reply_column].replace("<br>", "\n")
        explanation = ""
        if mode == "ps":
            reply, explanation = f"```python\n{reply}\n```", row.get("Hallucination_Explanation", "")
        replies.append(PublishedReply(row["Question"], reply, row[grade_column] == "1", explanation))
    return replies


def replies_by_id(mode: ModeName) -> dict[str, PublishedReply]:
    """Match the replies to the set's questions by their text, since the workbook numbers them differently."""
    by_text = {reply.question: reply for reply in read_replies(mode)}
    questions = read_retrieval(audited=False).questions
    return {question.id: by_text[question.question] for question in questions if question.question in by_text}


def published_replies(name: str, mode: ModeName) -> dict[str, str] | None:
    """Return the replies of `replay:NAME` by question id, or None if no published replies have this name."""
    return {id: each.reply for id, each in replies_by_id(mode).items()} if name == MODEL else None


def authors_grades(model: str, mode: ModeName) -> dict[str, bool]:
    """Return the authors' grades by question id, if `model` replays their replies and the workbook is present."""
    if model != f"replay:{MODEL}" or not find_official(_FOLDER, _WORKBOOK):
        return {}
    return {id: each.correct for id, each in replies_by_id(mode).items()}
