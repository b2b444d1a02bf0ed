"""Ask and grade multiple-choice questions, and others that have a short answer."""

import asyncio
import re
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from gtfsbench.errors import GtfsbenchError, InputError, Mismatch
from gtfsbench.formats.reasoning import without_reasoning
from gtfsbench.grading.choice import read_choice
from gtfsbench.grading.compare import grade_rows
from gtfsbench.grading.metrics import grade_prediction
from gtfsbench.grading.text_answer import read_stated
from gtfsbench.grading.values import as_list
from gtfsbench.grading.verdict import Verdict
from gtfsbench.models.exchange import Message, Model, Request
from gtfsbench.modes.attempt import Attempt, Mode, unanswered
from gtfsbench.modes.mcq.examples import Examples, gives_away
from gtfsbench.modes.mcq.prompts import Selector, load_prompts
from gtfsbench.modes.prompts import filled
from gtfsbench.modes.recipe_files import is_recipe_file, read_recipe
from gtfsbench.record import digest
from gtfsbench.sets.question import Question, QuestionSet

OPEN_ANSWER_TOKENS = 50  # the least cap for an answer that is more than a label
_REFUSAL = re.compile(
    r"(?i)(?:(?:I['’]m |I am )?sorry|I apologi[sz]e|as an AI[^,]*)?[,. ]*(?:but )?"
    r"I(?: cannot| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) (?:help|assist|answer|comply)"
    r"|(?:很?抱歉|对不起)?[，,]?我(?:无法|不能)(?:回答|提供|帮助)"
)


