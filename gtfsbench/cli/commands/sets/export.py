"""`gtfsbench sets export`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.commands.sets.argument import SetArgument, chosen_set, refuse_overwriting
from gtfsbench.cli.options import AsJson, EncodingOption, FeedOption, Gold, Seed, print_json
from gtfsbench.terminal import printable


def command(
    name: SetArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .jsonl, .csv or .xlsx file to write.")],
    gold: Gold = "audited",
    feed: FeedOption = None,
    seed: Seed = 0,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Write a set as a question file, which `run --set` reads back."""
    from gtfsbench.sets.files import write_questions

    refuse_overwriting(name, out)
    question_set = chosen_set(name, feed, gold=gold, seed=seed, encoding=encoding)
    write_questions(question_set.questions, out)
    own_feed = question_set.feed and str(question_set.feed)
    if as_json:
        print_json({"name": question_set.name, "total": len(question_set.questions), "out": str(out), "feed": own_feed})
        return
    advice = f" Run them with --feed {own_feed}" if own_feed else ""
    print(printable(f"Wrote {len(question_set.questions):,} questions to {out}.{advice}"))
