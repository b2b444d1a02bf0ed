"""`gtfsbench sets augment`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.commands.sets.argument import SetArgument, chosen_set, refuse_overwriting
from gtfsbench.cli.options import AsJson, EncodingOption, Gold, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice, printable


def command(
    name: SetArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The .jsonl, .csv or .xlsx file to write.")],
    none: Annotated[bool, typer.Option(help='Replace each option in turn with "None of these".')] = True,
    rotate: Annotated[bool, typer.Option("--rotate", help="Add every rotation of the options.")] = False,
    gold: Gold = "audited",
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Add variants to a set's questions. They test whether a model answers consistently."""
    from gtfsbench.sets.augment import augment
    from gtfsbench.sets.files import write_questions

    if not (none or rotate):
        raise InputError("With --no-none there is nothing to add. Add --rotate.")
    refuse_overwriting(name, out)
    original = chosen_set(name, gold=gold, encoding=encoding)
    whole = augment(original, none=none, rotate=rotate)
    write_questions(whole.questions, out)
    for text in whole.notices[len(original.notices) :]:
        notice(text)
    total, added = len(whole.questions), len(whole.questions) - len(original.questions)
    if as_json:
        print_json({"out": str(out), "questions": total, "added": added, "notices": whole.notices})
    else:
        print(printable(f"Wrote {total:,} questions to {out}, {added:,} of them new variants."))