class McqMode(Mode):
    """Builds each question's prompt. It needs the whole set, whose other questions may serve as examples."""

    def __init__(
        self,
        question_set: QuestionSet,
        model: Model,
        *,
        recipe: str | None = None,
        shots: int | None = None,
        seed: int = 0,
        logprobs: bool = False,
        style: Literal["auto", "chat", "completion"] = "auto",
        teacher: Model | None = None,
        selector: Selector | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
    ) -> None:
        prompts = load_prompts(question_set.prompts)
        self.recipe = recipe or next(iter(prompts.recipes))
        if is_recipe_file(self.recipe):
            self.recipe, own = read_recipe(Path(self.recipe), "mcq", prompts=question_set.prompts)
            prompts = prompts.with_recipe(self.recipe, own)
        self._prompts = prompts
        if self.recipe not in prompts.recipes:
            known = ", ".join(prompts.recipes)
            raise Mismatch(f"{question_set.name} has no mcq recipe '{self.recipe}'. Choose from: {known}.")
        self._recipe = prompts.recipes[self.recipe]
        self.shots = self._recipe.shots if shots is None else shots
        if self.shots < 0:
            raise InputError(f"--shots must be 0 or more, not {self.shots}.")
        if style == "completion" and not model.completes:
            raise InputError(f"{model.name} cannot continue a text. Use --style chat.")
        if logprobs and self._recipe.reasons:
            raise InputError(f"--logprobs scores a reply's first word, but '{self.recipe}' reasons first. Drop one.")
        if teacher and not (self._recipe.reasons and self.shots):
            raise InputError("A teacher writes the reasoning of examples. Add --recipe cot and --shots N.")
        self._seed, self._logprobs, self._teacher, self._max_tokens = seed, logprobs, teacher, max_tokens
        self._temperature = prompts.temperature if temperature is None else temperature
        self._style = "chat" if style == "auto" and (model.prefers_chat or not model.completes) else style
        self._reasoning: dict[str, str] = {}

        pool = question_set.examples() if self.shots and question_set.examples else []
        self._official = [q for q in pool if q.worked is not None and q.tags.get("recipe") == self.recipe]
        others = [q for q in pool if q.worked is None]
        self._examples = Examples(others or question_set.questions, selector or prompts.selector, seed, prompts.text)
        self.notices = self._check_examples(question_set, borrowed=not others, asked_for=shots is not None)
        if logprobs and (as_text := sum(not self._scorable(question) for question in question_set.questions)):
            self.notices += (
                f"{as_text:,} questions are not a choice of one option, so their replies are read as text.",
            )
        shown = [[q.question, q.options, q.answer, q.worked] for q in (*self._official, *others)]
        choices = [self.recipe, self.shots, self._style, selector, teacher and teacher.fingerprint()]
        self.fingerprint = digest([prompts.model_dump(), choices, shown])

    def _check_examples(self, question_set: QuestionSet, *, borrowed: bool, asked_for: bool) -> tuple[str, ...]:
        """Return a notice for each way in which the examples differ from those that the set's authors gave."""
        official = [example.category for example in self._official]
        notices = [
            f"{category} has only {official.count(category)} official examples, not {self.shots}."
            for category in dict.fromkeys(official)
            if official.count(category) < self.shots
        ]
        lacking = ", ".join(dict.fromkeys(q.category for q in question_set.questions if q.category not in official))
        if self.shots and lacking and self._recipe.reasons and not self._teacher:
            if asked_for:
                raise InputError(
                    f"There are no examples with reasoning for {lacking}. "
                    "Name a model to write it with --teacher MODEL, or use --shots 0."
                )
            notices.append(f"No examples with reasoning for {lacking}: asked without examples. --teacher writes some.")
        elif self.shots and lacking and borrowed:
            notices.append(f"The examples for {lacking} are other questions of the set itself.")
        return tuple(notices)

    def _examples_for(self, question: Question) -> list[Question]:
        if official := [example for example in self._official if example.category == question.category]:
            return [example for example in official if not gives_away(example, question)][: self.shots]
        if not self.shots or (self._recipe.reasons and not self._teacher):
            return []
        examples = self._examples.choose(question, self.shots)
        if len(examples) < self.shots:
            raise InputError(f"Only {len(examples)} examples can be shown with {question.id}. Lower --shots.")
        return examples

    async def prepare(self, questions: Sequence[Question]) -> None:
        """Choose the examples, and have the teacher write the reasoning of those that lack it."""
        examples = {example.id: example for question in questions for example in self._examples_for(question)}
        if not (teacher := self._teacher):
            return
        turns = asyncio.Semaphore(teacher.concurrency)

        async def explain(example: Question) -> None:
            text = filled(
                self._prompts.teacher, question=self._prompts.text(example), answer=self._prompts.answer(example)
            )
            request = Request(messages=(Message(role="user", content=text),), max_tokens=1024)
            async with turns:
                reply = await teacher.reply(request)
            self._reasoning[example.id] = without_reasoning(reply.text)
            if reply.finish != "stop" or not self._reasoning[example.id]:
                raise GtfsbenchError(
                    f"The teacher {teacher.name} gave no reasoning for {example.id} "
                    f"({reply.error or unanswered(reply)}). Run again, or choose another --teacher."
                )

        await asyncio.gather(*(explain(example) for example in examples.values() if example.worked is None))

    def request(self, question: Question) -> Request:
        """Build the prompt: the system message, any examples, and the question."""
        recipe, cued = self._recipe, question.cue is not None
        completion = self._completes(question)
        gap = "" if not completion else "\n" if cued else "\n\n"
        examples = self._examples_for(question)
        official = any(example.worked for example in examples)
        if cued and not recipe.reasons:
            system = "" if completion else self._prompts.continuation or recipe.system
        else:  # a text that starts with the authors' examples is sent exactly as they wrote it
            system = "" if completion and official else recipe.system
        messages = [Message(role="system", content=system + gap)] if system else []
        for example in examples:
            if example.worked is None:
                prompt = self._prompt(example, completion)
                reply = self.right_reply(example)
            else:
                prompt, reply = example.question + (example.cue or ""), example.worked
            messages.append(Message(role="user", content=prompt))
            messages.append(Message(role="assistant", content=reply + gap if completion else reply.strip()))
        # Official examples bring their own opening for the reasoning, and the model is left to repeat it.
        prompt = self._prompt(question, completion and not official)
        space = _space(prompt) if completion else ""
        logprobs = self._logprobs and self._scorable(question)
        cap = 1 if logprobs else recipe.max_tokens if completion else recipe.chat_max_tokens or recipe.max_tokens
        return Request(
            messages=(*messages, Message(role="user", content=prompt)),
            shared=len(messages),
            completion=completion,
            temperature=self._temperature,
            max_tokens=self._max_tokens or (cap if question.options else max(cap, OPEN_ANSWER_TOKENS)),
            hard_cap=self._max_tokens is not None,
            stop=() if not completion else ("\nQuestion:",) if cued else () if recipe.reasons else ("\n\n",),
            sample=self._seed if self._temperature else 0,
            choices=tuple(space + choice for choice in self._prompts.choices(question)),
            logprobs=logprobs,
            reference=self._prompts.answer(question) if question.labelled else None,
        )

    def right_reply(self, question: Question) -> str:
        """Write the right reply to `request(question)`, for a worked example or for fine-tuning."""
        reply = self._prompts.reply(question, self._recipe, self._reasoning.get(question.id, "..."))
        return _space(self._prompt(question, True)) + reply if self._completes(question) else reply

    def _completes(self, question: Question) -> bool:
        return self._style == "completion" or (self._style == "auto" and question.cue is not None)

    def _prompt(self, question: Question, with_cue: bool) -> str:
        prompt = self._prompts.prompt(question, self._recipe)
        return prompt + self._recipe.cue if with_cue and (question.cue is None or self._recipe.reasons) else prompt

    def _scorable(self, question: Question) -> bool:
        """Return whether log-probabilities can separate the options. They cannot separate "1" from "10"."""
        if not question.options or question.multiple:
            return False
        return not any(one.startswith(other) for one, other in permutations(self._prompts.choices(question), 2))


