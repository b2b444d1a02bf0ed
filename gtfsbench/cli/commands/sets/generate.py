"""`gtfsbench sets generate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.commands.sets.argument import chosen_set
from gtfsbench.cli.options import AsJson, EncodingOption, FeedArgument, Seed, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import printable


def command(
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The question file to write.")],
    feed: FeedArgument = None,
    set_name: Annotated[
        str, typer.Option("--set", metavar="NAME", help="gtfs-queries, gtfs-everyday or gtfs-hard.")
    ] = "gtfs-queries",
    count: Annotated[int, typer.Option("--count", metavar="N", min=1, help="How many questions to make.")] = 100,
    seed: Seed = 0,
    split: Annotated[
        Literal["all", "development", "reworded", "held-out"],
        typer.Option("--split", help="Which templates to use. Tune prompts on development, and report held-out."),
    ] = "all",
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Generate questions about a feed. Each has its answer and a reference program."""
    from gtfsbench.sets.catalogue import CATALOGUE, needs_feed
    from gtfsbench.sets.files import write_questions

    if not needs_feed(set_name):
        generated_sets = ", ".join(filter(needs_feed, CATALOGUE))
        raise InputError(f"'{set_name}' is not made from a feed. Give --set one of: {generated_sets}.")
    name = set_name if split == "all" else f"{set_name}/{split}"
    generated = chosen_set(name, feed, seed=seed, count=count, encoding=encoding)
    write_questions(questions := generated.questions, out)
    levels = Counter(question.category for question in questions)
    templates = len({question.tags["template"] for question in questions})
    if as_json:
        summary = {"out": str(out), "total": len(questions), "categories": levels, "templates": templates}
        print_json(summary | {"notices": generated.notices})
    else:
        counts = ", ".join(f"{number:,} {category}" for category, number in levels.items())
        print(f"Wrote {len(questions):,} questions ({counts}) from {templates} templates to {printable(out)}")
