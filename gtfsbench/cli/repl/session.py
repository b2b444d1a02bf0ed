"""What the REPL holds between lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.ask.answer import ABSENCES, Answer
from gtfsbench.ask.conversation import Conversation
from gtfsbench.cli.terminal.answer import say, show_answer
from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.formats.sql import literal
from gtfsbench.grounding.names import MOST_LISTED, Ambiguous, Match, settle_one

if TYPE_CHECKING:
    from gtfsbench.cli.repl.keyboard import Keyboard
    from gtfsbench.cli.repl.lines import Pipe


@dataclass
class Session:
    """The conversation, where lines come from, and the last answer."""

    talk: Conversation
    lines: "Keyboard | Pipe"
    price_file: Path | None
    last: Answer | None = None
    title: str = ""  # of the last answer's pictures
    kept_in: Path = Path("questions.jsonl")
    failed: bool = False

    def choose(self, candidates: Sequence[Match]) -> Sequence[Match]:
        """Ask the user which of several namesakes are meant. In a pipe there is nobody to ask, so it is an error."""
        if not self.lines.interactive:
            raise Ambiguous(candidates)
        numbered = {str(number): candidate for number, candidate in enumerate(candidates[:MOST_LISTED], 1)}
        say(f"'{candidates[0].words}' fits {len(candidates)} things in this feed:")
        for number, candidate in numbered.items():
            say(f"{number:>4}  {candidate}")
        if len(candidates) > MOST_LISTED:
            say(f"      and {len(candidates) - MOST_LISTED} more: give more of the name to see them")
        prompt = "Which? (numbers, a for all, Enter for none) "
        while reply := (self.lines.reply(prompt) or "").replace(",", " ").split():
            if reply in (["a"], ["all"]):
                return candidates
            if set(reply) <= set(numbered):
                return [numbered[number] for number in dict.fromkeys(reply)]
        raise InputError("None was chosen.")

    def run_on(self, name: str, **queries: str) -> Answer:
        """Run the query `stop` or `route`, whichever the name is, with its ids in place of `{ids}`."""
        matches = settle_one(self.talk.index, name, self.choose)
        if len({match.kind for match in matches}) > 1:
            raise InputError("Choose stops or routes, not both.")
        ids = f"[{', '.join(literal(match.id) for match in matches)}]"
        answer = self.talk.run(Program(language="sql", text=queries[matches[0].kind].format(ids=ids)))
        return answer.model_copy(update={"grounds": answer.grounds.model_copy(update={"names": tuple(matches)})})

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
