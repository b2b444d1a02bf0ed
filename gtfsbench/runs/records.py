"""What a run folder stores. A later release must still open all of it, so fields are only ever added.

A field that has its default is left out of `results.jsonl`, so no default here, or in a record held here, may change.
"""

from typing import Literal

from pydantic import JsonValue

from gtfsbench.execute.program import Language
from gtfsbench.grading.verdict import Outcome
from gtfsbench.grounding.findings import Finding
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.record import Record
from gtfsbench.sets.question import ModeName, Question

FORMAT = 1


class Settings(Record):
    """All that decides a run's results. How fast it goes, and where it is written, is not here."""

    mode: ModeName
    set: str
    model: str
    base_url: str | None = None
    feed: str | None = None
    recipe: str | None = None
    language: Language | None = None
    shots: int | None = None
    gold: Literal["audited", "published"] = "audited"
    budget: int | None = None
    limit: int | None = None
    seed: int = 0
    augment: bool = False
    rotate: bool = False
    logprobs: bool = False
    style: Literal["auto", "chat", "completion"] = "auto"
    teacher: str | None = None
    selector: Literal["random", "centroid"] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    without: tuple[str, ...] = ()  # parts of the `assisted` recipe that are switched off
    robust: int = 0
    timeout: float = 10.0
    shard: tuple[int, int] | None = None  # the first of three is (1, 3)
    repeats: int = 1
    params: dict[str, JsonValue] = {}  # further fields of each request's body
    reasoning_effort: str | None = None
    tables: Literal["views", "raw"] = "views"
    now: str | None = None


class RunInfo(Record):
    """`run.json`."""

    format: int = FORMAT
    version: str  # of gtfsbench
    created: str
    settings: Settings
    # Of `questions` (their text), `answers`, `feed`, `prompts` and `model`. All shards of a run have the same.
    fingerprints: dict[str, str]
    planned: int  # how many results this folder holds once it is complete: questions times repeats
    model_title: str | None = None  # for a local model, which weights and quantisation
    is_baseline: bool = False
    sandbox: str | None = None  # the back end that ran its programs
    feed_source: str | None = None  # what loads the feed that the programs saw, trimmed or not
    answers_recomputed: bool | None = None  # on a feed that lost rows to the budget; null where it was not recorded
    notices: tuple[str, ...] = ()
    caveats: dict[str, str] = {}
    floors: dict[str, float] = {}
    name: str | None = None  # what the user called the run
    is_replay: bool = False
    set_version: str | None = None  # of a generated set
    libraries: dict[str, str] = {}  # the versions of Python and of the packages that shape a result
    served_models: tuple[str, ...] = ()  # every name that the server gave its model
    reply_dates: tuple[str, ...] = ()  # every day, in UTC, on which the server made one of the replies


class Result(Record):
    """A line of `results.jsonl`."""

    id: str  # the question's, with `#2` after it for the second repeat, and so on
    category: str
    outcome: Outcome
    answer: JsonValue
    expected: JsonValue
    reason: str | None = None
    figures: dict[str, float] = {}
    published_correct: bool | None = None  # by the authors' answer, where the question has an audited one
    robust: bool | None = None  # right on the feed and on every altered copy; null where that was not checked
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    cost: float | None = None  # null without prices
    question: Question
    attempts: tuple[Attempt, ...] = ()
    chosen: int = -1  # the index of the attempt that was graded
    declined: bool = False  # the model said that the feed cannot answer
    warnings: tuple[Finding, ...] = ()  # what `ask` would have warned of
    repeat: int = 1

    @property
    def solution(self) -> Solution:
        """The attempts, and which one was graded."""
        return Solution(attempts=self.attempts, chosen=self.chosen, warnings=self.warnings)

    @property
    def final(self) -> Attempt:
        """The attempt that was graded."""
        return self.attempts[self.chosen]
