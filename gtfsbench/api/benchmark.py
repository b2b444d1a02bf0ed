"""Runs for a notebook or a script: start or resume one, and load its results."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ValidationError

from gtfsbench.ask.blocking import wait_for
from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Model
from gtfsbench.report.summary import summarise
from gtfsbench.runs.folder import Run
from gtfsbench.runs.launch import Launch
from gtfsbench.runs.sweep import combinations
from gtfsbench.sets.question import ModeName, QuestionSet

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("id", "category", "question", "outcome", "answer", "expected", "reason", "program", "reply")
_USED = ("prompt_tokens", "completion_tokens", "seconds", "cost")


class Results:
    """A run folder, finished or not, as it was when it was loaded."""

    def __init__(self, path: str | Path) -> None:
        self._run = Run(Path(path).expanduser())
        self.path: Path = self._run.path
        summary = summarise(self._run)
        self.total: int = summary.total
        self.correct: int = summary.correct
        self.accuracy: float | None = summary.accuracy
        self.summary: dict[str, object] = summary.model_dump(mode="json")  # what `run --json` prints

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r}: {self.correct} of {self.total} correct)"

    def frame(self) -> "pd.DataFrame":
        """A row for each question, with the last reply and its program."""
        import pandas as pd

        rows = []
        for result in self._run.results():
            last = result.final if result.attempts else None
            texts = {
                "question": result.question.question,
                "program": last and last.program and last.program.text,
                "reply": last and last.reply.text,
            }
            rows.append(dict(result) | texts)
        frame = pd.DataFrame(rows, columns=[*_COLUMNS, *_USED], dtype=object)
        # Left to pandas, the answer 4 beside a null would become 4.0.
        return frame.astype(frame.drop(columns=["answer", "expected"]).infer_objects().dtypes.to_dict())


def run(
    mode: ModeName,
    questions: str | Path | QuestionSet | None = None,
    *,
    model: str | Model | None = None,
    base_url: str | None = None,
    feed: str | Path | None = None,
    recipe: str | None = None,
    language: Literal["sql", "python"] | None = None,
    shots: int | None = None,
    budget: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    sandbox: Literal["auto", "docker", "local"] = "auto",
    concurrency: int | None = None,
    out: str | Path | None = None,
) -> Results:
    """What `gtfsbench run` does. `questions` is a set's name, a question file, or a set of your own."""
    own_set = questions if isinstance(questions, QuestionSet) else None
    own_model = model if isinstance(model, Model) else None
    least = {"limit": (limit, 1), "concurrency": (concurrency, 1), "budget": (budget, 1), "shots": (shots, 0)}
    for name, (value, lowest) in least.items():
        if value is not None and value < lowest:
            raise InputError(f"{name} is {value}. Give {lowest} or more.")
    if own_set and len({question.id for question in own_set.questions}) < len(own_set.questions):
        raise InputError(f"Two questions of {own_set.name} have the same id. Give each its own.")
    set_name = own_set.name if own_set else str(questions or "")
    model_name = own_model.name if own_model else str(model or os.environ.get("GTFSBENCH_MODEL") or "local")
    shared = {"base_url": base_url, "feed": feed and str(feed), "language": language, "shots": shots}
    shared |= {"budget": budget, "limit": limit, "seed": seed}
    try:
        (settings,) = combinations([mode], [set_name], [model_name], [recipe] if recipe else [], shared)
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from None
    folder = Path(out).expanduser() if out else None
    launch = Launch(settings, folder, sandbox=sandbox, concurrency=concurrency, own_model=own_model, own_set=own_set)
    return Results(wait_for(launch.run()).path)
