"""Find the programs in a stored run's replies again, and run them again."""

import asyncio
import json
from datetime import datetime
from functools import cached_property

from gtfsbench.execute.program import Execution
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.models.replay import StoredReplies
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import RecipeOptions, program_in, reason_for_declining
from gtfsbench.runs.feed import as_programs_see, find_feed
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result, Settings
from gtfsbench.sets.question import Question


class Rerunner:
    """Reads and runs the programs in a run's stored replies. `feed` is the value of --feed, if any."""

    def __init__(
        self,
        run: Run,
        sandbox: Sandbox,
        feed: str | None,
        settings: Settings | None = None,
        *,
        encoding: str | None = None,
    ) -> None:
        self._info, self._sandbox, self._settings = run.info, sandbox, settings or run.info.settings
        self.feed = find_feed(run, feed, encoding)
        self._seen: LoadedFeed | None = self.feed and as_programs_see(self.feed, self._settings)

    def solution(self, result: Result) -> Solution:
        """Return the result's attempts, each with the program that its reply holds and what that program gives now."""
        if self._settings.mode != "ps":
            return result.solution
        if self._settings.recipe == "guided":  # its replies are short forms, which only the recipe can expand
            replies = StoredReplies(self._settings.model, result.id, [attempt.reply for attempt in result.attempts])
            solved = asyncio.run(self._guided.solve(result.question, replies))
            requests = (attempt.request for attempt in result.attempts)
            attempts = [new.model_copy(update={"request": next(requests, new.request)}) for new in solved.attempts]
            return solved.model_copy(update={"attempts": tuple(attempts)})
        attempts = [self.executed(_read_again(attempt), result.question) for attempt in result.attempts]
        return result.solution.model_copy(update={"attempts": tuple(attempts)})

    def executed(self, attempt: Attempt, question: Question) -> Attempt:
        """Run the attempt's program. If it gives what was stored, the attempt is returned unchanged."""
        from gtfsbench.modes.ps.agent import is_look

        stored, execution = attempt.execution, None
        if stored and stored.status == "blocked" and is_look(attempt.program):
            return attempt  # the recipe refused to run it
        if attempt.program:
            variables = None if self._seen else {"question": question.question}
            timeout = self._settings.timeout
            execution = self._sandbox.run(attempt.program, feed=self._seen, variables=variables, timeout=timeout)
            if stored and stored.truncated and is_look(attempt.program):  # only the rows sent to the model were stored
                execution = execution.model_copy(update={"rows": execution.rows[: len(stored.rows)], "truncated": True})
        return attempt if same_execution(stored, execution) else attempt.model_copy(update={"execution": execution})

    @cached_property
    def _guided(self) -> PsMode:
        now = datetime.fromisoformat(self._settings.now or self._info.now or self._info.created)
        recipe = open_recipe(RecipeOptions("guided", self.feed))
        return PsMode(recipe, self._sandbox, self._seen, self._settings.timeout, now=now)


def _read_again(attempt: Attempt) -> Attempt:
    """Read the reply as the run did: as a refusal if it was taken for one, and otherwise for its program."""
    declined = None if attempt.declined is None else reason_for_declining(attempt.reply)
    program = program_in(attempt.reply) if declined is None else None
    return attempt.model_copy(update={"program": program, "declined": declined})


def same_execution(first: Execution | None, second: Execution | None) -> bool:
    """Whether two executions have the same result. Their times and the wording of their errors may differ."""
    if first is None or second is None:
        return first is second
    # What a program printed is graded only if it has no other result.
    fields = {"status", "columns", "rows", "truncated", *(["printed"] if second.from_printed else [])}
    return same_value(first.model_dump(include=fields), second.model_dump(include=fields))


def same_value(first: object, second: object) -> bool:
    """Whether two JSON values are equal. The last digits of a float may differ between machines."""

    def rounded(value: object) -> str:
        return json.dumps(json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.10g}")))

    return rounded(first) == rounded(second)
