"""Validate and save one annotator's labels."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from gtfsbench.annotation.codebook import Category, codebook_of, new_category_name
from gtfsbench.annotation.labels import Label, identical_repeats, label_holders, settle, standing
from gtfsbench.annotation.suggest import RULES_VERSION, Suggestion, suggest
from gtfsbench.errors import InputError
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.runs.annotations import Annotation, Kind, Maker, add_annotations, read_histories, result_fingerprint
from gtfsbench.runs.feed import find_feed
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result
from gtfsbench.terminal import notice

LONGEST_TEXT = 2_500  # of a note or a reason: it then fits a spreadsheet's cell, however it is escaped


class Annotator:
    """One author's labels of one run. With `blind` there are no suggestions, and `settling` saves settlements."""

    def __init__(
        self,
        run: Run,
        author: str,
        by: Literal["person", "model"] = "person",
        *,
        categories: Sequence[str] = (),
        feed: str | None = None,
        encoding: str | None = None,
        blind: bool = False,
        settling: bool = False,
    ) -> None:
        if not author.strip() or not author.isprintable():
            raise InputError("Labels need an author: give --author a name.")
        self.run, self.author, self.by, self.blind = run, author.strip(), by, blind
        self._feed_source, self._encoding = feed, encoding
        self.kind: Kind = "settlement" if settling else "label"
        self.run_name = run.path.resolve().name
        self.codebook, self._also_accepted = codebook_of(run)
        self.groups = identical_repeats(run)
        self.refresh()
        for name in categories:
            self.define(name)

    def refresh(self) -> None:
        """Read what all annotators have saved so far."""
        self.histories = read_histories(self.run.path)
        used = (each.category for history in self.histories.values() for each in history if each.is_judgement)
        for name in filter(None, used):
            self.codebook.setdefault(name, self._also_accepted.get(name, Category()))

    def define(self, text: str) -> str:
        """Add a category to the codebook, and return its name."""
        self.codebook.setdefault(name := new_category_name(text), self._also_accepted.get(name, Category()))
        return name

    def results(self, *, correct_too: bool = False) -> list[Result]:
        """Return the failures, and the correct results that somebody has judged. Identical repeats come once."""
        holders = (result for id, result in label_holders(self.groups, self.histories).items() if id == result.id)
        return [result for result in holders if correct_too or result.outcome != "correct" or self.label(result)]

    def current(self, result: Result) -> list[Annotation]:
        """Return each author's latest annotations of the result as it is now."""
        return standing(self.histories[result.id], result)

    def label(self, result: Result) -> Label | None:
        """Return the label that counts, from all annotators."""
        return settle(self.current(result), result)

    def is_disputed(self, result: Result) -> bool:
        """Whether annotators dispute the result. One that this author settled still counts, so it can be corrected."""
        return self.own(result, "settlement").is_judgement or bool((label := self.label(result)) and label.disputed)

    def own(self, result: Result, kind: Kind | None = None) -> Annotation:
        """Return this author's annotation of the result, or an empty one."""
        kind = kind or self.kind
        own = (each for each in self.current(result) if each.kind == kind and self._is_own(each))
        empty = Annotation(id=result.id, result=result_fingerprint(result), kind=kind, author=self.author, by=self.by)
        return next(own, empty)

    def may_see(self, annotation: Annotation) -> bool:
        """Tell whether to show an annotation. Others' labels are hidden, since kappa assumes independent work."""
        if annotation.kind != "suggestion":
            return self.kind == "settlement" or self._is_own(annotation)
        is_offered = annotation.category in self.codebook or annotation.category in self._also_accepted
        return is_offered and not (self.blind or self.kind == "settlement" or _is_outdated(annotation))

    def suggestions(self, result: Result) -> list[Annotation]:
        """Return the suggestions to offer, with the latest model's first."""
        found = [a for a in reversed(self.current(result)) if a.kind == "suggestion" and self.may_see(a)]
        return sorted(found, key=lambda annotation: annotation.by == "rule")

    def changed(self, result: Result, kind: Kind | None = None, **changes: object) -> Annotation | None:
        """Return the author's annotation with `changes`, checked but not saved, or None if nothing changes."""
        own, agreed = self.own(result, kind), self.label(result)
        is_verdict = changes.get("category") or changes.get("grade")
        if own.kind == "settlement" and is_verdict and agreed and not own.is_judgement:
            changes = agreed.model_dump(include={"category", "grade", "reason"}) | changes  # keep what was agreed
        before = own.model_dump(exclude={"time"})
        after = Annotation.model_validate(before | changes)
        if after.category and after.category not in self.codebook | self._also_accepted:
            raise InputError(
                f"There is no category '{after.category}'. Choose from {', '.join(self.codebook)}, "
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
        add_annotations(self.run.path, real := list(filter(None, annotations)))
        for annotation in real:
            self.histories[annotation.id].append(annotation)

    def needs_suggestion(self, result: Result, author: str, by: Maker) -> bool:
        """Whether the result is a failure for which this source has made no suggestion yet."""
        made = ((a.author, a.by) for a in self.current(result) if a.kind == "suggestion" and not _is_outdated(a))
        return result.outcome != "correct" and (author, by) not in made

    def apply_rules(self, results: Iterable[Result]) -> None:
        """Save the rules' suggestions, so that the record shows what the annotator was offered."""
        self.save(
            as_annotation(result, suggest(result, self.index), "rules", "rule")
            for result in results
            # Without its feed, nearly every failure would look like a fault of logic.
            if self.needs_suggestion(result, "rules", "rule")
            and (self.index or "feed" not in self.run.info.fingerprints)
        )

    @cached_property
    def index(self) -> FeedIndex | None:
        """The feed that the model saw, if it had one and it can be found."""
        try:
            return FeedIndex(feed) if (feed := find_feed(self.run, self._feed_source, self._encoding)) else None
        except InputError as error:
            if self._feed_source is not None:
                raise
            notice(f"{error} Without it there are no suggestions, and programs cannot be run again.")
            return None

    def _is_own(self, annotation: Annotation) -> bool:
        return (annotation.author, annotation.by) == (self.author, self.by)


def as_annotation(result: Result, suggestion: Suggestion, author: str, by: Maker) -> Annotation:
    """Turn a suggestion into a line of the run's annotations."""
    line = Annotation(id=result.id, result=result_fingerprint(result), kind="suggestion", author=author, by=by)
    version = RULES_VERSION if by == "rule" else None
    note = suggestion.evidence[:LONGEST_TEXT]
    return line.model_copy(update={"category": suggestion.category, "note": note, "version": version})


def _is_outdated(annotation: Annotation) -> bool:
    return annotation.by == "rule" and annotation.version != RULES_VERSION
