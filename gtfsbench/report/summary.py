"""All the figures of one run."""

from collections import Counter
from collections.abc import Sequence

from gtfsbench.models.reasoning import shows_reasoning
from gtfsbench.report import names
from gtfsbench.report.scores.bounds import Bounds, bounds
from gtfsbench.report.scores.cost import Cost, cost_of
from gtfsbench.report.scores.mistakes import Trap, WarningCounts, count_traps, count_warnings
from gtfsbench.report.scores.repeats import Repeats, summarise_repeats
from gtfsbench.report.scores.result_summary import GROUPING_TAGS, VARIANTS, ResultSummary, read_results
from gtfsbench.report.scores.score import Breakdown, Score, breakdown, grouped, score, stbench_tasks
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import RunInfo
from gtfsbench.runs.shards import missing_shards
from gtfsbench.sets.catalogue import needs_feed
from gtfsbench.sets.official.replies import authors_grades

_FILES = {"present": "with every file needed", "left-out": "needing a file left out"}


class Position(Score):
    """The rotated questions whose right option stands at one place."""

    chosen: int  # how often that place was chosen, in all rotated questions


class AuthorsGrades(Breakdown):
    """The score of published replies as their authors graded them."""

    differing: list[str]  # the ids that we grade otherwise, by the published answers


class Summary(Breakdown):
    """What `run --json` prints. The score is strict, and over all repeats."""

    run: str
    planned: int
    missing_shards: list[str]
    sample: int | None  # its size, where `--limit` took part of a set
    is_baseline: bool
    is_replay: bool
    feed: str | None  # its name
    trimmed: bool | None  # null without a feed, or where an early run did not record it
    feed_tokens: int | None  # of its files, where a budget applied
    recipe: str | None
    track: str | None  # `views` or `raw`, where programs ran on a feed
    gold: str | None  # `audited`, `published` or `recomputed`, for an official set
    set_version: str | None
    set_fingerprint: str
    sandbox: str | None
    effort_unseen: bool  # a reasoning effort was asked for, and no reply shows reasoning
    dimensions: dict[str, str]  # of STBench's tasks, across which there is no score
    floors: dict[str, float]  # by category
    caveats: dict[str, str]
    bounds: Bounds | None
    lenient: Breakdown | None
    published: Breakdown | None  # by the authors' answers
    authors: AuthorsGrades | None
    robust: Breakdown | None
    robust_plain: Breakdown | None  # plain grading of the questions that `robust` covers
    repeats: Repeats | None
    trust: WarningCounts | None
    traps: dict[str, Trap]
    variants: dict[str, Breakdown]  # by kind, where there is more than `original`
    files: dict[str, Breakdown]  # `present` and `left-out`, where a question needs a file that was left out
    tags: dict[str, dict[str, Score]]
    positions: dict[str, Position]
    prompt_tokens: int
    completion_tokens: int
    seconds: float  # summed over the questions, so more than the clock showed if they overlapped
    cost: float | None  # what was paid
    currency: str | None
    unpriced: int  # questions that `cost` leaves out
    per_right_answer: Cost | None

    @property
    def complete(self) -> bool:
        """Whether every question has a result."""
        return self.total >= self.planned and not self.missing_shards

    @property
    def gradings(self) -> dict[str, Breakdown]:
        """The other ways in which its results were graded, by name."""
        # The plain score is needed again only where `robust` is over fewer questions.
        plain = self.robust_plain if self.robust_plain and self.robust_plain.scored != self.scored else None
        named = {
            "lenient": self.lenient,
            "published answers": self.published,
            "the authors' own grades": self.authors,
            "robust": self.robust,
            "plain, on the same questions": plain,
        }
        return {name: each for name, each in named.items() if each}

    @property
    def parts(self) -> dict[str, Breakdown]:
        """The scores of kinds of variant, and of questions that need a file that was left out, by name."""
        named = {name: self.variants.get(kind) for kind, name in VARIANTS.items()}
        named |= {name: self.files.get(state) for state, name in _FILES.items()}
        return {name: each for name, each in named.items() if each}

    @property
    def status(self) -> str:
        """The remarks that must accompany the run's scores, such as `unfinished`."""
        states = {
            f"{self.gold} answers": self.gold,
            "baseline, not a model": self.is_baseline,
            "replayed replies": self.is_replay,
            "unfinished": self.total < self.planned,
            "shards missing": self.missing_shards,
            f"sample of {self.sample or 0:,}": self.sample,
        }
        return "; ".join(state for state, holds in states.items() if holds)

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before quoting a score."""
        errors = self.outcomes.get("api-error", 0)
        unlabelled = self.total - self.scored - errors
        failed = "Questions with no reply to replay" if self.is_replay else "API errors"
        found = {
            "This is a baseline, not a model's score.": self.is_baseline,
            "This is a replay: its replies were made elsewhere, and no model was called.": self.is_replay,
            f"Unfinished: {self.total:,} of {self.planned:,} questions have a result, and they are not a fair sample. "
            "Repeat the run's command to finish it.": self.total < self.planned,
            f"Only part of a run. Missing shards: {', '.join(self.missing_shards)}.": self.missing_shards,
            f"{failed}: {errors:,}, which are left out of the accuracy.": errors,
            "No reply showed reasoning, so the server may have ignored --reasoning-effort.": self.effort_unseen,
            f"Questions without a known answer: {unlabelled:,}, which are not scored.": unlabelled,
        }
        return [warning for warning, holds in found.items() if holds]


def summarise(run: Run, results: Sequence[ResultSummary] | None = None) -> Summary:
    """Compute a run's figures. Give its `results` if they have been read already."""
    results = read_results(run) if results is None else results
    whole, info = breakdown(results), run.info
    published = [result.regraded(result.published) for result in results if result.published is not None]
    has_lenient = any(result.lenient is not None for result in results)
    checked = [result for result in results if result.robust is not None]
    kinds = grouped(results, lambda result: result.kind)
    files = grouped(results, lambda result: "left-out" if "left-out" in result.tags else "present")
    costs = [result.cost for result in results if result.cost is not None]
    tasks = stbench_tasks(results)
    return Summary(
        **dict(whole),
        run=str(run.path),
        planned=info.planned,
        missing_shards=missing_shards(run),
        sample=_sample(run),
        is_baseline=info.is_baseline,
        is_replay=info.is_replay,
        feed=names.feed_name(info),
        trimmed=names.is_trimmed(info),
        feed_tokens=info.feed.tokens if info.feed else None,
        recipe=info.settings.recipe,
        track=names.track(info),
        gold=names.gold(info),
        set_version=info.set_version,
        set_fingerprint=names.set_fingerprint(info),
        sandbox=info.sandbox,
        effort_unseen=whole.scored > 0 and _effort_unseen(run),
        dimensions=tasks,
        floors={name: floor for name, floor in info.floors.items() if name in whole.categories},
        caveats={name: caveat for name, caveat in info.caveats.items() if name in whole.categories},
        bounds=None if tasks else bounds(results),
        lenient=breakdown([result.regraded(result.lenient) for result in results]) if has_lenient else None,
        published=breakdown(published) if published else None,
        authors=_authors(info, results) if info.is_replay else None,
        robust=breakdown([result.regraded(result.robust) for result in checked]) if checked else None,
        robust_plain=breakdown(checked) if checked else None,
        repeats=summarise_repeats(results, info.settings.repeats),
        trust=count_warnings(results) if _could_warn(info, results) else None,
        traps=count_traps(results),
        variants={kind: breakdown(some) for kind, some in kinds.items()} if set(kinds) - {"original"} else {},
        files={state: breakdown(some) for state, some in files.items()} if "left-out" in files else {},
        tags={tag: scores for tag in GROUPING_TAGS if (scores := _by_tag(results, tag))},
        positions=_positions(results),
        prompt_tokens=sum(result.prompt_tokens for result in results),
        completion_tokens=sum(result.completion_tokens for result in results),
        seconds=sum(result.seconds for result in results),
        cost=sum(costs) if costs else None,
        unpriced=len(results) - len(costs),
        currency=info.currency,
        per_right_answer=cost_of(results, whole.correct),
    )


