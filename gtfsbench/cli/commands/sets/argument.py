"""The argument that names a set, and the opening of it, which the `sets` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from gtfsbench.sets.question import QuestionSet

SetArgument = Annotated[str, typer.Argument(metavar="SET", help="A set's name, or a JSON Lines, CSV or Excel file.")]


def chosen_set(
    name: str, gold: Literal["audited", "published"], feed: str | None = None, seed: int = 0, *, encoding: str | None
) -> "QuestionSet":
    """Open a set and show its notices. The feed is loaded only if the set is made from one."""
    from gtfsbench.sets.catalogue import needs_feed, open_set

    loaded = None
    if needs_feed(name):
        from gtfsbench.feed.loading.load import load_feed

        loaded = load_feed(feed, encoding=encoding)
    question_set = open_set(name, gold=gold, feed=loaded, seed=seed, encoding=encoding)
    for text in (*(loaded.notices if loaded else ()), *question_set.notices):
        notice(text)
    return question_set


def refuse_overwriting(name: str, out: Path) -> None:
    """Refuse to write to the file that the set is read from."""
    if out.exists() and Path(name).exists() and out.samefile(name):
        raise InputError(f"--out would overwrite {name}, the file being read. Name another file.")
