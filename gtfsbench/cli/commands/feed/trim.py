"""`gtfsbench feed trim`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, EncodingOption, FeedArgument, Seed, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice, printable


def command(
    budget: Annotated[int, typer.Option(metavar="TOKENS", help="The token limit for all the files together.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .zip file or folder to write.")],
    feed: FeedArgument = None,
    routes: Annotated[
        list[str] | None,
        typer.Option("--route", metavar="ROUTE", help="Keep only this route, by id or name. Repeatable."),
    ] = None,
    dates: Annotated[
        str | None, typer.Option("--dates", "--date", metavar="FIRST[..LAST]", help="Keep only these service dates.")
    ] = None,
    area: Annotated[
        str | None, typer.Option(metavar="S,W,N,E", help="Keep only trips that stop in this box of coordinates.")
    ] = None,
    shapes: Annotated[bool, typer.Option("--shapes", help="Keep the shapes of the kept trips.")] = False,
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Count with this model's tokenizer, not tiktoken.")
    ] = None,
    seed: Seed = 0,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Trim a feed to fit a token budget. The result is valid GTFS."""
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.feed.trimming.trim import trim_feed
    from gtfsbench.feed.write import refuse_to_replace, write_feed
    from gtfsbench.models.open import open_model
    from gtfsbench.models.tokens import count_tokens

    span, box = None if dates is None else _dates(dates), None if area is None else _area(area)
    loaded, out = load_feed(feed, encoding=encoding), out.expanduser()
    refuse_to_replace(loaded.source, out)
    for text in loaded.new_notices:
        notice(text)
    trimmed = trim_feed(
        loaded,
        budget,
        count_tokens=open_model(model).count_tokens if model else count_tokens,
        seed=seed,
        routes=routes or (),
        dates=span,
        area=box,
        shapes=shapes,
        as_published=False,
    )
    write_feed(trimmed.files, out)
    for text in trimmed.notices:
        notice(text)
    if as_json:
        details = {key: getattr(trimmed, key) for key in ("tokens", "rows", "dropped_rows", "left_out", "notices")}
        print_json({"out": str(out), "budget": budget, **details})
    else:
        counts = ", ".join(f"{table} {trimmed.rows.get(table, 0):,}" for table in ("routes", "trips", "stops"))
        print(printable(f"Wrote {out}: {trimmed.tokens:,} of {budget:,} tokens; {counts}."))


def _dates(text: str) -> tuple[date, date]:
    first, dots, last = text.partition("..")
    try:
        span = date.fromisoformat(first.strip()), date.fromisoformat((last if dots else first).strip())
    except ValueError:
        raise InputError(
            f"--dates '{text}' is not a date or a range. Write 2026-12-25 or 2026-12-21..2026-12-27."
        ) from None
    if span[0] > span[1]:
        raise InputError(f"--dates '{text}' ends before it starts. Put the earlier date first.")
    return span


def _area(text: str) -> tuple[float, float, float, float]:
    try:
        south, west, north, east = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--area '{text}' is not four numbers. Write south,west,north,east in degrees.") from None
    return south, west, north, east
