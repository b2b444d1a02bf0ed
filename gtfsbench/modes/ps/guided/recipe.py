"""The recipe `guided`: the model gets the question with placeholders, and replies with a short program."""

import asyncio
import math
import re
from collections.abc import Iterator, Sequence

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.execute.program import Execution, Language, Program
from gtfsbench.formats.reasoning import without_reasoning
from gtfsbench.grounding.checks.check import check
from gtfsbench.grounding.findings import REASONS_FOR_NO_ROWS, Finding, warnings_among
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.ps.guided.expand import Context, expand
from gtfsbench.modes.ps.guided.language import LANGUAGE, NotExpandable
from gtfsbench.modes.ps.guided.placeholders import PLACEHOLDER, Masked, mask
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, program_in, reason_for_declining
from gtfsbench.record import digest

# The probabilities of a reply below which its answer is doubtful, and below which it is declined. They were set on the
# development questions, as docs/results.md describes.
DOUBTFUL = 0.7
DECLINED = 0.1
_MAX_TOKENS = 96
_ADVICE = "Reword the question, or give --model a larger model."


class GuidedRecipe:
    """Makes one attempt. How likely the model found its own reply decides whether the answer is trusted."""

    language: Language = "sql"
    shots = 0

    def __init__(self, options: RecipeOptions) -> None:
        options.check_parts()
        if options.raw:
            raise Mismatch("The recipe `guided` needs the views, which --tables raw hides. Use --recipe assisted.")
        if options.language == "python" or options.shots:
            raise InputError(
                "The embedded model's recipe, `guided`, writes SQL without examples. "
                "Drop --language and --shots, or give --model another model."
            )
        self._index = FeedIndex(options.required_feed())
        self.fingerprint = digest([LANGUAGE.model_dump(), DOUBTFUL, DECLINED])

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Ask for a short program, expand it and run it."""
        resolved = resolve(self._index, query)
        masked = mask(self._index, resolved)
        request = tools.request(request_for(masked.text).messages, max_tokens=_MAX_TOKENS)
        reply = await tools.reply(request)
        attempt = Attempt(request=request, reply=reply)
        try:
            program = self._program(reply, masked, resolved, query)
        except _Declined as declined:
            return Solution(attempts=(attempt.model_copy(update={"declined": str(declined)}),))
        if program is None:
            return Solution(attempts=(attempt,))
        execution = await tools.run(program)
        findings = await asyncio.to_thread(check, self._index, program, execution, resolved)
        attempt = attempt.model_copy(update={"program": program, "execution": execution})
        if "```" in reply.text:
            return Solution(attempts=(attempt,), warnings=warnings_among(findings))
        # The placeholders show exactly what the program used, and the checks can only infer that from the query.
        findings = tuple(each for each in findings if not each.kind.startswith("unused-"))
        warnings = warnings_among((*findings, *_doubts(reply, masked), *_unexplained_blank(execution, findings)))
        # `ask` withholds a result that rests on something that the feed lacks, so a run counts it as declined too.
        withheld = next((each.message for each in warnings if each.level == "absence"), None)
        return Solution(attempts=(attempt.model_copy(update={"declined": withheld}),), warnings=warnings)

    def _program(self, reply: Reply, masked: Masked, resolved: Resolved, query: Query) -> Program | None:
        """Return the query to run, or None if the reply holds no program."""
        if (reason := reason_for_declining(reply)) is not None:
            raise _Declined(reason)
        # A replay, a baseline or a general model writes a whole query in a code block.
        if "```" in reply.text:
            return program_in(reply)
        if reply.finish != "stop" or not (short := without_reasoning(reply.text).strip()):
            return None
        if short == "cannot":
            raise _Declined(f"The model takes this for a question that the feed cannot answer. If it can: {_ADVICE}")
        if _probability(reply) < DECLINED:
            raise _Declined(f"The model is too unsure of what is asked. {_ADVICE}")
        calendar, today = self._index.calendar, resolved.now.date()
        day = query.date or (today if calendar.covers(today) else calendar.typical("weekday") or today)
        try:
            return Program(
                language="sql", text=expand(short, Context(masked.meanings, day, resolved.now, self._index.tables))
            )
        except NotExpandable as error:
            raise _Declined(f"The model wrote a program that cannot be used, as {error}. {_ADVICE}") from None


class _Declined(Exception):
    """The question gets no answer, for the reason given."""


def request_for(question: str) -> Request:
    """Return the request for a question that has placeholders."""
    return Request(messages=(Message(role="user", content=question),))


def _probability(reply: Reply) -> float:
    """Return the probability that the model gave its reply, or 1 if it does not say."""
    return math.exp(reply.logprobs.get(reply.text, 0.0))


def _doubts(reply: Reply, masked: Masked) -> Iterator[Finding]:
    if (probability := _probability(reply)) < DOUBTFUL:
        message = (
            f"The model is unsure of this query (probability {probability:.0%}). Read it before you use the answer."
        )
        yield Finding(kind="doubtful", message=message)
    used = {match[0] for match in PLACEHOLDER.finditer(reply.text)}
    for name, meaning in masked.meanings.items():
        if f"${name}" not in used:
            yield Finding(
                kind="unused-words", message=f'The query does not use "{meaning.words}".', subject=meaning.words
            )
    for word, message in LANGUAGE.assumptions.items():
        if re.search(rf"\b{word}\b", reply.text):
            yield Finding(kind="assumed", message=message, subject=word)


def _unexplained_blank(execution: Execution, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Warn of a result with no values, unless a check has said why it has none."""
    is_blank = execution.status == "ok" and all(cell is None for row in execution.rows for cell in row)
    if is_blank and not any(each.level != "note" or each.kind in REASONS_FOR_NO_ROWS for each in findings):
        message = "The query found nothing. Check that its conditions are the ones that you meant."
        yield Finding(kind="found-nothing", message=message)
