"""`gtfsbench sets show`."""

import json
from collections import Counter
from typing import Annotated

import typer

from gtfsbench.cli.commands.sets.argument import SetArgument, chosen_set
from gtfsbench.cli.options import AsJson, EncodingOption, FeedOption, Gold, Seed, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import printable


def command(
    name: SetArgument,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=0, help="How many questions to show.")] = 5,
    wanted: Annotated[str | None, typer.Option("--id", metavar="ID", help="Show this question in full.")] = None,
    gold: Gold = "audited",
    feed: FeedOption = None,
    seed: Seed = 0,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Show a set's size, its categories and its first questions."""
    from gtfsbench.sets.files import question_fields

    question_set = chosen_set(name, feed, gold=gold, seed=seed, encoding=encoding)
    questions = question_set.questions
    shown = questions[:limit]
    if wanted is not None and not (shown := [q for q in questions if wanted in (q.id, q.id.partition("/")[2])]):
        raise InputError(f"{question_set.name} has no question '{wanted}'. Its first is '{questions[0].id}'.")
    categories = Counter(question.category for question in questions)
    variants = sum(question.variant is not None for question in questions)
    if as_json:
        summary = {"name": question_set.name, "modes": question_set.modes, "total": len(questions)}
        details = {"variants": variants, "categories": categories, "caveats": question_set.caveats}
        print_json(summary | details | {"questions": [question_fields(question) for question in shown]})
        return
    size = f"{len(questions):,} questions" + (f", {variants:,} of them variants" if variants else "")
    lines = [f"{question_set.name}: {size}, for {' and '.join(question_set.modes)}"]
    for category, count in categories.items():
        lines.append(f"  {count:>6,}  {category}  {question_set.caveats.get(category, '')}".rstrip())
    for question in shown:
        lines += ["", f"{question.id} ({question.category})", question.question]
        if question.cue is None:  # otherwise the text lists them
            lines += [f"  {label}) {text}" for label, text in (question.options or {}).items()]
        answers = (json.dumps(answer, ensure_ascii=False) for answer in (question.answer, *question.alternatives))
        lines.append(f"Answer: {' or '.join(answers) if question.labelled else 'not published'}")
        if question.published and question.published.answer != question.answer:
            lines.append(f"Published: {json.dumps(question.published.answer, ensure_ascii=False)}")
        if wanted is not None and question.reference:
            lines += ["Reference:", question.reference.text]
    print(printable("\n".join(lines)))
