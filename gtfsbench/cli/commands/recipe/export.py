"""`gtfsbench recipe export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import printable


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="ps: assisted, agent or paper. zs and mcq: plain or cot.")
    ],
    out: Annotated[Path, typer.Option("--out", metavar="FILE.toml", help="The recipe file to write.")],
    mode: Annotated[Literal["ps", "zs", "mcq"], typer.Option("--mode", help="The mode that the recipe is for.")] = "ps",
    as_json: AsJson = False,
) -> None:
    """Write a recipe's prompts to a file. Edit it, and run it with --recipe FILE.toml."""
    from gtfsbench.formats.atomic import write_atomically
    from gtfsbench.modes.recipe_files import exported, is_recipe_file

    text, out = exported(mode, name), out.expanduser()
    if not is_recipe_file(out.name):
        raise InputError(f"A recipe file's name ends in .toml, and {out} does not.")
    if out.exists():
        raise InputError(f"{out} exists, and may hold your edits. Give --out a new name.")
    write_atomically(out, text.encode())
    if as_json:
        print_json({"out": str(out), "mode": mode, "base": name})
    else:
        print(printable(f"Wrote {out}. Edit it, and run it with: gtfsbench run --mode {mode} --recipe {out}"))
