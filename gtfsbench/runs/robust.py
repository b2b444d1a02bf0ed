"""Catching lucky programs: a right program is still right when the feed around the question changes."""

import threading
from collections.abc import Sequence

from gtfsbench.execute.program import Program
from gtfsbench.feed.alter import altered_feed, named_in
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.ps.mode import PsMode, grade_execution
from gtfsbench.runs.feed import as_programs_see
from gtfsbench.runs.options import Settings
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import recomputed


class RobustCheck:
    """Runs programs on altered copies of a feed, which are made when they are first needed."""

    def __init__(self, mode: PsMode, feed: LoadedFeed, questions: Sequence[Question], settings: Settings) -> None:
        self._mode, self._feed, self._questions, self._settings = mode, feed, questions, settings
        self._seeds = range(settings.seed * settings.robust, (settings.seed + 1) * settings.robust)
        self._copies: list[tuple[LoadedFeed, LoadedFeed]] = []  # each for references, and for the model's programs
        self._making = threading.Lock()

    def holds(self, question: Question, program: Program | None) -> bool | None:
        """Whether the program agrees with the reference on every copy. None where no copy has an answer to check.

        Without a right program that is None too, or such questions would count only when the model missed them.
        """
        held = None
        for copy, seen in self._altered():
            if there := recomputed(question, copy, self._mode.sandbox):
                if program is None:
                    return False
                execution = self._mode.sandbox.run(program, feed=seen, timeout=self._mode.timeout)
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
