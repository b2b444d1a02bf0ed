"""`gtfsbench sets generate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, FeedArgument, Seed, print_json
from gtfsbench.terminal import notice, printable, progress


def command(
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The question file to write.")],
    feed: FeedArgument = None,
    count: Annotated[int, typer.Option("--count", metavar="N", min=1, help="How many questions to make.")] = 100,
    seed: Seed = 0,
    split: Annotated[
        Literal["all", "development", "held-out"],
        typer.Option("--split", help="Which templates to use. No worked example comes from a held-out one."),
    ] = "all",
    as_json: AsJson = False,
) -> None:
    """Make questions about a feed, each with its answer and a reference program."""
    from gtfsbench.feed.loading.load import load_feed
    from gtfsbench.sets.files import write_questions
    from gtfsbench.sets.generated.generate import generate_questions

    loaded = load_feed(feed)
    with progress("Generating questions"):
        generated = generate_questions(loaded, count, seed, split=split)
    questions, notices = generated.questions, [*loaded.notices, *generated.notices]
    write_questions(questions, out)
    for text in notices:
        notice(text)
    levels = Counter(question.category for question in questions)
    templates = len({question.tags["template"] for question in questions})
    if as_json:
        print_json(
            {"out": str(out), "total": len(questions), "categories": levels, "templates": templates, "notices": notices}
        )
    else:
        print(
            f"Wrote {len(questions):,} questions ({levels['simple']:,} simple, {levels['complex']:,} complex) "
            f"from {templates} templates to {printable(out)}"
        )
