"""Scoring a model that cannot be called: write out its prompts, and check the replies that come back."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.models.replay import Replay, read_replay
from gtfsbench.sets.question import ModeName, QuestionSet

if TYPE_CHECKING:
    from gtfsbench.runs.plan import Plan


def open_replay(name: str, mode: ModeName) -> Replay:
    """Open `replay:FILE`, or `replay:NAME` for replies that a benchmark's authors published."""
    from gtfsbench.sets.official.replies import published_replies

    source = name.removeprefix("replay:")
    if replies := published_replies(source, mode):
        return Replay(name, {question_id: [reply] for question_id, reply in replies.items()}, published=True)
    return read_replay(Path(source).expanduser())


def replayed_part(question_set: QuestionSet, replay: Replay) -> QuestionSet:
    """The questions that a set's authors published replies for."""
    kept = [question for question in question_set.questions if question.id in replay.replies]
    if not kept:
        home = next(iter(replay.replies)).partition("/")[0]
        raise Mismatch(f"{replay.name} has no replies for {question_set.name}. Use --set {home}.")
    missing = [question.id for question in question_set.questions if question.id not in replay.replies]
    notices = [f"Left out, as no reply was published for them: {_some(missing)}."] if missing else []
    return replace(question_set, questions=kept, notices=(*question_set.notices, *notices))


def check_replay(replay: Replay, ids: list[str], *, partial: bool) -> list[str]:
    """Notices of the ids that only the run or only the replay has. A `partial` run asks part of its set."""
    missing = [result_id for result_id in ids if not replay.replies.get(result_id)]
    if len(missing) == len(ids):
        raise InputError(
            f"{replay.title()} has no reply for any question of this run: it has ids such as "
            f"{next(iter(replay.replies))}, and the run such as {ids[0]}. "
            "Give the same --set, --feed, --seed and --limit as for --export-prompts."
        )
    asked = set(ids)
    unused = [result_id for result_id in replay.replies if result_id not in asked]
    for result_id in unused:
        question_id, _, repeat = result_id.rpartition("#")
        if question_id in asked and repeat.isdecimal():
            raise InputError(
                f"{replay.title()} has {repeat} replies or more for {question_id}. Keep one, or give --repeats."
            )
    notices = []
    if missing:
        notices.append(f"The replay has no reply for {_some(missing)}. They are left out of the accuracy.")
    if unused and not partial:
        notices.append(f"The replay's replies for {_some(unused)} match no question of this run.")
    return notices


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")


def export_prompts(plan: "Plan", file: Path) -> int:
    """Write the first request for each id as JSON Lines, in the form of OpenAI's API. Returns how many."""
    lines = []
    for task in plan.tasks:
        request = plan.mode.request(task.question)
        line: dict[str, object] = {"id": task.id, "messages": [dict(message) for message in request.messages]}
        if request.completion:
            line["prompt"] = "".join(message.content for message in request.messages)
        line |= {"temperature": request.temperature, "max_tokens": request.max_tokens}
        lines.append(json.dumps(line | ({"stop": request.stop} if request.stop else {})) + "\n")
    write_atomically(file, "".join(lines).encode())
    return len(lines)
