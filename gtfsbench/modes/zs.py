"""Zero-shot: the model reads the feed's files, turn by turn, and then states the answer."""

import json
from collections.abc import Callable, Mapping, Sequence

from gtfsbench.grading.compare import answer_from_rows, grade_rows
from gtfsbench.grading.statement import is_refusal
from gtfsbench.grading.text_answer import read_stated
from gtfsbench.grading.verdict import Verdict
from gtfsbench.models.exchange import Message, Model, Request
from gtfsbench.modes.attempt import Attempt, Sampling, Solution, unanswered
from gtfsbench.modes.prompts import read_prompts
from gtfsbench.record import digest
from gtfsbench.sets.question import Question

MAX_TOKENS = 512
# What a chat template adds to each turn, and once more to begin the reply. OpenAI's adds 4, and ChatML 5 or 6.
TOKENS_A_TURN = 8


class ZsMode:
    """Builds the conversation about one feed, whose files are given as text."""

    def __init__(self, files: Mapping[str, str], prompts: str = "gtfs", sampling: Sampling | None = None) -> None:
        self._sampling = sampling or Sampling()
        self._prompt = prompt = read_prompts("zs", prompts)
        turns = [Message(role="system", content=prompt["system"]), Message(role="user", content=prompt["opening"])]
        for name, text in files.items():
            turns.append(Message(role="assistant", content=prompt["ask"].format(file=name)))
            turns.append(Message(role="user", content=text))
        self._prefix = (*turns, Message(role="assistant", content=prompt["ready"]))
        self.fingerprint = digest(prompt)

    def request(self, question: Question) -> Request:
        """The files, and then this question."""
        asked = Message(role="user", content=self._prompt["question"].format(question=question.question))
        request = Request(
            messages=(*self._prefix, asked),
            shared=len(self._prefix),
            max_tokens=MAX_TOKENS,
            reference=f"Answer: {json.dumps(question.answer if question.answer is not None else [])}",
        )
        return self._sampling.applied(request)

    async def solve(self, question: Question, model: Model) -> Solution:
        """Ask once."""
        request = self.request(question)
        return Solution(attempts=(Attempt(request=request, reply=await model.reply(request)),))

    def longest_prompt(self, questions: Sequence[Question], count_tokens: Callable[[str], int]) -> int:
        """In tokens, with all that the chat template adds."""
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
