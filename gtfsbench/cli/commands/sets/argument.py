"""The argument that names a set, and the opening of it, which the `sets` commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from gtfsbench.sets.question import QuestionSet

SetArgument = Annotated[str, typer.Argument(metavar="SET", help="A set's name, or a JSON Lines, CSV or Excel file.")]


def chosen_set(name: str, feed: str | None = None, *, encoding: str | None, **options: Any) -> "QuestionSet":
    """Open a set with the `options` of `open_set`, and show its notices. The feed is loaded only if it is needed."""
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.sets.catalogue import needs_feed, open_set

    loaded = load_feed(feed, encoding=encoding) if needs_feed(name) else None
    question_set = open_set(name, feed=loaded, encoding=encoding, **options)
    notices = (*(loaded.notices if loaded else ()), *question_set.notices)
    for text in notices:
        notice(text)
    return replace(question_set, notices=notices)


def refuse_overwriting(name: str, out: Path) -> None:
    """Refuse to write to the file that the set is read from."""
    if out.exists() and Path(name).exists() and out.samefile(name):
        raise InputError(f"--out would overwrite {name}, the file being read. Name another file.")
