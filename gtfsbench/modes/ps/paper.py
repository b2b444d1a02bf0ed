"""The recipe of "ChatGPT for GTFS": a system prompt, one worked example, temperature 0 and one attempt."""

from collections.abc import Mapping
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Language, Program
from gtfsbench.grounding.query import Query
from gtfsbench.models.exchange import Message
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.prompts import read_prompts, with_date
from gtfsbench.modes.ps.recipe import RecipeOptions, Tools, fenced
from gtfsbench.record import digest


class PaperRecipe:
    """Asks once for a program. The model is told nothing of the feed but the names of its files."""

    def __init__(self, options: RecipeOptions, prompts: Mapping[str, Any] | None = None) -> None:
        """Use `prompts`, if given, in place of the set's own."""
        options.check_parts()
        self.language: Language = options.language or "python"
        self.shots = 1 if options.shots is None else options.shots
        if self.shots > 1:
            raise InputError("The recipe `paper` has one worked example. Use --shots 0 or 1, or --recipe assisted.")
        prompt = (prompts or read_prompts("ps", options.prompts))["paper"].get(self.language)
        if prompt is None:
            raise InputError(f"This set has no prompt for {self.language}. Drop --language.")
        example = (
            Message(role="user", content=prompt["question"]),
            Message(role="assistant", content=fenced(Program(language=self.language, text=prompt["program"]))),
        )
        self._prefix = (Message(role="system", content=prompt["system"].strip()), *example * self.shots)
        self.fingerprint = digest(prompt)

    async def solve(self, query: Query, tools: Tools) -> Solution:
        """Make the one attempt. The paper gives a model no way to decline."""
        messages = (*self._prefix, *query.history, Message(role="user", content=with_date(query.text, query.now)))
        request = tools.request(messages, shared=len(self._prefix))
        return Solution(attempts=(await tools.attempt(request, may_decline=False),))
