"""Open the questions of a run, and the feed that their answers are true of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from gtfsbench.errors import InputError, Mismatch
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.write import render_tables, write_feed
from gtfsbench.locations import cache_dir
from gtfsbench.record import digest
from gtfsbench.runs.feed import remember_location
from gtfsbench.runs.folder import FEED_FILE
from gtfsbench.runs.options.settings import Settings
from gtfsbench.runs.records import FeedInfo
from gtfsbench.sets.catalogue import DEFAULT_COUNT, needs_feed, open_set
from gtfsbench.sets.question import Question, QuestionSet

# Drawing and answering questions can take minutes, and each run of a sweep needs the same ones.
_generated: dict[object, QuestionSet] = {}
_answered: dict[object, list[Question]] = {}


@dataclass(frozen=True)
class Material:
    """The questions of a run, and the feed that they are about."""

    question_set: QuestionSet
    feed: LoadedFeed | None = None
    feed_info: FeedInfo | None = None
    notices: tuple[str, ...] = ()  # about the feed
    files: Mapping[str, str] = field(default_factory=dict)  # the text of a feed that was trimmed or rewritten
    copies: Mapping[str, bytes] = field(default_factory=dict)  # the files to keep in the run's folder, by name
    left_out: dict[str, tuple[str, ...]] = field(default_factory=dict)  # as in `RunInfo`

    def without(self, ids: Sequence[str], lack: str) -> "Material":
        """Leave out these questions, and record what they lack, such as `a published reply`."""
        kept = [question for question in self.question_set.questions if question.id not in ids]
        left_out = self.left_out | ({lack: tuple(ids)} if ids else {})
        return replace(self, question_set=replace(self.question_set, questions=kept), left_out=left_out)


def open_material(settings: Settings, own_set: QuestionSet | None) -> Material:
    """Open the set on its whole feed, or on none if it needs none."""
    if not own_set and needs_feed(settings.set):
        if settings.mode == "mcq":
            raise Mismatch(f"{settings.set} has no options, so it is for --mode ps or zs.")
        return on_chosen_feed(generated_set(settings, load_feed(settings.feed, encoding=settings.encoding)), settings)
    question_set = own_set or open_set(settings.set, gold=settings.gold, mode=settings.mode, encoding=settings.encoding)
    if settings.mode not in question_set.modes:
        raise Mismatch(f"{question_set.name} is for --mode {' or '.join(question_set.modes)}, not {settings.mode}.")
    if settings.mode == "mcq" or not question_set.uses_feed:
        if settings.feed:
            raise InputError(f"{question_set.name} is not about a feed. Drop --feed.")
        return Material(question_set)
    if question_set.feed:
        return _on_its_own_feed(question_set, settings)
    if not settings.feed:
        said = f"No --feed was given, so the questions of {question_set.name} are asked about the demo feed."
        question_set = replace(question_set, notices=(*question_set.notices, said))
    return on_chosen_feed(question_set, settings)


def _on_its_own_feed(question_set: QuestionSet, settings: Settings) -> Material:
    if settings.gold == "published" and (settings.mode == "zs" or settings.budget or settings.robust):
        # The references give our audited answers, which on another feed would replace the authors' own.
        fixed = [question.model_copy(update={"reference": None}) for question in question_set.questions]
        question_set = replace(question_set, questions=fixed)
    feed = load_feed(question_set.feed, encoding=settings.encoding)
    if settings.feed and load_feed(settings.feed, encoding=settings.encoding).fingerprint != feed.fingerprint:
        raise InputError(f"The answers of {question_set.name} are true only of its own feed. Drop --feed.")
    return _on_feed(question_set, feed, f"the feed of {question_set.name}")


def on_chosen_feed(question_set: QuestionSet, settings: Settings) -> Material:
    """Pair questions with the feed that `--feed` names, or with the demo feed."""
    feed, chosen = load_feed(settings.feed, encoding=settings.encoding), settings.feed
    name = "the demo feed" if not chosen else feed.source if "://" in chosen else file_name(chosen)
    return _on_feed(question_set, feed, name)


def _on_feed(question_set: QuestionSet, feed: LoadedFeed, name: str) -> Material:
    remember_location(feed)
    return Material(question_set, feed, FeedInfo(name=name, fingerprint=feed.fingerprint), feed.notices)


def with_files(material: Material, files: Mapping[str, str]) -> Material:
    """Replace the feed with one that is made of these files. The run will keep a copy of it."""
    path = cache_dir("feeds", "trimmed") / f"{digest(files)}.zip"
    feed = load_feed(path, encoding="utf-8", make_source=partial(write_feed, files, path))
    return replace(material, feed=feed, files=files, copies={FEED_FILE: path.read_bytes()})


def rewritten(material: Material) -> Material:
    """Write the whole feed out as zero-shot mode does, so that a program which reads its files gets the same values.

    The paper's feed was published with its times as seconds and its dates with hyphens.
    """
    assert material.feed
    with material.feed.connect() as connection:
        return with_files(material, render_tables(connection))


def file_name(path: str) -> str:
    """Return the name of a file or folder, without the folders that it lies in."""
    given = Path(path).expanduser()
    return given.resolve().name if given.name in ("", "..") else given.name


def generated_set(settings: Settings, feed: LoadedFeed) -> QuestionSet:
    """Draw the questions of a generated set from this feed."""
    count = max(DEFAULT_COUNT, settings.limit or 0)
    if (key := (settings.set, feed.fingerprint, settings.seed, count)) not in _generated:
        _generated[key] = open_set(settings.set, feed=feed, seed=settings.seed, count=count)
    return _generated[key]


def answered_on(drawn: QuestionSet, feed: LoadedFeed) -> list[Question]:
    """Answer a generated set's questions on another feed, and leave out those that have no clear answer there."""
    assert drawn.recompute
    if (key := (drawn.recompute, feed.fingerprint)) not in _answered:
        _answered[key] = drawn.recompute(feed)
    return _answered[key]