def _sample(run: Run) -> int | None:
    """Return the size of the sample, if `--limit` took only part of a fixed set."""
    settings = run.info.settings
    if not settings.limit or needs_feed(settings.set):
        return None
    return settings.limit if run.info.planned >= settings.limit * settings.repeats or missing_shards(run) else None


def _effort_unseen(run: Run) -> bool:
    if run.info.settings.reasoning_effort in (None, "none"):
        return False
    return not any(shows_reasoning(attempt.reply) for result in run.results() for attempt in result.attempts)


def _could_warn(info: RunInfo, results: Sequence[ResultSummary]) -> bool:
    """Whether the run kept warnings. The recipe `paper` gives none, and a run without `libraries` predates them."""
    if any(result.warned or result.declined for result in results):
        return True
    return bool(names.track(info) and info.libraries and info.settings.recipe != "paper")


def _authors(info: RunInfo, results: Sequence[ResultSummary]) -> AuthorsGrades | None:
    grades = authors_grades(info.settings.model, info.settings.mode)
    graded = [result for result in results if result.id in grades]
    if not graded:
        return None
    return AuthorsGrades(
        **dict(breakdown([result.regraded(grades[result.id]) for result in graded])),
        differing=[result.id for result in graded if result.regraded(result.published).correct != grades[result.id]],
    )


def _by_tag(results: Sequence[ResultSummary], tag: str) -> dict[str, Score]:
    return {value: score(some) for value, some in grouped(results, lambda result: result.tags.get(tag)).items()}


def _positions(results: Sequence[ResultSummary]) -> dict[str, Position]:
    """Measure position bias on the rotated questions, since only they have their answer at every position."""
    sources = {result.cluster for result in results if result.kind == "rotation"}
    rotated = [
        result
        for result in results
        if result.cluster in sources and result.kind in ("original", "rotation") and result.right and result.scored
    ]
    chosen = Counter(result.chosen for result in rotated if result.chosen)
    right = grouped(rotated, lambda result: result.right)
    return {
        label: Position(**dict(score(right.get(label, []))), chosen=chosen[label])
        for label in sorted({*right, *chosen}, key=lambda label: (len(label), label))
    }
