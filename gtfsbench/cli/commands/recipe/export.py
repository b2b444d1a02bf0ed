"""`gtfsbench recipe export`."""

from pathlib import Path
from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import printable


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="assisted, agent or paper.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE.toml", help="The recipe file to write.")],
    as_json: AsJson = False,
) -> None:
    """Write a built-in recipe's prompts to a file, to edit and run with --recipe FILE.toml."""
    from gtfsbench.modes.ps.own import exported

    text, out = exported(name), out.expanduser()
    if out.suffix != ".toml":
        raise InputError(f"A recipe file's name ends in .toml, and {out} does not.")
    if out.exists():
        raise InputError(f"{out} exists, and may hold your edits. Give --out a new name.")
    out.write_text(text, encoding="utf-8")
    if as_json:
        print_json({"out": str(out), "base": name})
    else:
        print(printable(f"Wrote {out}. Edit it, and run it with: gtfsbench run --mode ps --recipe {out}"))
