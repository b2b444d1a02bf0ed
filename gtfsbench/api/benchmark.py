"""Start or resume a run from a notebook or a script, and load its results."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gtfsbench.ask.blocking import wait_for
from gtfsbench.errors import InputError
from gtfsbench.models.exchange import Model
from gtfsbench.report.summary import Summary, to_json
from gtfsbench.runs.folder import Run
from gtfsbench.runs.launch import launches
from gtfsbench.runs.options.settings import FIELDS
from gtfsbench.runs.options.sweep import by_model
from gtfsbench.sets.question import ModeName, QuestionSet

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("id", "category", "question", "outcome", "answer", "expected", "reason", "program", "reply")
_USED = ("prompt_tokens", "completion_tokens", "seconds", "cost", "repeat")


class Results:
    """A run folder, finished or not, as it was when it was loaded."""

    def __init__(self, path: str | Path) -> None:
        self._run = Run(Path(path).expanduser())
        self.path: Path = self._run.path
        summary = Summary(self._run)
        self.total: int = summary.total
        self.correct: int = summary.correct
        self.accuracy: float | None = summary.accuracy
        self.summary: dict[str, object] = to_json(summary)  # what `run --json` prints

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r}: {self.correct} of {self.total} correct)"

    def frame(self) -> "pd.DataFrame":
        """Return a row for each question and repeat, with the reply that was graded and its program."""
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


def run(mode: ModeName, questions: str | Path | QuestionSet | None = None, **options: Any) -> Results:
    """Make or finish one run, as `gtfsbench run` does.

    `questions` is a set's name, a question file, or a set of your own. `options` are the command's, such as
    `model="local"` or `max_tokens=100`. `model` may also be a `Model` of your own, and `params` is a dict.
    """
    own_set = questions if isinstance(questions, QuestionSet) else None
    own_model = options["model"] if isinstance(options.get("model"), Model) else None
    if own_set and len({question.id for question in own_set.questions}) < len(own_set.questions):
        raise InputError(f"Two questions of {own_set.name} have the same id. Give each its own.")
    given = {"set": own_set.name if own_set else questions, **options, "mode": mode}
    given |= {"model": own_model.name} if own_model else {}
    launch, *others = launches(by_model(given), own_model=own_model, own_set=own_set)
    if others:
        raise InputError("gtfsbench.run makes one run. Give each option one value, and call it once for each run.")
    return Results(wait_for(launch.run()).path)


# `help` and editors list the options.
_signature = inspect.signature(run)
run.__signature__ = _signature.replace(  # type: ignore[attr-defined]
    parameters=[
        *list(_signature.parameters.values())[:-1],
        *(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None if field.is_required() else field.default
            )
            for name, field in FIELDS.items()
            if name not in ("mode", "set")
        ),
    ]
)
