"""Turn a question set into training examples, with the same prompts that a run sends."""

import random
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Literal

from gtfsbench.errors import InputError
from gtfsbench.finetune.compose import Composer
from gtfsbench.finetune.trainer import Example
from gtfsbench.finetune.written import read_pairs
from gtfsbench.grounding.query import Query
from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Message, Model, Request
from gtfsbench.models.local.embedded import without_chat_template
from gtfsbench.modes.mcq.mode import McqMode
from gtfsbench.modes.ps.guided.recipe import request_for
from gtfsbench.modes.ps.mode import first_request
from gtfsbench.modes.ps.paper import PaperRecipe
from gtfsbench.modes.ps.recipe import RecipeOptions, fenced
from gtfsbench.sets.official.stbench import training_texts
from gtfsbench.sets.question import Question, QuestionSet

# The shares of the embedded model's examples that are not freely worded.
_COMPOSED = 0.21
_LOOK_UPS = 0.02


@dataclass(frozen=True)
class TrainingSet:
    """The examples to train on, and notices from making them."""

    examples: list[Example]
    questions: list[str]  # the text of each example's question, without the prompt around it
    notices: tuple[str, ...] = ()


def stbench_training(task: str, split: Literal["train", "valid"]) -> TrainingSet:
    """Read one of STBench's own fine-tuning files."""
    pairs = training_texts(task, split)
    examples = [
        Example(
            request=Request(messages=(Message(role="user", content=prompt),), completion=True),
            reply=answer,
            group=prompt,
        )
        for prompt, answer in pairs
    ]
    return TrainingSet(examples, [prompt for prompt, _ in pairs])


def set_training(question_set: QuestionSet, model: Model) -> TrainingSet:
    """Make an example of each question, with the prompt of `paper` for a program, and of `mcq` for an option."""
    mcq = McqMode(question_set, model, shots=0) if "mcq" in question_set.modes else None
    examples, questions = [], []
    for question in question_set.questions:
        if question.reference:
            recipe = PaperRecipe(RecipeOptions("paper", None, question_set.prompts, question.reference.language, 0))
            request, reply = first_request(recipe, Query(question.question)), fenced(question.reference)
        elif mcq and question.labelled and (question.options or question.type in ("point", "series")):
            request, reply = mcq.request(question), mcq.right_reply(question)
        else:
            continue
        examples.append(Example(request=request, reply=reply, group=question.source or question.id))
        questions.append(_text(question))
    if not examples:
        raise InputError(
            f"{question_set.name} has nothing to train on. Give its questions reference programs, or options."
        )
    notices = question_set.notices
    if left_out := len(question_set.questions) - len(examples):
        notices += (f"Left out {left_out} questions that have neither a reference program nor a right option.",)
    return TrainingSet(examples, questions, notices)


def embedded_training(count: int, seed: int) -> TrainingSet:
    """Return `count` examples for the embedded model: written questions, variations of them, and composed ones."""
    files = sorted(bundled("questions", "embedded", "written").glob("*.txt"))
    written = [pair for file in files for pair in read_pairs(file)]
    random.Random(seed).shuffle(written)
    composer = Composer(seed)
    composed, look_ups = round(count * _COMPOSED), round(count * _LOOK_UPS)
    # Each written question comes once as it is, and after that in variations.
    sources = list(islice(cycle(written), count - composed - look_ups))
    pairs = [pair if place < len(written) else composer.varied(pair) for place, pair in enumerate(sources)]
    made = [composer.composed() for _ in range(composed)] + [composer.look_up() for _ in range(look_ups)]
    examples = [
        Example(request=without_chat_template(request_for(pair.question)), reply=pair.program, group=source.question)
        for pair, source in zip([*pairs, *made], [*sources, *made], strict=True)
    ]
    return TrainingSet(examples, [pair.question for pair in (*pairs, *made)])


def overlap(training: TrainingSet, test: QuestionSet) -> int:
    """Count the test questions that are also trained on, whatever their case, spacing or order of options."""
    seen = set(map(_plain, training.questions))
    return sum(_plain(_text(question)) in seen for question in test.questions)


def _text(question: Question) -> str:
    return question.question + (question.cue or "")


def _plain(text: str) -> str:
    return "".join(text.casefold().split()).removesuffix("[")
