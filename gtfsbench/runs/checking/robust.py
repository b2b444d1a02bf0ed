"""Catch programs that are right by luck, by running them on altered copies of the feed."""

import threading
from collections.abc import Sequence

from gtfsbench.errors import InputError
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.options.settings import Settings
from gtfsbench.runs.records import Result
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import is_computable, recomputed


class RobustCheck:
    """Runs programs on altered copies of a feed, which are made when they are first needed."""

    def __init__(
        self, sandbox: Sandbox, feed: LoadedFeed | None, questions: Sequence[Question], settings: Settings
    ) -> None:
        if feed is None or not any(map(is_computable, questions)):
            raise InputError("--robust compares with reference programs on a feed, and these questions have none.")
        self._sandbox, self._feed, self._questions, self._settings = sandbox, feed, questions, settings
        self._seeds = range(settings.seed * settings.robust, (settings.seed + 1) * settings.robust)
        self._copies: list[tuple[LoadedFeed, LoadedFeed]] = []  # each for references, and for the model's programs
        self._making = threading.Lock()

    def holds(self, result: Result) -> bool | None:
        """Tell whether the result is right, and its program agrees with the reference on every copy.

        Return None if no copy has an answer to check. That goes for wrong results too, since such a question would
        otherwise count only when the model missed it.
        """
        if result.outcome == "api-error" or not is_computable(result.question):
            return None
        held = None
        for copy, seen in self._altered():
            if there := recomputed(result.question, copy, self._sandbox):
                if result.outcome != "correct" or result.final.program is None:
                    return False
                execution = self._sandbox.run(result.final.program, feed=seen, timeout=self._settings.timeout)
                if grade_execution(there, execution).outcome != "correct":
                    return False
                held = True
        return held

    def _altered(self) -> list[tuple[LoadedFeed, LoadedFeed]]:
        from gtfsbench.feed.alter import altered_feed, named_in  # DuckDB is slow to import

        with self._making:
            if not self._copies:
                texts = [f"{q.question}\n{q.reference.text}" for q in self._questions if q.reference]
                keep = named_in(self._feed, texts)
                copies = [altered_feed(self._feed, keep, seed) for seed in self._seeds]
                self._copies = [(copy, as_programs_see(copy, self._settings)) for copy in copies]
            return self._copies
