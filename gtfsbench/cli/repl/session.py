"""What the REPL holds between lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gtfsbench.ask.answer import ABSENCES, Answer
from gtfsbench.ask.conversation import Conversation
from gtfsbench.cli.repl.lines import Lines, ask_back
from gtfsbench.cli.terminal.answer import show_answer
from gtfsbench.errors import InputError
from gtfsbench.grounding.names import Match


@dataclass
class Session:
    """The conversation, where lines come from, and the last answer."""

    talk: Conversation
    lines: Lines
    price_file: Path | None
    last: Answer | None = None
    title: str = ""  # of the last answer's pictures
    kept_in: Path = Path("questions.jsonl")
    failed: bool = False

    def choose(self, candidates: Sequence[Match]) -> Sequence[Match]:
        """Ask the user which of several namesakes are meant."""
        return ask_back(self.lines, candidates)

    def show(self, answer: Answer, *, title: str = "", program: bool = False) -> None:
        """Print an answer, and make it the last one."""
        self.last, self.title = answer, title or answer.question or ""
        self.failed |= answer.status != "ok" and answer.status not in (*ABSENCES, "declined")
        show_answer(answer, program=program)

    def result(self) -> Answer:
        """Return the last answer, for a command that needs its rows."""
        if self.last is None or self.last.status != "ok" or not self.last.columns:
            raise InputError("There is no result to work on. Ask a question, or run /sql or /py.")
        return self.last
