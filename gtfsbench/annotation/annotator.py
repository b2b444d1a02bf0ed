"""Validate and save one annotator's labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from gtfsbench.annotation.case import describe
from gtfsbench.annotation.labels import CATEGORIES, Label, can_be_judged, settle, standing
from gtfsbench.annotation.suggest import Suggestion, suggest
from gtfsbench.errors import InputError
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.runs.annotations import Annotation, Kind, Maker, add_annotations, read_annotations, result_fingerprint
from gtfsbench.runs.feed import find_feed
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result
from gtfsbench.terminal import notice

LONGEST_TEXT = 2_500  # of a note or a reason: it then fits a spreadsheet's cell, however it is escaped


def category_name(text: str) -> str:
    """A category as it is stored: in lower case, with hyphens between its words."""
    return re.sub(r"[\s_]+", "-", text.strip().casefold())


class Annotator:
    """One author's labels of one run. One who works `blind` is offered no suggestions."""

    def __init__(
        self,
        run: Run,
        author: str,
        by: Literal["person", "model"] = "person",
        *,
        categories: Sequence[str] = (),
        feed: str | None = None,
        blind: bool = False,
    ) -> None:
        if not author.strip() or not author.isprintable():
            raise InputError("Labels need an author: give --author a name.")
        self.run, self.author, self.by, self.blind = run, author.strip(), by, blind
        self.run_name = run.path.resolve().name
        self.categories = list(CATEGORIES)
        self._feed_source = feed
        self.refresh()
        for name in categories:
            self.define(name)

    def refresh(self) -> None:
        """Take in what other annotators have saved."""
        self._histories: defaultdict[str, list[Annotation]] = defaultdict(list)
        self._remember(read_annotations(self.run.path))

    def define(self, text: str) -> str:
        """Add a category, and return its name."""
        name = category_name(text)
        if not re.fullmatch(r"[^\W\d][\w/-]{0,59}", name):
            raise InputError(f"'{text}' cannot name a category. Begin with a letter, as in 'missed-holiday'.")
        if name not in self.categories:
            self.categories.append(name)
        return name

    def results(self, *, correct_too: bool = False) -> list[Result]:
        """The failures, and the correct results that somebody has judged."""
        return [
            result
            for result in filter(can_be_judged, self.run.results())
            if correct_too or result.outcome != "correct" or self.label(result)
        ]

    def matches(self, result: Result, words: str) -> bool:
        """Whether it has every word in its id, categories or text. `todo` means not yet judged by this author."""

        def has(word: str) -> bool:
            own = self.own(result)
            if word == "todo":
                return not own.is_judgement
            category = own.category or next((found.category for found in self.suggestions(result)), None)
            texts = (result.id, result.category, category, own.note, *describe(result))
            return any(word in text.casefold() for text in texts if text)

        return all(map(has, words.casefold().split()))

    def history(self, result: Result) -> list[Annotation]:
        """Every line that was ever saved about this question, oldest first."""
        return self._histories.get(result.id, [])

    def current(self, result: Result) -> list[Annotation]:
        """Each author's latest annotations of the result as it is now."""
        return standing(self.history(result), result)

    def label(self, result: Result) -> Label | None:
        """The label that counts, from all annotators."""
        return settle(self.current(result), result)

    def own(self, result: Result, kind: Kind = "label") -> Annotation:
        """This author's annotation of the result, or an empty one."""
        for annotation in self.current(result):
            if (annotation.kind, annotation.author, annotation.by) == (kind, self.author, self.by):
                return annotation
        return Annotation(id=result.id, result=result_fingerprint(result), kind=kind, author=self.author, by=self.by)

    def changed(self, result: Result, kind: Kind = "label", **changes: object) -> Annotation | None:
        """The author's annotation with `changes`, checked but not saved. None if they change nothing."""
        before = self.own(result, kind).model_dump(exclude={"time"})
        after = Annotation.model_validate(before | changes)
        if after.category and after.category not in self.categories:
            raise InputError(
                f"There is no category '{after.category}'. Choose from {', '.join(self.categories)}, "
                "or add it with --category."
            )
        if after.grade == result.outcome:
            raise InputError(f"The grade is {after.grade} already, so there is nothing to overrule.")
        if bool(after.grade) != bool(after.reason):
            raise InputError("An overruled grade and its reason go together. Give both, or neither.")
        if max(len(after.note or ""), len(after.reason or "")) > LONGEST_TEXT:
            raise InputError(f"A note or a reason may have {LONGEST_TEXT:,} characters. Shorten it.")
        return None if after.model_dump(exclude={"time"}) == before else after

    def save(self, annotations: Iterable[Annotation | None]) -> None:
        """Append annotations to the run's file."""
        real = [annotation for annotation in annotations if annotation]
        add_annotations(self.run.path, real)
        self._remember(real)

    def suggestions(self, result: Result) -> list[Annotation]:
        """The suggestions that name a category, the latest model's first."""
        if self.blind:
            return []
        found = [a for a in reversed(self.current(result)) if a.kind == "suggestion" and a.category]
        return sorted(found, key=lambda annotation: annotation.by == "rule")

    def unsuggested(self, results: Iterable[Result], author: str, by: Maker) -> list[Result]:
        """The failures that this source has not yet made a suggestion for."""
        wanted: tuple[Kind, str, Maker] = ("suggestion", author, by)
        return [
            result
            for result in results
            if result.outcome != "correct" and wanted not in ((a.kind, a.author, a.by) for a in self.current(result))
        ]

    def apply_rules(self, results: Iterable[Result]) -> None:
        """Save the rules' suggestions. Each is made once, so that the record shows what the annotator was offered."""
        self.save(
            as_annotation(result, suggest(result, self._index), "rules", "rule")
            for result in self.unsuggested(results, "rules", "rule")
            # A program whose feed is missing waits for it, as nearly every fault would look like one of logic.
            if not result.final.program or "feed" not in self.run.info.fingerprints or self._index
        )

    @cached_property
    def feed(self) -> LoadedFeed | None:
        """The feed that the run's programs saw."""
        return find_feed(self.run.info, self._feed_source)

    @cached_property
    def _index(self) -> FeedIndex | None:
        if self.run.info.settings.mode != "ps":
            return None
        try:
            return FeedIndex(self.feed) if self.feed else None
        except InputError as error:
            if self._feed_source is not None:
                raise
            notice(f"{error} Without it, programs get no suggestions and cannot be run again.")
            return None

    def _remember(self, annotations: Iterable[Annotation]) -> None:
        for annotation in annotations:
            self._histories[annotation.id].append(annotation)
            if annotation.category and annotation.category not in self.categories:
                self.categories.append(annotation.category)


def as_annotation(result: Result, suggestion: Suggestion, author: str, by: Maker) -> Annotation:
    """A suggestion as a line of the run's annotations."""
    return Annotation(
        id=result.id,
        result=result_fingerprint(result),
        kind="suggestion",
        author=author,
        by=by,
        category=suggestion.category,
        note=suggestion.evidence[:LONGEST_TEXT],
    )
