"""Read and append to a run's `annotations.jsonl` and `samples.jsonl`. Lines are only ever added."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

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
    """One author's label, settlement or suggestion for a result. Their next one of that kind replaces it."""

    model_config = ConfigDict(extra="ignore")  # a later release may add fields to this format

    format: int = FORMAT
    id: str
    result: str  # `result_fingerprint` of what was judged
    kind: Kind
    author: str
    by: Maker
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    category: str | None = None
    note: str | None = None  # of a suggestion: its evidence
    grade: Grade | None = None  # overrules the automatic outcome
    reason: str | None = None  # for `grade`
    program: Program | None = None  # the author's last edit of the model's program
    version: int | None = None  # of the rules that made a suggestion

    @property
    def signature(self) -> str:
        """The author, marked if it is a model."""
        return f"{self.author} (model)" if self.by == "model" else self.author

    @property
    def is_judgement(self) -> bool:
        """Whether it is a label or a settlement that gives a category or a grade."""
        return self.kind != "suggestion" and bool(self.category or self.grade)


def result_fingerprint(result: Result) -> str:
    """Return a fingerprint that changes when a new grade or a new attempt changes what there is to judge."""
    return digest([result.id, result.outcome, result.answer, result.expected])[:16]


def read_annotations(run: Path) -> Iterator[Annotation]:
    """Yield the whole history, oldest first."""

    def parse(line: dict[str, Any]) -> Annotation:
        if line.get("format", FORMAT) != FORMAT:
            raise InputError(f"{run} has annotations in a later gtfsbench's format. Upgrade to open it.")
        return Annotation.model_validate(line)

    return read_lines(run / "annotations.jsonl", parse)


def read_histories(run: Path) -> defaultdict[str, list[Annotation]]:
    """Return the annotations of each question, oldest first."""
    histories = defaultdict(list)
    for annotation in read_annotations(run):
        histories[annotation.id].append(annotation)
    return histories


def add_annotations(run: Path, annotations: Iterable[Annotation]) -> None:
    """Append annotations. They are on disk when this returns."""
    _append(run / "annotations.jsonl", [each.model_dump(mode="json", exclude_none=True) for each in annotations])


def add_sample(run: Path, ids: list[str], failures: Iterable[str], seed: int) -> None:
    """Record that the results `ids` were drawn at random from `failures`."""
    line = {"seed": seed, "failures": digest(sorted(failures)), "ids": ids}
    if line not in read_lines(run / "samples.jsonl", dict):
        _append(run / "samples.jsonl", [line])


def read_sample(run: Path, failures: Iterable[str]) -> tuple[set[str], bool] | None:
    """Return the ids in the run's samples, if it has any, and whether they were drawn from these `failures`."""
    lines, fingerprint = list(read_lines(run / "samples.jsonl", dict)), digest(sorted(failures))
    current = [line for line in lines if line.get("failures") == fingerprint]
    return ({id for line in current or lines for id in line.get("ids", ())}, bool(current)) if lines else None


def _append(file: Path, lines: list[dict[str, Any]]) -> None:
    from filelock import FileLock

    if lines:
        # Opening the file cuts off an incomplete last line, which must not be one that is still being written.
        with FileLock(file.with_name(".annotations.lock")), appending(file) as stream:
            for line in lines:
                append_line(stream, line)
