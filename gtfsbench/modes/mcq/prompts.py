"""The prompt files of `mcq` mode, and the texts that they make of a question."""

import json
import re
from itertools import combinations
from typing import Any, Literal

from pydantic import Field

from gtfsbench.modes.prompts import filled, read_prompts
from gtfsbench.record import Record
from gtfsbench.sets.question import Question

Selector = Literal["random", "centroid"]
_MOST_COMBINED = 6  # options, of which there are 63 sets
_SHARED_BY_RECIPES = {"option", "separator", "teacher"}


class McqRecipe(Record):
    """The instructions that go with a question, and the form of a reply."""

    system: str = ""
    single: str = ""  # what follows a question with one right option
    multiple: str = ""  # ... with any number of them
    short: str = ""  # ... without options
    cue: str  # ends a text to continue, where the question has no cue of its own
    reply: str = "{answer}"  # of an example; a recipe that asks for reasoning has `{reasoning}` in it
    edits: tuple[tuple[str, str], ...] = ()  # patterns and replacements, for questions with instructions of their own
    max_tokens: int
    chat_max_tokens: int | None = None  # where a chat needs more
    shots: int = 0

    @property
    def reasons(self) -> bool:
        """Return whether the model is asked to reason before it answers."""
        return "{reasoning}" in self.reply


class Prompts(Record):
    """The prompts of a family of sets, with its recipes."""

    version: int
    temperature: float = 0.0
    selector: Selector = "random"
    option: str = "{label}) {text}"
    separator: str = ", "  # between the labels of an answer
    continuation: str = ""  # tells a chat model to continue a question's cue
    teacher: str  # asks for an example's reasoning
    recipes: dict[str, McqRecipe] = Field(min_length=1)  # the first is the default

    def editable(self, recipe: str) -> dict[str, Any]:
        """Return the prompts of a recipe that a user's file may replace."""
        own = self.recipes[recipe].model_dump(exclude={"edits"}, exclude_none=True)
        return own | self.model_dump(include=_SHARED_BY_RECIPES)

    def with_recipe(self, recipe: str, editable: dict[str, Any]) -> "Prompts":
        """Return these prompts with a recipe's editable ones replaced."""
        shared = {key: editable[key] for key in _SHARED_BY_RECIPES}
        own = self.recipes[recipe].model_copy(update={key: editable[key] for key in editable.keys() - shared})
        return self.model_copy(update=shared | {"recipes": {recipe: own}})

    def text(self, question: Question) -> str:
        """Return the question with its options, and without any instruction."""
        if question.cue is not None:
            return question.question
        options = (filled(self.option, label=label, text=text) for label, text in (question.options or {}).items())
        return "\n".join([question.question, *options])

    def prompt(self, question: Question, recipe: McqRecipe) -> str:
        """Return the question with its options and the recipe's instruction."""
        text = self.text(question)
        if question.cue is None:
            ask = recipe.multiple if question.multiple else recipe.single if question.options else recipe.short
            return f"{text}\n\n{ask}".rstrip()
        for pattern, replacement in recipe.edits:
            text = re.sub(pattern, replacement, text)
        return text if recipe.reasons else text + question.cue

    def choices(self, question: Question) -> list[str]:
        """List the possible replies: each option or, where several may be chosen, each set of options."""
        options = question.options or {}
        if _goes_on_with_text(question):
            return list(options.values())
        sizes = range(1, len(options) + 1 if question.multiple and len(options) <= _MOST_COMBINED else 2)
        return [self.separator.join(labels) for size in sizes for labels in combinations(options, size)]

    def reply(self, question: Question, recipe: McqRecipe, reasoning: str) -> str:
        """Write a right reply to `prompt`. It closes any bracket or quote that the question's cue opens."""
        answer = self.answer(question)
        if recipe.reasons:
            answer = f"Option ({answer})" if question.cue is not None and answer.isdigit() else answer
        elif question.options and _goes_on_with_text(question):
            answer = question.options[answer]
        elif question.cue:
            answer = {"(": f"{answer})", "'": f"{answer}'", "[": answer.removeprefix("[")}.get(question.cue[-1], answer)
        return filled(recipe.reply, answer=answer, reasoning=reasoning)

    def answer(self, question: Question) -> str:
        """Write the right answer as a reply would give it."""
        if question.options:
            return self.separator.join(question.labels)
        return question.answer if isinstance(question.answer, str) else json.dumps(question.answer, ensure_ascii=False)


def _goes_on_with_text(question: Question) -> bool:
    """Return whether the cue, such as "... generated by", must be followed by an option's text instead of its label."""
    return not question.multiple and (question.cue or "").rstrip().endswith(" by")


def load_prompts(name: str) -> Prompts:
    """Read and check the prompts of a family of sets."""
    return Prompts(**read_prompts("mcq", name))
