"""Catching lucky programs: a right program is still right when the feed around the question changes."""

import threading
from collections.abc import Sequence

from gtfsbench.execute.program import Program
from gtfsbench.feed.alter import altered_feed, named_in
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.modes.ps.mode import PsMode, grade_execution
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import recomputed


class RobustCheck:
    def __init__(self, mode: PsMode, feed: LoadedFeed, questions: Sequence[Question], copies: int, seed: int) -> None:
        self._mode, self._feed, self._questions = mode, feed, questions
        self._seeds = range(seed * copies, (seed + 1) * copies)
        self._copies: list[LoadedFeed] = []
        self._making = threading.Lock()

    def holds(self, question: Question, program: Program | None) -> bool | None:
        """Whether the program agrees with the reference on every copy. None where no copy has an answer to check.

        Without a right program that is None too, or such questions would count only when the model missed them.
        """
        held = None
        for copy in self._altered():
            if there := recomputed(question, copy, self._mode.sandbox):
                if program is None:
                    return False
                execution = self._mode.sandbox.run(program, feed=copy, timeout=self._mode.timeout)
                if grade_execution(there, execution).outcome != "correct":
                    return False
                held = True
        return held

    def _altered(self) -> list[LoadedFeed]:
        with self._making:
            if not self._copies:
                texts = [f"{q.question}\n{q.reference.text}" for q in self._questions if q.reference]
                keep = named_in(self._feed, texts)
                self._copies = [altered_feed(self._feed, keep, seed) for seed in self._seeds]
            return self._copies
