"""Questions and programs about one feed, on one warm sandbox."""

import os
import re
import time
import uuid
from dataclasses import dataclass, replace
from datetime import date, datetime

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.blocking import wait_for
from gtfsbench.ask.evidence import checked_answer, understood
from gtfsbench.ask.programs import with_date
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grounding.calendar import read_moment
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.names import Choose, choose_among
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.dates import find_dates
from gtfsbench.grounding.resolve import LONGEST_QUESTION, resolve
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.models.exchange import Message, Model
from gtfsbench.models.prices import Prices
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import Recipe, RecipeOptions, fenced

SHOWN_ROWS = 10_000
ALL_ROWS = 10_000_000
_ALL_ROWS_TIMEOUT = 300.0
_TURNS_KEPT = 3
_NO_PROGRAM = {"length": "Its reply was cut off.", "refused": "It refused.", "stop": "Put the question another way."}


@dataclass(frozen=True)
class Understood:
    """A question that is ready to be asked: no name in it is ambiguous, and every date can be read."""

    query: Query
    resolved: Resolved


@dataclass(frozen=True)
class _Turn:
    question: Understood
    messages: tuple[Message, Message]


class Conversation:
    """What `ask`, the REPL, the API and the MCP server share. Questions take the path of `run --mode ps`."""

    def __init__(
        self,
        feed: LoadedFeed,
        sandbox: Sandbox,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        prices: Prices | None = None,
        timeout: float = 10.0,
        recipe: str | None = None,
        now: datetime | str | None = None,
    ) -> None:
        self.feed, self.sandbox, self.timeout, self.prices = feed, sandbox, timeout, prices
        self.index = FeedIndex(feed)
        self.date: date | None = None  # the service date of questions that give none
        self.model = model or os.environ.get("GTFSBENCH_MODEL") or "local"
        self._now = read_moment(now) if isinstance(now, str) else now
        self._base_url = base_url
        self._opened: Model | None = None
        self._turns: list[_Turn] = []
        self._session = uuid.uuid4().hex
        self._recipes: dict[str, Recipe] = {}
        self._chosen_recipe: str | None = None
        if recipe:
            self.use_recipe(recipe)

    @property
    def now(self) -> datetime:
        """The moment that "now" and "today" refer to, on the feed's clock."""
        return self.index.calendar.on_clock(self._now) if self._now else self.index.calendar.now()

    @property
    def recipe(self) -> str:
        """The name of the recipe that the next question takes. Small embedded models do best with `guided`."""
        name = self.model if isinstance(self.model, str) else self.model.name
        return self._chosen_recipe or ("guided" if name.partition(":")[0] == "local" else "assisted")

    @property
    def last_question(self) -> Understood | None:
        """The latest question that got a program."""
        return self._turns[-1].question if self._turns else None

    def use_recipe(self, name: str) -> None:
        """Take a built-in recipe or a recipe file from now on. A file is read again."""
        self._recipes[name] = open_recipe(RecipeOptions(name, self.feed))
        self._chosen_recipe = name

    def use_model(self, model: str, prices: Prices | None) -> None:
        """Ask another model from now on."""
        from gtfsbench.models.open import open_model

        opened = open_model(model, base_url=self._base_url)
        self.close()
        self.model, self._opened, self.prices = model, opened, prices

    def fix_date(self, words: str | None) -> None:
        """Set the service date from words such as "25 December", or with None clear it."""
        if words is None:
            self.date = None
            return
        calendar, text = self.index.calendar, "on " + words.strip().removeprefix("on ")
        dates, faults, _ = find_dates(calendar, text, self.now.date(), self.date)
        if faults:
            raise InputError(faults[0])
        if len(dates) != 1 or dates[0].kind == "period" or not text.endswith(dates[0].words):
            raise InputError(f"'{words}' is not a date. Write 2026-12-25, 25 December, Saturday, weekday or today.")
        if not calendar.covers(day := dates[0].first):
            raise InputError(f"{day} is outside the feed's dates: it covers {calendar.span()}.")
        self.date = day

    def understand(self, question: str, choose: Choose) -> Understood:
        """Resolve a question's names and dates. `choose` is asked which of several namesakes are meant."""
        _check_text(question)
        if not 0 < len(question := question.strip()) <= LONGEST_QUESTION:
            raise InputError(f"Ask a question, of {LONGEST_QUESTION:,} characters at most.")
        history = tuple(message for turn in self._turns for message in turn.messages)
        earlier = tuple(turn.question.resolved for turn in self._turns)
        query = Query(question, history, self.now, self.date, earlier)
        resolved = resolve(self.index, query)
        if resolved.bad_dates:
            raise InputError(resolved.bad_dates[0])
        # A follow-up that became a whole question keeps the choices that were made for it.
        before = self._turns[-1].question.query.chosen if resolved.text != question else {}
        chosen = {
            name.words: before.get(name.words) or choose_among(self.index, name, choose)
            for name in resolved.names
            if name.is_ambiguous
        }
        query = replace(query, chosen=chosen)
        return Understood(query, resolve(self.index, query) if chosen else resolved)

    def answer(self, question: Understood) -> Answer:
        """Have the model write a program for an understood question, and run it."""
        started = time.perf_counter()
        solution = self._solve(question.query)
        attempts, last, resolved = solution.attempts, solution.final, question.resolved
        if last.program and last.execution:
            answer = checked_answer(self.index, last.program, last.execution, resolved, solution.warnings)
            turn = (attempts[0].request.messages[-1], Message(role="assistant", content=fenced(last.program)))
            self._turns = [*self._turns, _Turn(question, turn)][-_TURNS_KEPT:]
        elif last.reply.finish in ("api-error", "too-long"):
            raise GtfsbenchError(f"The model did not answer: {last.reply.error}")
        else:
            answer = Answer(
                status="no-program" if last.declined is None else "declined",
                message=last.declined or f"The model wrote no program. {_NO_PROGRAM[last.reply.finish]}",
                question=resolved.text,
                grounds=understood(self.index, resolved),
            )
        replies = [attempt.reply for attempt in attempts]
        used = {
            "model": self.open_model().name,
            "attempts": len(attempts),
            "cached": all(reply.cached for reply in replies),
            "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
            "completion_tokens": sum(reply.completion_tokens for reply in replies),
            "cost": self.prices and sum(map(self.prices.cost, replies)),
            "seconds": time.perf_counter() - started,
        }
        return answer.model_copy(update=used)

    def run(self, program: Program, resolved: Resolved | None = None, *, max_rows: int = SHOWN_ROWS) -> Answer:
        """Run the user's own program, in which `$date` is the fixed date. Python's names last until `reset`."""
        _check_text(program.text)
        if re.search(r"\$date\b", program.text):
            if self.date is None:
                raise InputError("The program uses $date, and no date is fixed. Fix one first: /date 2026-12-25")
            program = with_date(program, self.date)
        execution = self.sandbox.run(
            program, feed=self.feed, session=self._session, timeout=self.timeout, max_rows=max_rows
        )
        answer = checked_answer(self.index, program, execution, resolved)
        return answer.model_copy(update={"seconds": execution.seconds})

    def amend(self, answer: Answer, program: Program) -> Answer:
        """Run the user's correction of an answer's program. It is checked against the question, as the model's was."""
        if answer.question is None or not self._turns:
            return self.run(program)
        turn = self._turns[-1]
        amended = self.run(program, turn.question.resolved)
        corrected = Message(role="assistant", content=fenced(amended.program or program))
        self._turns[-1] = replace(turn, messages=(turn.messages[0], corrected))
        return amended

    def whole(self, answer: Answer) -> Answer:
        """The answer with every row. One that was cut off is computed again."""
        if not answer.truncated or answer.program is None:
            return answer
        program, in_session = answer.program, answer.model is None and answer.program.language == "python"
        if in_session:  # running all of it again could change the session's names a second time
            program = Program(language="python", text=_last_value(program.text))
        execution = self.sandbox.run(
            program,
            feed=self.feed,
            session=self._session if in_session else None,
            timeout=max(self.timeout, _ALL_ROWS_TIMEOUT),
            max_rows=ALL_ROWS,
        )
        if execution.status != "ok" or execution.truncated:
            reason = execution.error or f"there are over {len(execution.rows):,}"
            raise GtfsbenchError(f"Cannot fetch all the rows: {reason}. Narrow the program.")
        if in_session and execution.rows[: len(answer.rows)] != answer.rows:
            raise GtfsbenchError("The result has changed since it was shown. Give it a name, and show that name.")
        return answer.model_copy(update={"rows": execution.rows, "truncated": False})

    def forget(self) -> None:
        """The next question starts afresh."""
        self._turns = []

    def reset(self) -> None:
        """Forget earlier questions, the fixed date and Python's names."""
        self.forget()
        self.date = None
        self.sandbox.end_session(self._session)

    def close(self) -> None:
        """Release the model. The sandbox belongs to the caller."""
        opened, self._opened = self._opened, None
        if opened:
            wait_for(opened.close())

    def open_model(self) -> Model:
        """The model, loaded if it is not yet."""
        from gtfsbench.models.open import open_model

        self._opened = self._opened or open_model(self.model, base_url=self._base_url)
        self._opened.fingerprint()  # a first use may download weights, and in this thread Ctrl-C can stop that
        return self._opened

    def _solve(self, query: Query) -> Solution:
        model = self.open_model()
        if self.recipe not in self._recipes:
            self._recipes[self.recipe] = open_recipe(RecipeOptions(self.recipe, self.feed))
        mode = PsMode(self._recipes[self.recipe], self.sandbox, self.feed, self.timeout, SHOWN_ROWS)
        try:
            return wait_for(mode.answer(query, model))
        except KeyboardInterrupt:
            self.sandbox.interrupt()  # the model's program runs in a thread that Ctrl-C does not reach
            raise


def _check_text(text: str) -> None:
    if re.search("[\ud800-\udfff]", text):
        raise InputError("That is not valid UTF-8. Check the terminal's encoding.")


def _last_value(text: str) -> str:
    """The statement that gave a Python program its result."""
    import ast

    for statement in reversed(ast.parse(text).body):
        if isinstance(statement, ast.Expr) or re.match(r"result\b", ast.unparse(statement)):
            return ast.unparse(statement)
    return text
