"""Zero-shot: the model reads the feed's files, turn by turn, and then states the answer."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.grading.compare import answer_from_rows, grade_rows
from gtfsbench.grading.statement import is_refusal
from gtfsbench.grading.text_answer import read_stated
from gtfsbench.grading.verdict import Verdict
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt, Mode, Sampling, unanswered
from gtfsbench.modes.prompts import filled, with_date
from gtfsbench.modes.recipe_files import BASES, built_in_prompts, is_recipe_file, read_recipe
from gtfsbench.record import digest
from gtfsbench.sets.question import Question

# What a chat template adds to each turn, and once more to begin the reply. OpenAI's adds 4, and ChatML 5 or 6.
TOKENS_A_TURN = 8


class ZsRecipe(NamedTuple):
    """The prompts of a zero-shot conversation, their hash, and how many worked examples it starts with."""

    prompts: Mapping[str, Any]
    fingerprint: str
    shots: int


def open_zs_recipe(name: str | None = None, shots: int | None = None) -> ZsRecipe:
    """Open a built-in recipe, by default `plain`, or a user's file."""
    name = name or "plain"
    if is_recipe_file(name):
        _, prompts = read_recipe(Path(name), "zs")
    elif name in BASES["zs"]:
        prompts = built_in_prompts("zs", name)
    else:
        raise Mismatch(f"--mode zs has no recipe '{name}'. Choose from: {', '.join(BASES['zs'])}, or FILE.toml.")
    shots = prompts["shots"] if shots is None else shots
    if shots > len(prompts["examples"]):
        raise InputError(
            f"The recipe {name} has {len(prompts['examples'])} worked examples. Lower --shots, or add [[examples]] "
            "to a recipe file."
        )
    return ZsRecipe(prompts, digest(prompts), shots)


class ZsMode(Mode):
    """Builds the conversation about one feed, whose files are given as text."""

    def __init__(
        self, files: Mapping[str, str], recipe: ZsRecipe, sampling: Sampling | None = None, now: datetime | None = None
    ) -> None:
        """`now` is the moment of any question that has none of its own."""
        self._prompts = prompts = recipe.prompts
        self._sampling, self._now = sampling or Sampling(), now
        turns: list[str] = []
        for example in prompts["examples"][: recipe.shots]:
            turns.append(filled(prompts["question"], question=example["question"]))
            turns.append(filled(prompts["reply"], reasoning=example["reasoning"], answer=example["answer"]))
        turns.append(prompts["opening"])
        for name, text in files.items():
            turns += [filled(prompts["ask"], file=name), text]
        turns.append(prompts["ready"])
        self._prefix = (
            Message(role="system", content=prompts["system"]),
            *(Message(role="assistant" if at % 2 else "user", content=text) for at, text in enumerate(turns)),
        )

    def request(self, question: Question) -> Request:
        """Build the conversation: any examples, the files, and then this question."""
        asked = filled(self._prompts["question"], question=with_date(question.question, question.now or self._now))
        answer = json.dumps(question.answer if question.answer is not None else [])
        request = Request(
            messages=(*self._prefix, Message(role="user", content=asked)),
            shared=len(self._prefix),
            max_tokens=self._prompts["max_tokens"],
            reference=f"Answer: {answer}" if question.answerable else "Cannot answer: the feed does not hold this.",
        )
        return self._sampling.applied(request)

    def longest_prompt(self, questions: Sequence[Question], count_tokens: Callable[[str], int]) -> int:
        """Count the tokens of the longest prompt, including those that a chat template adds."""
        asked = max((count_tokens(self.request(q).messages[-1].content) for q in questions), default=0)
        shared = sum(count_tokens(message.content) for message in self._prefix)
        return shared + asked + TOKENS_A_TURN * (len(self._prefix) + 2)


def grade(question: Question, attempt: Attempt) -> Verdict:
    """Grade the answer that the reply states."""
    reply = attempt.reply
    readable = reply.finish in ("stop", "length")
    rows = read_stated(reply.text, question, cut_off=reply.finish == "length") if readable else None
    if rows is None and reply.finish == "stop" and is_refusal(reply.text):
        return Verdict(outcome="refused" if question.answerable else "correct")
    if rows is None:
        return Verdict(outcome=unanswered(reply), reason=reply.error)
    if not question.answerable:
        return Verdict(outcome="wrong", answer=answer_from_rows(rows), reason="The feed holds no answer to this.")
    if not question.labelled:
        return Verdict(outcome="unscored", answer=answer_from_rows(rows))
    return grade_rows(question, rows)