def _space(prompt: str) -> str:
    """Return the space, if any, that comes between a text and its continuation."""
    return " " if prompt[-1:].isascii() and prompt[-1:] not in " \n(['\"" else ""


def grade(question: Question, attempt: Attempt) -> Verdict:
    """Grade the likeliest option where the model scored them, or else the answer in the reply's text."""
    request, reply = attempt.request, attempt.reply
    if reply.finish not in ("stop", "length"):
        return Verdict(outcome=unanswered(reply), reason=reply.error)
    if request.logprobs and reply.logprobs:
        labels = dict(zip(request.choices, question.options or (), strict=True))
        best = max(reply.logprobs.values())
        likeliest = [labels[choice] for choice, score in reply.logprobs.items() if score == best]
        if len(likeliest) > 1:
            return Verdict(outcome="unreadable", reason=f"Options {', '.join(likeliest)} are equally likely.")
        return _grade_labels(question, likeliest)
    text = without_reasoning(reply.text)
    if verdict := _read(question, text, cut_off=reply.finish == "length", continued=request.completion):
        return verdict
    if request.logprobs:
        return Verdict(outcome="unreadable", reason="No option is among the likeliest beginnings of the reply.")
    outcome = unanswered(reply)
    return Verdict(outcome="refused" if outcome != "empty" and _REFUSAL.match(text.strip()) else outcome)


def grade_text(question: Question, text: str) -> Verdict:
    """Grade a whole answer given as text, such as a program's result."""
    verdict = _read(question, re.sub(r"^(\d+)\.0$", r"\1", text.strip()))
    return verdict or Verdict(outcome="unreadable" if text.strip() else "empty")


def _read(question: Question, text: str, *, cut_off: bool = False, continued: bool = False) -> Verdict | None:
    if question.options:
        labels = read_choice(text, question.options, multiple=question.multiple, cut_off=cut_off, continued=continued)
        return _grade_labels(question, labels) if labels else None
    if question.type in ("point", "series"):
        return grade_prediction(question, text, cut_off=cut_off)
    rows = read_stated(text, question, cut_off=cut_off)
    return None if rows is None else grade_rows(question, rows)


def _grade_labels(question: Question, labels: Sequence[str]) -> Verdict:
    """Grade the chosen options. Only the exact set of right options is correct."""
    answer: JsonValue = [*labels] if question.multiple or len(labels) > 1 else labels[0]
    if not question.labelled:
        return Verdict(outcome="unscored", answer=answer)
    right = any(set(labels) == set(map(str, as_list(gold))) for gold in (question.answer, *question.alternatives))
    return Verdict(outcome="correct" if right else "wrong", answer=answer)
