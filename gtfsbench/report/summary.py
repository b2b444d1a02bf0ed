"""All the figures of one run."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from gtfsbench.models.reasoning import shows_reasoning
from gtfsbench.report import names
from gtfsbench.report.scores.bounds import Bounds
from gtfsbench.report.scores.cost import Cost
from gtfsbench.report.scores.mistakes import count_traps, count_warnings, positions
from gtfsbench.report.scores.repeats import Repeats
from gtfsbench.report.scores.result_summary import GROUPING_TAGS, ResultSummary, read_results
from gtfsbench.report.scores.score import Breakdown, Score, grouped, scores_by, stbench_tasks
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import missing_shards
from gtfsbench.sets.catalogue import needs_feed
from gtfsbench.sets.official.replies import authors_grades


class AuthorsGrades(Breakdown):
    """The score of published replies as their authors graded them, and the ids that we grade otherwise."""

    def __init__(self, results: Sequence[ResultSummary], grades: Mapping[str, bool]) -> None:
        super().__init__([result.regraded(grades[result.id]) for result in results])
        self.differing = [each.id for each in results if each.regraded(each.published).correct != grades[each.id]]


class Summary(Breakdown):
    """What `run --json` prints. The score is strict, and over all repeats. Give `results` if they are read already."""

    def __init__(self, run: Run, results: Sequence[ResultSummary] | None = None) -> None:
        results = read_results(run) if results is None else results
        super().__init__(results)
        info, settings = run.info, run.info.settings
        self.run, self.planned, self.missing_shards = str(run.path), info.planned, missing_shards(run)
        is_part = info.planned >= (settings.limit or 0) * settings.repeats or self.missing_shards
        self.sample = settings.limit if is_part and not needs_feed(settings.set) else None  # of a fixed set
        self.left_out = {lack: len(ids) for lack, ids in info.left_out.items()}  # questions that were not asked
        self.is_baseline, self.is_replay = info.is_baseline, info.is_replay
        self.feed, self.trimmed = names.feed_name(info), names.is_trimmed(info)
        self.feed_tokens = info.feed.tokens if info.feed else None
        self.recipe, self.track, self.sandbox = settings.recipe, names.track(info), info.sandbox
        self.set_version, self.set_fingerprint = info.set_version, names.set_fingerprint(info)
        self.gold = names.gold(info)
        self.effort_unseen = self.scored > 0 and _effort_unseen(run)
        self.dimensions = stbench_tasks(results)
        self.floors = {name: floor for name, floor in info.floors.items() if name in self.categories}
        self.caveats = {name: caveat for name, caveat in info.caveats.items() if name in self.categories}
        scored = [result for result in results if result.scored]
        self.bounds = Bounds(scored) if scored and not (self.dimensions or self.figures) else None

        # The same results under other gradings.
        has_lenient = any(result.lenient is not None for result in results)
        self.lenient = Breakdown([result.regraded(result.lenient) for result in results]) if has_lenient else None
        self.published = _if_any([each.regraded(each.published) for each in results if each.published is not None])
        checked = [result for result in results if result.robust is not None]
        self.robust = _if_any([result.regraded(result.robust) for result in checked])
        self.robust_plain = _if_any(checked)
        grades = authors_grades(settings.model, settings.mode) if info.is_replay else {}
        graded = [result for result in results if result.id in grades]
        self.authors = AuthorsGrades(graded, grades) if graded else None

        # Parts of the results.
        self.variants = _parts(results, lambda result: result.kind, "original")
        self.files = _parts(results, lambda result: "left-out" if "left-out" in result.tags else "present", "present")
        self.tags = {tag: scores for tag in GROUPING_TAGS if (scores := _by_tag(results, tag))}
        self.positions, self.traps = positions(results), count_traps(results)
        repeated = grouped(scored, lambda result: result.question_id).values() if settings.repeats > 1 else ()
        whole = [tries for tries in repeated if len(tries) == settings.repeats]
        self.repeats = Repeats(whole) if whole else None
        # The recipe `paper` gives no warnings, and a run without `libraries` is from before there were any.
        could_warn = self.track and info.libraries and settings.recipe != "paper"
        self.trust = count_warnings(results) if could_warn or any(r.warned or r.declined for r in results) else None

        self.prompt_tokens = sum(result.prompt_tokens for result in results)
        self.completion_tokens = sum(result.completion_tokens for result in results)
        self.seconds = sum(result.seconds for result in results)
        paid = [result.cost for result in results if result.cost is not None]
        self.cost, self.unpriced = sum(paid) if paid else None, len(results) - len(paid)
        self.currency = info.currency
        self.per_right_answer = Cost(results, self.correct)

    @property
    def complete(self) -> bool:
        """Whether every question has a result."""
        return self.total >= self.planned and not self.missing_shards


def to_json(figures: object) -> Any:
    """Convert figures to JSON data. An object gives its public attributes, and a run of a report only its key."""

    def convert(each: object) -> object:
        return getattr(each, "key", None) or {name: value for name, value in vars(each).items() if name[0] != "_"}

    return to_jsonable_python(figures, fallback=convert)


def _if_any(results: Sequence[ResultSummary]) -> Breakdown | None:
    return Breakdown(results) if results else None


def _parts(results: Sequence[ResultSummary], key: Callable[[ResultSummary], str], usual: str) -> dict[str, Breakdown]:
    """Score each group of the results, unless they are all in the usual one."""
    groups = grouped(results, key)
    return {name: Breakdown(some) for name, some in groups.items()} if groups.keys() - {usual} else {}


def _by_tag(results: Sequence[ResultSummary], tag: str) -> dict[str, Score]:
    return scores_by(results, lambda result: result.tags.get(tag))


def _effort_unseen(run: Run) -> bool:
    """Whether a reasoning effort was asked for, and no reply shows reasoning."""
    if run.info.settings.reasoning_effort in (None, "none"):
        return False
    return not any(shows_reasoning(attempt.reply) for result in run.results() for attempt in result.attempts)
