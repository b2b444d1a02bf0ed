"""`gtfs-retrieval`: the 88 questions of "ChatGPT for GTFS" on a cut of the Chicago Transit Authority's feed."""

import re
from typing import Any, Literal

from pydantic import JsonValue

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.sheets import read_sheet
from gtfsbench.grading.verdict import Expected
from gtfsbench.locations import question_data
from gtfsbench.record import Record
from gtfsbench.sets.official.fetch import official_file, official_folder
from gtfsbench.sets.question import Question, QuestionSet

NAME = "gtfs-retrieval"
_TABLE = re.compile(r"\b(?:FROM|JOIN) (routes|trips|stop_times|stops|calendar_dates|calendar|shapes)\b")


class Interpretation(Record):
    """One defensible reading of a question, with its answer and programs."""

    reading: str = ""
    answer: JsonValue
    any_one: bool = False
    sql: str
    pandas: str | None = None

    def answers(self) -> list[JsonValue]:
        each = self.answer if self.any_one and isinstance(self.answer, list) else []
        return [None if self.answer == [] else self.answer, *each]

    def programs(self) -> list[Program]:
        """Return the programs for `answers`. The least, middle and greatest value cover a tie of up to three."""
        picks = [f"SELECT quantile_disc(COLUMNS(*), {rank}) FROM (\n{self.sql})" for rank in (0, 0.5, 1)]
        return [Program(language="sql", text=text) for text in (self.sql, *(picks if self.any_one else ()))]


class Check(Record):
    """One entry of the audit, whose file explains the fields."""

    number: int
    verdict: Literal["confirmed", "wrong", "ambiguous"]
    reason: str
    tolerance: float | None = None
    readings: tuple[Interpretation, ...]


def read_checks() -> dict[str, Check]:
    """Read the audit, by question id."""
    audit = question_data("audits", f"{NAME}.toml")
    for check in audit["questions"]:
        for reading in check["readings"]:
            for language in audit["days"].keys() & reading.keys():
                reading[language] = reading[language].strip().replace("$days", audit["days"][language])
    return {f"{NAME}/{check['number']}": Check(**check) for check in audit["questions"]}


def read_retrieval(*, audited: bool) -> QuestionSet:
    """Read the set, with our audited answers or the published ones."""
    path = official_file("gtfs-llm", "GTFS Retrieval.xlsx")
    checks = read_checks()
    try:
        questions = [
            _question(checks[f"{NAME}/{number}"], text, category, typed, audited=audited)
            for _, (number, text, category, typed) in read_sheet(path, ("question",)).rows
        ]
    except (ValueError, KeyError):
        raise InputError(f"{path} is not the authors' workbook. Remove it, and it will be fetched again.") from None
    return QuestionSet(NAME, questions, ("ps", "zs"), feed=official_folder("gtfs-llm", "gtfs_filter"))


def _question(check: Check, text: str, category: str, typed: str, *, audited: bool) -> Question:
    published = published_answer(text, typed)
    fields: dict[str, Any] = dict(published)
    if audited:
        answer, *others = {repr(each): each for reading in check.readings for each in reading.answers()}.values()
        fields = {"answer": answer, "alternatives": others, "tolerance": check.tolerance, "published": published}
    reference, *other_references = (program for reading in check.readings for program in reading.programs())
    return Question(
        id=f"{NAME}/{check.number}",
        question=text,
        category=category.lower(),
        reference=reference,
        other_references=tuple(other_references),
        needs=tuple(sorted(set(_TABLE.findall(reference.text)))),
        tags={"audit": check.verdict},
        **fields,
    )


def published_answer(question: str, typed: str) -> Expected:
    """Parse an answer that the authors typed. Its values are kept, even where they are wrong."""
    asked = re.search(r"How many|number of|\w+_\w+", question)  # the first field named is the one asked for
    field = asked[0] if asked else ""

    def value(text: str) -> JsonValue:
        if field.endswith("_time"):
            return clock_text(float(text))  # their feed has times as seconds
        if field.endswith(("_id", "_ids", "_name", "_color")) or not re.fullmatch(r"\d+(\.\d+)?", text):
            return text
        return float(text) if "." in text else int(text)

    if printed := re.fullmatch(r"\[(.*)\]", typed, re.DOTALL):  # an array as NumPy prints it
        return Expected(answer=[value(quoted or bare) for quoted, bare in re.findall(r"'(.*?)'|(\S+)", printed[1])])
    if re.fullmatch(r"\d+( & \d+)+", typed):
        return Expected(answer=[value(part) for part in typed.split(" & ")])
    if re.fullmatch(r"\d+( or \d+)+", typed):  # a tie: any of them, or all of them
        tied = [value(part) for part in typed.split(" or ")]
        return Expected(answer=tied[0], alternatives=(*tied[1:], tied))
    if decimal := re.fullmatch(r"(\d+\.(\d+))(?:\((\d+)\))?", typed):  # with its rounding in brackets
        rounded = (int(decimal[3]),) if decimal[3] else ()
        return Expected(answer=float(decimal[1]), tolerance=0.5 / 10 ** len(decimal[2]), alternatives=rounded)
    return Expected(answer=value(typed))
