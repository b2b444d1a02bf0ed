"""Check that everything a run records follows from its set, its feed and its stored replies."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.checking.originals import NoOriginals, changed_questions
from gtfsbench.runs.checking.rerun import Rerunner, same_execution, same_value
from gtfsbench.runs.checking.robust import RobustCheck
from gtfsbench.runs.feed import ChangedFeed
from gtfsbench.runs.folder import FEED_FILE, QUESTIONS_FILE, Run
from gtfsbench.runs.planning.plan import tasks_of
from gtfsbench.runs.records import Result, question_fingerprints
from gtfsbench.runs.results import graded
from gtfsbench.sets.catalogue import needs_feed
from gtfsbench.sets.question import ModeName, Question
from gtfsbench.terminal import progress

_REFERENCE_SECONDS = 120.0
_DERIVED_FIELDS = (
    *("outcome", "answer", "expected", "category", "figures", "published_correct", "declined"),
    *("prompt_tokens", "completion_tokens"),
)


class Verification(NamedTuple):
    """What `verify` found in one run."""

    differences: list[tuple[str, str]]  # the id of a result or the name of a file, and what is wrong with it
    unchecked: str | None = None  # why the expected answers could not be compared with those of the set


def verify(run: Run, sandbox: Sandbox, feed: str | None = None) -> Verification:
    """Find each program again in its reply, run it and grade it, and list what differs. Nothing is written."""
    info, has_file = run.info, (run.path / QUESTIONS_FILE).exists()
    try:
        rerunner = Rerunner(run, sandbox, feed)
    except ChangedFeed:
        return Verification([(FEED_FILE, "the file is missing, or is not the feed that run.json describes")])
    if "records" in info.fingerprints and not has_file:
        return Verification([(QUESTIONS_FILE, "the file is missing")])
    questions, differences, unchecked = run.questions(), [], None
    if has_file and any(
        info.fingerprints.get(name, its) != its for name, its in question_fingerprints(questions).items()
    ):
        differences.append((QUESTIONS_FILE, "the questions or answers are not those that run.json describes"))
    # Whoever edits a question can compute its fingerprint again, so the questions are checked at their source too.
    try:
        differences += changed_questions(run, questions, rerunner.feed, sandbox)
    except NoOriginals as reason:
        unchecked = str(reason)
        if rerunner.feed and (info.answers_recomputed or needs_feed(info.settings.set)):
            wrong = [each.id for each in questions if not _reference_agrees(each, rerunner.feed, sandbox)]
            differences += [(id, "no reference program gives the expected answer") for id in wrong]
    return Verification([*differences, *_changed_results(run, questions, rerunner, sandbox)], unchecked)


def _changed_results(
    run: Run, questions: Sequence[Question], rerunner: Rerunner, sandbox: Sandbox
) -> Iterator[tuple[str, str]]:
    settings, planned = run.info.settings, run.info.planned
    robust = RobustCheck(sandbox, rerunner.feed, questions, settings) if settings.robust else None
    tasks = {task.id: task for task in tasks_of(questions, run.settings_of_questions())}
    if len(tasks) != planned:
        yield "run.json", f"it plans {planned} results, and the folder has {len(tasks)}"
    with progress(f"Verifying {len(tasks)} results", len(tasks)) as advance:
        for result in run.results():
            task = tasks.pop(result.id, None)
            if task is None or (task.question, task.repeat) != (result.question, result.repeat):
                yield result.id, f"its question or expected answer is not in {QUESTIONS_FILE}"
            yield from ((result.id, problem) for problem in _problems(result, settings.mode, rerunner, robust))
            advance()
    yield from ((id, "it has no result, so the run is unfinished or the line was removed") for id in tasks)


def _problems(stored: Result, mode: ModeName, rerunner: Rerunner, robust: RobustCheck | None) -> Iterator[str]:
    """Yield each way in which the stored result differs from what its replies give now."""
    if not -len(stored.attempts) <= stored.chosen < len(stored.attempts):
        yield "the graded reply is missing"
        return
    if stored.outcome == "api-error" and stored.final.reply.text:
        yield "it is stored as an API error, but has a reply"
    again = graded(mode, stored.question, rerunner.solution(stored), stored.repeat)
    if [attempt.program for attempt in stored.attempts] != [attempt.program for attempt in again.attempts]:
        yield "the stored program is not the one in the reply"
    elif not all(
        same_execution(a.execution, b.execution) for a, b in zip(stored.attempts, again.attempts, strict=True)
    ):
        yield "the program does not give the stored rows"
    now = dict(again) | {"robust": robust.holds(again) if robust else None}
    # `rescore` leaves `robust` empty where it makes a result correct. That must not hide a program that fails.
    for name in _DERIVED_FIELDS if stored.robust is None and now["robust"] else (*_DERIVED_FIELDS, "robust"):
        if not same_value(old := getattr(stored, name), now[name]):
            yield f"{name} is stored as {_brief(old)}, but is {_brief(now[name])}"


def _reference_agrees(question: Question, feed: LoadedFeed, sandbox: Sandbox) -> bool:
    if question.reference is None:
        return not question.answerable
    execution = sandbox.run(question.reference, feed=feed, timeout=_REFERENCE_SECONDS)
    return grade_execution(question, execution).outcome == "correct"


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
