"""Check that everything a run records follows from its questions, its feed and its stored replies."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.checking.rerun import Rerunner, same_execution, same_value
from gtfsbench.runs.checking.robust import RobustCheck
from gtfsbench.runs.feed import ChangedFeed
from gtfsbench.runs.folder import FEED_FILE, QUESTIONS_FILE, Run
from gtfsbench.runs.planning.plan import tasks_of
from gtfsbench.runs.records import Result, question_fingerprints
from gtfsbench.runs.results import graded
from gtfsbench.sets.catalogue import split_name
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import is_computable
from gtfsbench.terminal import progress

_REFERENCE_SECONDS = 120.0
_DERIVED_FIELDS = (
    *("outcome", "answer", "expected", "category", "figures", "published_correct", "declined"),
    *("prompt_tokens", "completion_tokens"),
)


class Difference(NamedTuple):
    """Something that a run records, and that does not hold."""

    id: str  # of a result, or the name of a file
    problem: str


def verify(run: Run, sandbox: Sandbox, feed: str | None = None) -> list[Difference]:
    """Find each program again in its reply, run it and grade it, and list what differs. Nothing is written."""
    try:
        rerunner = Rerunner(run, sandbox, feed)
    except ChangedFeed:
        return [Difference(FEED_FILE, "the file is missing, or is not the feed that run.json describes")]
    info, questions = run.info, run.questions()
    has_questions = "records" in info.fingerprints or (run.path / QUESTIONS_FILE).exists()
    differences = []
    if has_questions and not (run.path / QUESTIONS_FILE).exists():
        return [Difference(QUESTIONS_FILE, "the file is missing")]
    if has_questions and any(
        info.fingerprints.get(name, its) != its for name, its in question_fingerprints(questions).items()
    ):
        differences.append(Difference(QUESTIONS_FILE, "the questions or answers are not those that run.json describes"))
    # The questions of an early run come from its results, and so are already those of its shard.
    tasks = tasks_of(questions, info.settings if has_questions else info.settings.model_copy(update={"shard": None}))
    unseen, checker = {task.id: task for task in tasks}, _Checker(run, rerunner, sandbox, questions)
    with progress(f"Verifying {len(tasks)} results", len(tasks)) as advance:
        for result in run.results():
            task = unseen.pop(result.id, None)
            if task is None or (task.question, task.repeat) != (result.question, result.repeat):
                differences.append(Difference(result.id, f"its question or expected answer is not in {QUESTIONS_FILE}"))
            differences += [Difference(result.id, problem) for problem in checker.problems(result)]
            advance()
    differences += [
        Difference(id, "it has no result, so the run is unfinished or the line was removed") for id in unseen
    ]
    if len(tasks) != info.planned:
        differences.append(Difference("run.json", f"it plans {info.planned} results, and the folder has {len(tasks)}"))
    return differences


class _Checker:
    def __init__(self, run: Run, rerunner: Rerunner, sandbox: Sandbox, questions: Sequence[Question]) -> None:
        self._settings = settings = run.info.settings
        self._rerunner, self._sandbox, feed = rerunner, sandbox, rerunner.feed
        self._robust = RobustCheck(sandbox, feed, questions, settings) if feed and settings.robust else None
        # The authors' answers, and those that a user typed, need not agree with a reference program.
        is_ours = split_name(settings.set)[0] is not None and settings.gold == "audited"
        self._answers_are_computed = bool(feed and (is_ours or run.info.answers_recomputed))

    def problems(self, stored: Result) -> Iterator[str]:
        """Yield each way in which the stored result differs from what its replies give now."""
        if not -len(stored.attempts) <= stored.chosen < len(stored.attempts):
            yield "the graded reply is missing"
            return
        again = graded(self._settings.mode, stored.question, self._rerunner.solution(stored), stored.repeat)
        if [attempt.program for attempt in stored.attempts] != [attempt.program for attempt in again.attempts]:
            yield "the stored program is not the one in the reply"
        elif not all(
            same_execution(a.execution, b.execution) for a, b in zip(stored.attempts, again.attempts, strict=True)
        ):
            yield "the program does not give the stored rows"
        for name in _DERIVED_FIELDS:
            if not same_value(old := getattr(stored, name), new := getattr(again, name)):
                yield f"{name} is stored as {_brief(old)}, but is {_brief(new)}"
        question = stored.question
        if self._answers_are_computed and stored.repeat == 1 and not self._reference_agrees(question):
            yield "the reference program does not give the expected answer"
        robust = None
        if self._robust and is_computable(question) and again.outcome != "api-error":
            robust = self._robust.holds(question, again.final.program if again.outcome == "correct" else None)
        if stored.robust is not None and stored.robust != robust:
            yield f"robust is stored as {_brief(stored.robust)}, but is {_brief(robust)}"

    def _reference_agrees(self, question: Question) -> bool:
        if question.reference is None or "left-out" in question.tags:
            return True
        execution = self._sandbox.run(question.reference, feed=self._rerunner.feed, timeout=_REFERENCE_SECONDS)
        return grade_execution(question, execution).outcome == "correct"


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
