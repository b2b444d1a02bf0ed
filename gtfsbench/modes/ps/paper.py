"""The recipe of "ChatGPT for GTFS": a system prompt, one worked example, temperature 0 and one attempt."""

from collections.abc import Sequence

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Language, Program
from gtfsbench.models.exchange import Message, Request
from gtfsbench.modes.attempt import Attempt
from gtfsbench.modes.prompts import read_prompts
from gtfsbench.modes.ps.mode import MAX_TOKENS, fenced
from gtfsbench.record import digest
from gtfsbench.sets.question import Question


class PaperRecipe:
    def __init__(self, prompts: str, *, language: Language | None = None, shots: int | None = None) -> None:
        self.language: Language = language or "python"
        self.shots = 1 if shots is None else shots
        if self.shots > 1:
            raise InputError("The recipe `paper` has one worked example. Use --shots 0 or 1, or --recipe assisted.")
        prompt = read_prompts("ps", prompts)["paper"].get(self.language)
        if prompt is None:
            raise InputError(f"This set has no prompt for {self.language}. Drop --language.")
        example = (
            Message(role="user", content=prompt["question"]),
            Message(role="assistant", content=fenced(Program(language=self.language, text=prompt["program"]))),
        )
        self._prefix = (Message(role="system", content=prompt["system"].strip()), *example * self.shots)
        self.fingerprint = digest(prompt)

    def request(self, question: Question, history: Sequence[Message] = ()) -> Request:
        messages = (*self._prefix, *history, Message(role="user", content=question.question))
        return Request(messages=messages, shared=len(self._prefix), max_tokens=MAX_TOKENS)

    def retry(self, attempts: Sequence[Attempt]) -> None:
        return None
