"""`annotations.jsonl`: what people, models and rules have said of a run's results. Lines are only ever added."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.record import Record, digest
from gtfsbench.runs.folder import append_line, appending, read_lines
from gtfsbench.runs.records import Result

FORMAT = 1
Grade = Literal["correct", "wrong"]
Kind = Literal["label", "settlement", "suggestion"]
Maker = Literal["person", "model", "rule"]


class Annotation(Record):
    """One author's whole opinion of one result. Their next line of the same kind replaces it."""

    model_config = ConfigDict(extra="ignore")  # a later release may add fields to this format

    format: int = FORMAT
    id: str
    result: str  # `result_fingerprint` of what was judged
    kind: Kind
    author: str
    by: Maker
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    category: str | None = None
    note: str | None = None  # of a suggestion: its evidence
    grade: Grade | None = None  # overrules the automatic outcome
    reason: str | None = None  # for `grade`
    program: Program | None = None  # the author's last edit of the model's program

    @property
    def signature(self) -> str:
        """The author, marked if it is a model."""
        return f"{self.author} (model)" if self.by == "model" else self.author

    @property
    def is_judgement(self) -> bool:
        """Whether it gives a category or a grade, and is no mere suggestion."""
        return self.kind != "suggestion" and bool(self.category or self.grade)


def result_fingerprint(result: Result) -> str:
    """Changes when grading the result again, or asking its question again, changes what there is to judge."""
    return digest([result.id, result.outcome, result.answer, result.expected])[:16]


def read_annotations(run: Path) -> Iterator[Annotation]:
    """The whole history, oldest first."""
    file = run / "annotations.jsonl"
    for number, line in read_lines(file):
        if line.get("format", FORMAT) != FORMAT:
            raise InputError(f"{file}, line {number} is in a later gtfsbench's format. Upgrade to open it.")
        try:
            yield Annotation.model_validate(line)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise InputError(f"{file}, line {number} is damaged ({cause}). Repair or delete that line.") from None


def add_annotations(run: Path, annotations: Iterable[Annotation]) -> None:
    """Append annotations. They are on disk when this returns."""
    from filelock import FileLock

    lines = [annotation.model_dump(mode="json", exclude_none=True) for annotation in annotations]
    if lines:
        # Opening the file cuts off a torn last line, which must not be one that another annotator is still writing.
        with FileLock(run / ".annotations.lock"), appending(run / "annotations.jsonl") as stream:
            for line in lines:
                append_line(stream, line)
