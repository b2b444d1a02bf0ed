"""Compare a run's questions with those that its set gives on this machine."""

from collections.abc import Sequence

from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grading.verdict import Expected
from gtfsbench.runs.checking.rerun import same_value
from gtfsbench.runs.folder import DRAWN_FROM_FILE, QUESTIONS_FILE, Run
from gtfsbench.runs.planning.questions import answered_on, generated_set
from gtfsbench.sets.augment import augment
from gtfsbench.sets.catalogue import CATALOGUE, needs_feed, official_paths, open_set, split_name
from gtfsbench.sets.official.fetch import find_official
from gtfsbench.sets.question import Question
from gtfsbench.sets.references import recomputed
from gtfsbench.sets.sample import sample_questions

_COMPARED = {*Expected.model_fields, "question", "options", "category", "labelled", "answerable"}


class NoOriginals(Exception):
    """The run's set cannot be made again here. The message says why."""


def changed_questions(
    run: Run, questions: Sequence[Question], feed: LoadedFeed | None, sandbox: Sandbox
) -> list[tuple[str, str]]:
    """Return the id of each question that was edited, added or removed, and what happened to it."""
    info, changes = run.info, []
    originals = {question.id: question for question in _originals(run, feed)}
    for question in questions:
        original = originals.get(question.id)
        if original and original.answerable and feed and info.answers_recomputed:
            original = recomputed(original, feed, sandbox)
        if not (original and same_value(*(q.model_dump(mode="json", include=_COMPARED) for q in (original, question)))):
            changes.append((question.id, f"its question or expected answer is not that of {info.settings.set}"))
    # A replay may take a sample of a sample, and an early run did not record which questions it left out.
    if (run.path / QUESTIONS_FILE).exists() and not info.is_replay:
        left_out, asked = set().union(*info.left_out.values()), {question.id for question in questions}
        kept = [question for id, question in originals.items() if id not in left_out]
        sample = sample_questions(kept, info.settings.limit, info.settings.seed)
        changes += [(each.id, f"it was removed from {QUESTIONS_FILE}") for each in sample if each.id not in asked]
    return changes


def _originals(run: Run, feed: LoadedFeed | None) -> Sequence[Question]:
    settings = run.info.settings
    if not (family := split_name(settings.set)[0]):
        raise NoOriginals(f"{settings.set} is not one of gtfsbench's sets")
    if feed and needs_feed(family):
        smallest = run.path / DRAWN_FROM_FILE
        drawn = generated_set(settings, load_feed(smallest, encoding="utf-8") if smallest.exists() else feed)
        if drawn.version != run.info.set_version:
            raise NoOriginals(f"the run used another version of {family}")
        return answered_on(drawn, feed) if smallest.exists() else drawn.questions
    folder = CATALOGUE[family].folder
    if folder and not all(find_official(folder, path) for path in official_paths(settings.set)):
        raise NoOriginals(f"the set is not on this machine. `gtfsbench sets fetch {settings.set}` downloads it")
    whole = open_set(settings.set, gold=settings.gold, mode=settings.mode)
    return augment(whole, none=settings.augment, rotate=settings.rotate).questions
