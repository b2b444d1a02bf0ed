"""Catch programs that are right by luck, by running them on altered copies of the feed."""

import threading
from collections.abc import Sequence

from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.alter import altered_feed, named_in
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.ps.mode import grade_execution
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.options.settings import Settings
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import recomputed


class RobustCheck:
    """Runs programs on altered copies of a feed, which are made when they are first needed."""

    def __init__(self, sandbox: Sandbox, feed: LoadedFeed, questions: Sequence[Question], settings: Settings) -> None:
        self._sandbox, self._feed, self._questions, self._settings = sandbox, feed, questions, settings
        self._seeds = range(settings.seed * settings.robust, (settings.seed + 1) * settings.robust)
        self._copies: list[tuple[LoadedFeed, LoadedFeed]] = []  # each for references, and for the model's programs
        self._making = threading.Lock()

    def holds(self, question: Question, program: Program | None) -> bool | None:
        """Whether the program agrees with the reference on every copy. None if no copy has an answer to check.

        `program` is None if the model's answer was wrong. A question that no copy can check gives None then too, since
        it would otherwise count only when the model missed it.
        """
        held = None
        for copy, seen in self._altered():
            if there := recomputed(question, copy, self._sandbox):
                if program is None:
                    return False
                execution = self._sandbox.run(program, feed=seen, timeout=self._settings.timeout)
                if grade_execution(there, execution).outcome != "correct":
                    return False
                held = True
        return held

    def _altered(self) -> list[tuple[LoadedFeed, LoadedFeed]]:
        with self._making:
            if not self._copies:
                texts = [f"{q.question}\n{q.reference.text}" for q in self._questions if q.reference]
                keep = named_in(self._feed, texts)
                copies = [altered_feed(self._feed, keep, seed) for seed in self._seeds]
                self._copies = [(copy, as_programs_see(copy, self._settings)) for copy in copies]
            return self._copies
