"""The figures of a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from gtfsbench.record import Record
from gtfsbench.report.result_summary import GROUPING_TAGS, Mark, read_marks
from gtfsbench.report.stats import Interval, accuracy_interval, clusters
from gtfsbench.runs.folder import Run
from gtfsbench.runs.shards import missing_shards
from gtfsbench.sets.official.stbench_tasks import TASKS

T = TypeVar("T")
_ORDER = {name: place for place, name in enumerate((*TASKS, "simple", "complex", "single", "multiple"))}


class Figure(Record):
    mean: float | None
    count: int  # the questions that the mean is over
    possible: int  # those that could have had this figure
    coverage: float


class Score(Record):
    total: int
    scored: int  # the questions that the model got to answer, and that have labels
    correct: int
    accuracy: float | None  # of those scored
    interval: Interval | None
    outcomes: dict[str, int]
    figures: dict[str, Figure]

    @property
    def lead(self) -> tuple[str, Figure] | None:
        """The figure to quote in place of the accuracy, if these are all predictions."""
        return next(((name, f) for name, f in self.figures.items() if f.possible == self.scored), None)


class Breakdown(Score):
    categories: dict[str, Score]


class Position(Score):
    """The rotated questions whose right option stands at one place."""

    chosen: int  # how often that place was chosen, in all rotated questions


class Summary(Breakdown):
    run: str
    planned: int
    missing_shards: list[str]
    is_baseline: bool
    sandbox: str | None
    dimensions: dict[str, str]  # of STBench's tasks, across which there is no score
    floors: dict[str, float]
    caveats: dict[str, str]
    published: Breakdown | None  # by the authors' answers
    robust: Breakdown | None
    robust_plain: Breakdown | None  # plain grading of the questions that `robust` covers
    variants: dict[str, Breakdown]  # by kind, where there is more than `original`
    files: dict[str, Breakdown]  # `present` and `left-out`, where a question needs a file that was left out
    tags: dict[str, dict[str, Score]]
    positions: dict[str, Position]
    prompt_tokens: int
    completion_tokens: int
    seconds: float  # summed over the questions, so more than the clock showed if they overlapped
    cost: float | None
    unpriced: int  # questions that `cost` leaves out

    @property
    def complete(self) -> bool:
        return self.total >= self.planned and not self.missing_shards

    @property
    def has_overall(self) -> bool:
        return not self.dimensions


def summarise(run: Run, marks: Sequence[Mark] | None = None) -> Summary:
    marks = read_marks(run) if marks is None else marks
    whole, info = breakdown(marks), run.info
    published = [mark.regraded(mark.published) for mark in marks if mark.published is not None]
    checked = [mark for mark in marks if mark.robust is not None]
    kinds = grouped(marks, lambda mark: mark.kind)
    files = grouped(marks, lambda mark: "left-out" if "left-out" in mark.tags else "present")
    costs = [mark.cost for mark in marks if mark.cost is not None]
    return Summary(
        **dict(whole),
        run=str(run.path),
        planned=info.planned,
        missing_shards=missing_shards(run),
        is_baseline=info.is_baseline,
        sandbox=info.sandbox,
        dimensions={m.category: m.tags["dimension"] for m in marks if "dimension" in m.tags and m.category in TASKS},
        floors={name: floor for name, floor in info.floors.items() if name in whole.categories},
        caveats={name: caveat for name, caveat in info.caveats.items() if name in whole.categories},
        published=breakdown(published) if published else None,
        robust=breakdown([mark.regraded(bool(mark.robust)) for mark in checked]) if checked else None,
        robust_plain=breakdown(checked) if checked else None,
        variants={kind: breakdown(some) for kind, some in kinds.items()} if set(kinds) - {"original"} else {},
        files={state: breakdown(some) for state, some in files.items()} if "left-out" in files else {},
        tags={tag: scores for tag in GROUPING_TAGS if (scores := _by_tag(marks, tag))},
        positions=_positions(marks),
        prompt_tokens=sum(mark.prompt_tokens for mark in marks),
        completion_tokens=sum(mark.completion_tokens for mark in marks),
        seconds=sum(mark.seconds for mark in marks),
        cost=sum(costs) if costs else None,
        unpriced=len(marks) - len(costs),
    )


def breakdown(marks: Sequence[Mark]) -> Breakdown:
    categories = grouped(marks, lambda mark: mark.category)
    return Breakdown(**dict(score(marks)), categories={name: score(some) for name, some in categories.items()})


def score(marks: Sequence[Mark]) -> Score:
    scored = [mark for mark in marks if mark.scored]
    correct = sum(mark.correct for mark in scored)
    figures: defaultdict[str, list[float | None]] = defaultdict(list)
    for mark in scored:
        for name, value in mark.figures.items() if mark.figures else ():
            figures[name].append(value)
    return Score(
        total=len(marks),
        scored=len(scored),
        correct=correct,
        accuracy=correct / len(scored) if scored else None,
        interval=accuracy_interval(clusters((mark.source, mark.correct) for mark in scored)) if scored else None,
        outcomes=dict(Counter(mark.outcome for mark in marks).most_common()),
        figures={name: _figure(values) for name, values in figures.items()},
    )


def grouped(items: Iterable[T], key: Callable[[T], str | None]) -> dict[str, list[T]]:
    """In the order in which the papers list them. An item without a key is in no group."""
    groups: defaultdict[str, list[T]] = defaultdict(list)
    for item in items:
        if (name := key(item)) is not None:
            groups[name].append(item)
    return {name: groups[name] for name in in_order(groups)}


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (_ORDER.get(name, len(_ORDER)), name))


def _figure(values: Sequence[float | None]) -> Figure:
    known = [value for value in values if value is not None]
    mean = fmean(known) if known else None
    return Figure(mean=mean, count=len(known), possible=len(values), coverage=len(known) / len(values))


def _by_tag(marks: Sequence[Mark], tag: str) -> dict[str, Score]:
    return {value: score(some) for value, some in grouped(marks, lambda mark: mark.tags.get(tag)).items()}


def _positions(marks: Sequence[Mark]) -> dict[str, Position]:
    """Only rotation puts the same questions at every place, and so tells a liking for one from an easy question."""
    sources = {mark.source for mark in marks if mark.kind == "rotation"}
    rotated = [m for m in marks if m.source in sources and m.kind in ("original", "rotation") and m.right and m.scored]
    chosen = Counter(mark.chosen for mark in rotated if mark.chosen)
    right = grouped(rotated, lambda mark: mark.right)
    return {
        label: Position(**dict(score(right.get(label, []))), chosen=chosen[label])
        for label in sorted({*right, *chosen}, key=lambda label: (len(label), label))
    }
